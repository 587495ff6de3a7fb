#include "node/shard/packets.h"

#include "node/base/zone.h"
#include "node/shard/wire.h"

enum { HEAD_PAUSED = 1 << 0, HEAD_LAST = 1 << 1, HEAD_BALLAST = 1 << 2 };

/* What follows a packet's fixed fields, in this order. Most have none of it. */
enum { HAS_CLOCK = 1 << 0, HAS_SIZE = 1 << 1, HAS_VLANS = 1 << 2, HAS_EVENTS = 1 << 3 };

/* The flags that the bytes from the IP header on do not tell, or only with the origin's settings. */
enum {
    TOLD_FLAGS =
        PACKET_REASSEMBLED | PACKET_TUNNELLED | PACKET_CARRIER | PACKET_BAD_CHECKSUM | PACKET_BAD_IP_CHECKSUM
};

void packets_put_head(uint8_t out[PACKETS_HEAD_SIZE], PacketsHead head)
{
    *position_put(out, head.reached) = (head.paused ? HEAD_PAUSED : 0) | (head.is_last ? HEAD_LAST : 0) |
                                       (head.is_ballast ? HEAD_BALLAST : 0);
}

static uint8_t *put_list(uint8_t *out, const uint16_t *list, unsigned count)
{
    *out++ = count;
    for (unsigned i = 0; i < count; i++)
        out = bytes_put_be(out, list[i], 2);
    return out;
}

static uint8_t *put_tunnel(uint8_t *out, const Tunnel *tunnel)
{
    out = address_put(address_put(out, &tunnel->ends.source), &tunnel->ends.destination);
    out = bytes_put_be(bytes_put_be(out, tunnel->ends.source_port, 2), tunnel->ends.destination_port, 2);
    uint8_t rest[] = { tunnel->ends.ip_proto, tunnel->ends.ipv6, tunnel->has_ports, tunnel->depth,
                       tunnel->kind };
    return mempcpy(out, rest, sizeof rest);
}

static uint8_t *put_extras(uint8_t *out, const Packet *packet)
{
    const PacketHeader *header = &packet->header;
    unsigned extras = (header->position.clock != header->time ? HAS_CLOCK : 0) |
                      (header->size != packet->frame_size ? HAS_SIZE : 0) |
                      (header->vlan_count ? HAS_VLANS : 0) | (header->events.count ? HAS_EVENTS : 0);
    *out++ = extras;
    if (extras & HAS_CLOCK)
        out = bytes_put_be(out, (uint64_t)header->position.clock, 8);
    if (extras & HAS_SIZE)
        out = bytes_put_be(out, header->size, 4);
    if (extras & HAS_VLANS)
        out = put_list(out, header->vlans, header->vlan_count);
    if (extras & HAS_EVENTS)
        out = put_list(out, header->events.of, header->events.count);
    return header->flags & PACKET_TUNNELLED ? put_tunnel(out, packet->tunnel) : out;
}

uint8_t *packets_put(uint8_t *out, const Packet *packet)
{
    const PacketHeader *header = &packet->header;
    out = bytes_put_be(out, header->position.serial, 8);
    out = bytes_put_be(out, (uint64_t)header->time, 8);
    out = bytes_put_be(out, header->flags, 2);
    out = bytes_put_be(out, packet->link_type, 2);
    out = bytes_put_be(out, packet->network - packet->frame, 4);
    out = bytes_put_be(out, packet->frame_size, 4);
    return put_extras(mempcpy(out, packet->frame, packet->frame_size), packet);
}

void packet_reader_clear(PacketReader *reader)
{
    decoder_clear(&reader->decoder);
}

/* Both parts rise, which is stricter than the order of positions. */
static bool follows(Position position, Position earlier)
{
    return position.clock >= earlier.clock && position.serial >= earlier.serial;
}

const char *packet_reader_begin(PacketReader *reader, Bytes body)
{
    static const DecodeSettings neither_checksums_nor_udp_tunnels = { 0 };
    reader->decoder.settings = &neither_checksums_nor_udp_tunnels;
    if (reader->head.is_last)
        return "it follows the last";
    reader->cursor = cursor_over(body);
    Position reached = position_read(&reader->cursor);
    uint8_t flags = cursor_u8(&reader->cursor);
    reader->head = (PacketsHead){ reached, flags & HEAD_PAUSED, flags & HEAD_LAST, flags & HEAD_BALLAST };
    if (reader->head.is_ballast)
        cursor_take(&reader->cursor, reader->cursor.left);
    if (reader->cursor.overrun)
        return "it is cut short";
    bool is_in_order =
        follows(reached, reader->latest) && reached.clock < ZONE_END && reached.serial < SERIAL_FLOW_END;
    return is_in_order ? NULL : "it is out of order";
}

