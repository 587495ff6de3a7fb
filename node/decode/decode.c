/* Makes the packets that the layers fill in. */
#include <glib.h>
#include <pcap/dlt.h>

#include "node/decode/layers.h"

enum { MAX_LEVEL = SERIALS_PER_FRAME - 1 };

void decoder_reset(Decoder *decoder)
{
    decoder->count = 0;
    decoder->first_fragment = decoder->last_fragment = NULL;
    decoder->counters = (Counters){ 0 };
    arena_reset(&decoder->arena);
}

void decoder_clear(Decoder *decoder)
{
    g_free(decoder->packets);
    arena_clear(&decoder->arena);
}

bool link_type_is_decoded(uint32_t link_type)
{
    return link_layer(link_type) != NULL;
}

static Packet *new_packet(Decoder *decoder, Position position, Instant time, uint64_t number, size_t size)
{
    Packet *packet = arena_alloc(&decoder->arena, sizeof *packet);
    *packet = decoder->blank;
    packet->payload = (const uint8_t *)"";
    packet->header.position = position;
    packet->header.time = time;
    packet->header.number = number;
    packet->header.size = (uint32_t)size;
    return packet;
}

static void set_frame(Packet *packet, uint32_t link_type, Bytes bytes)
{
    packet->link_type = (uint16_t)link_type;
    packet->frame = bytes.at;
    packet->frame_size = (uint32_t)bytes.length;
}

static bool has_ip(const Packet *packet)
{
    return packet->header.flags & (PACKET_IPV4 | PACKET_IPV6);
}

static void keep_if_of_use(Decoder *decoder, Packet *packet)
{
    if (!has_ip(packet) && packet->header.events.count == 0)
        return;
    if (decoder->count == decoder->capacity) {
        decoder->capacity = MAX(2 * decoder->capacity, 1024);
        decoder->packets = g_renew(Packet *, decoder->packets, decoder->capacity);
    }
    decoder->packets[decoder->count++] = packet;
}

void decode_frame(Decoder *decoder, const Frame *frame)
{
    Position position = { frame->clock, frame->number * SERIALS_PER_FRAME + MAX_LEVEL };
    Decoding d = {
        .decoder = decoder,
        .packet = new_packet(decoder, position, frame->time, frame->number, frame->bytes.length),
        .cut = frame->cut,
        .verifies = decoder->settings->verify_checksums && !frame->unverified,
        .vouched = frame->vouched,
    };
    set_frame(d.packet, frame->link_type, frame->bytes);
    d.packet->header.interface = frame->interface;
    link_layer(frame->link_type)(&d, frame->bytes);
    keep_if_of_use(decoder, d.packet);
}

/* Begins the packet that goes just before `outer`. Returns false if there is no level left for it. */
static bool begin_inner(Decoding *outer, size_t size, Decoding *inner)
{
    if (outer->level == MAX_LEVEL) {
        reject(outer, EVENT_TOO_MANY_LAYERS, COUNT_TOO_MANY_LAYERS);
        return false;
    }
    const PacketHeader *header = &outer->packet->header;
    *inner = *outer;
    inner->packet = new_packet(outer->decoder, header->position, header->time, header->number, size);
    inner->packet->header.position.serial--;
    inner->packet->header.interface = header->interface;
    inner->level++;
    inner->vouched = false;
    return true;
}

static const Tunnel *new_tunnel(Decoder *decoder, const Packet *carrier, TunnelKind kind)
{
    Tunnel *tunnel = arena_alloc(&decoder->arena, sizeof *tunnel);
    if (carrier->tunnel)
        *tunnel = *carrier->tunnel;
    else
        *tunnel = (Tunnel){ carrier->header.ends, .has_ports = carrier->header.flags & PACKET_HAS_PORTS };
    tunnel->depth++;
    tunnel->kind = kind;
    return tunnel;
}

void decode_tunnelled(Decoding *d, TunnelKind kind, LayerDecoder *layer, Bytes bytes)
{
    Decoding inner;
    if (!begin_inner(d, bytes.length, &inner))
        return;
    inner.packet->header.flags = PACKET_TUNNELLED;
    inner.packet->tunnel = new_tunnel(d->decoder, d->packet, kind);
    set_frame(inner.packet, layer == decode_ethernet ? DLT_EN10MB : DLT_RAW, bytes);
    layer(&inner, bytes);

    /* What claims to be IP and is not raises no event: it may never have been a tunnel. */
    if (has_ip(inner.packet) || (layer != decode_ipv4 && layer != decode_ipv6))
        keep_if_of_use(d->decoder, inner.packet);
    if (has_ip(inner.packet) && d->packet->header.payload_size > 0)
        d->packet->header.flags |= PACKET_CARRIER;
}

void decode_reassembled(Decoder *decoder, const Fragment *last, Bytes datagram)
{
    const Packet *piece = last->packet;
    const PacketHeader *header = &piece->header;
    size_t link_size = header->size - (last->data.at + last->data.length - piece->network);

    Decoding outer = { .decoder = decoder,
                       .packet = last->packet,
                       .level = last->level,
                       .verifies = decoder->settings->verify_checksums },
             whole;
    if (!begin_inner(&outer, link_size + datagram.length, &whole))
        return;
    set_frame(whole.packet, DLT_RAW, datagram);
    whole.packet->tunnel = piece->tunnel;
    whole.packet->header.flags = PACKET_REASSEMBLED | (header->flags & PACKET_TUNNELLED);
    whole.packet->header.vlan_count = header->vlan_count;
    memcpy(whole.packet->header.vlans, header->vlans, sizeof header->vlans);
    (header->ends.ipv6 ? decode_ipv6 : decode_ipv4)(&whole, datagram);
    keep_if_of_use(decoder, whole.packet);
}

void note_fragment(Decoding *d, const Fragment *fragment)
{
    Decoder *decoder = d->decoder;
    Fragment *copy = arena_alloc(&decoder->arena, sizeof *copy);
    *copy = *fragment;
    copy->packet = d->packet;
    copy->level = d->level;
    *(decoder->first_fragment ? &decoder->last_fragment->next : &decoder->first_fragment) = copy;
    decoder->last_fragment = copy;
    d->packet->header.flags |= PACKET_FRAGMENT;
    count(d, COUNT_FRAGMENTS);
}

void reject(Decoding *d, Event event, Counter reason)
{
    raise_event(d, event);
    d->packet->header.flags |= PACKET_INVALID;
    count(d, d->cut ? COUNT_SNAP_LENGTH : reason);
}