/* Returns the count. A list that is too long, or has an item from `limit` on, overruns the cursor. */
static unsigned read_list(Cursor *cursor, uint16_t *list, unsigned room, unsigned limit)
{
    unsigned count = cursor_u8(cursor);
    bool is_sound = count <= room;
    for (unsigned i = 0; i < count && is_sound; i++) {
        list[i] = cursor_be(cursor, 2);
        is_sound = list[i] < limit;
    }
    if (!is_sound)
        cursor_take(cursor, SIZE_MAX);
    return is_sound ? count : 0;
}

static const Tunnel *read_tunnel(Cursor *cursor, Tunnel *tunnel)
{
    tunnel->ends.source = address_read(cursor);
    tunnel->ends.destination = address_read(cursor);
    tunnel->ends.source_port = cursor_be(cursor, 2);
    tunnel->ends.destination_port = cursor_be(cursor, 2);
    tunnel->ends.ip_proto = cursor_u8(cursor);
    tunnel->ends.ipv6 = cursor_u8(cursor);
    tunnel->has_ports = cursor_u8(cursor);
    tunnel->depth = cursor_u8(cursor);
    tunnel->kind = cursor_u8(cursor);
    if (tunnel->kind > TUNNEL_GENEVE)
        cursor_take(cursor, SIZE_MAX);
    return tunnel;
}

static void read_extras(Cursor *cursor, Packet *packet, Tunnel *room)
{
    enum { VLAN_LIMIT = 1 << 12 };
    PacketHeader *header = &packet->header;
    EventList *events = &header->events;
    unsigned extras = cursor_u8(cursor);
    header->position.clock = extras & HAS_CLOCK ? (Instant)cursor_be(cursor, 8) : header->time;
    header->size = extras & HAS_SIZE ? cursor_be(cursor, 4) : packet->frame_size;
    header->vlan_count = extras & HAS_VLANS ? read_list(cursor, header->vlans, MAX_VLANS, VLAN_LIMIT) : 0;
    events->count =
        extras & HAS_EVENTS ? read_list(cursor, events->of, G_N_ELEMENTS(events->of), EVENT_COUNT) : 0;
    if (header->flags & PACKET_TUNNELLED)
        packet->tunnel = read_tunnel(cursor, room);
}

/* The outermost packet of these bytes, or NULL. Those that it carries have travelled by themselves. */
static Packet *decode_from_ip(Decoder *decoder, Bytes bytes, Instant time)
{
    size_t before = decoder->count;
    decode_frame(decoder, &(Frame){ .bytes = bytes, .link_type = LINK_RAW, .time = time });
    return decoder->count > before ? decoder->packets[decoder->count - 1] : NULL;
}

static const char *read_packet(PacketReader *reader, size_t index)
{
    Cursor *cursor = &reader->cursor;
    uint64_t serial = cursor_be(cursor, 8);
    Instant time = (Instant)cursor_be(cursor, 8);
    uint16_t flags = cursor_be(cursor, 2), link_type = cursor_be(cursor, 2);
    size_t network_at = cursor_be(cursor, 4);
    Bytes frame = cursor_counted(cursor, 4);
    if (cursor->overrun)
        return "it is cut short";
    Packet *packet = decode_from_ip(&reader->decoder, bytes_after(frame, network_at), time);
    if (!packet || !packet_may_travel(packet) || ((packet->header.flags ^ flags) & ~TOLD_FLAGS))
        return "a packet decodes differently here";

    PacketHeader *header = &packet->header;
    header->flags = flags;
    header->position.serial = serial;
    header->number = serial / SERIALS_PER_FRAME;
    packet->link_type = link_type;
    packet->frame = frame.at;
    packet->frame_size = (uint32_t)frame.length;
    read_extras(cursor, packet, &reader->tunnels[index]);
    if (cursor->overrun)
        return "a packet's details are malformed";
    if (time < 0 || time > header->position.clock || !follows(header->position, reader->latest) ||
        !follows(reader->head.reached, header->position))
        return "its packets are out of order";
    reader->latest = header->position;
    reader->packets[index] = packet;
    return NULL;
}

const char *packet_reader_next(PacketReader *reader, PacketRun *run)
{
    size_t count = 0;
    decoder_reset(&reader->decoder);
    for (; count < PACKETS_PER_RUN && packet_reader_has_more(reader); count++) {
        const char *fault = read_packet(reader, count);
        if (fault)
            return fault;
    }
    bool ends_frame = !packet_reader_has_more(reader);
    if (ends_frame)
        reader->latest = reader->head.reached;
    *run = (PacketRun){ .packets = reader->packets,
                        .count = count,
                        .reached = reader->latest,
                        .paused = ends_frame && reader->head.paused };
    return NULL;
}
