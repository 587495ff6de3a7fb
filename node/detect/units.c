#include "node/detect/units.h"

static_assert(RAW_MAX_PARTS + STEP_MAX_PARTS <= UNIT_MAX_SPANS, "a unit fits an empty batch");

void occasion_fill(Occasion *occasion, const Moment *moment)
{
    if (moment->packet) {
        occasion->packet = moment->packet->header;
        if (occasion->packet.flags & PACKET_TUNNELLED)
            occasion->tunnel = *moment->packet->tunnel;
    } else {
        occasion->packet = (PacketHeader){
            .ends = ends_toward(&moment->flow->ends, moment->direction),
            .flags = PACKET_HAS_PORTS | (moment->flow->ends.ipv6 ? PACKET_IPV6 : PACKET_IPV4),
            .time = moment->time,
            .interface = moment->flow->interface,
        };
    }
    occasion->packet.position = moment->position;
    occasion->flow = moment->flow;
    if (moment->flow) {
        occasion->state = *moment->state;
        if (moment->state->decrypted)
            occasion->flow = moment->flow->counterpart;
    }
    occasion->cause = moment->cause;
    occasion->direction = moment->direction;
    occasion->payload_hidden = moment->payload_hidden;
    occasion->recognised = moment->recognised;
    occasion->has_windows = moment->window_count > 0;
}

Unit unit_of(const Moment *moment, const Occasion *occasion)
{
    const PacketHeader *packet = &occasion->packet;
    unsigned flags = UNIT_FIRST | (moment->established ? UNIT_ESTABLISHED : UNIT_NOT_ESTABLISHED);
    flags |= packet->flags & PACKET_IPV4 ? UNIT_IPV4 : 0;
    flags |= packet->flags & PACKET_IPV6 ? UNIT_IPV6 : 0;
    flags |= packet->flags & PACKET_HAS_PORTS ? UNIT_HAS_PORTS : 0;
    flags |= moment->packet ? UNIT_HAS_PACKET : 0;
    flags |= moment->flow && moment->direction == TO_CLIENT ? UNIT_TO_CLIENT : UNIT_TO_SERVER;
    return (Unit){
        .source = packet->ends.source,
        .destination = packet->ends.destination,
        .source_port = packet->ends.source_port,
        .destination_port = packet->ends.destination_port,
        .flags = (uint16_t)flags,
        .ip_proto = packet->ends.ip_proto,
        .app_proto = moment->flow ? moment->state->app_proto : APP_NONE,
        .payload_size = moment->payload_hidden ? 0 : packet->payload_size,
    };
}

static inline void add_raw(RawParts *raw, const BufferSet *wanted, Buffer buffer, Bytes bytes)
{
    if (bytes.length > 0 && buffer_set_has(wanted, buffer))
        step_part_set(&raw->parts[raw->count++], buffer, bytes, 0, SPAN_FRESH);
}

static void add_headers(RawParts *raw, const BufferSet *wanted, const Packet *packet)
{
    const PacketHeader *header = &packet->header;
    if (header->flags & (PACKET_IPV4 | PACKET_IPV6))
        add_raw(raw, wanted, header->ends.ipv6 ? BUF_IPV6_HEADER : BUF_IPV4_HEADER,
                (Bytes){ packet->network, packet->network_size });
    if (!(header->flags & PACKET_HAS_TRANSPORT))
        return;

    Bytes transport = { packet->transport, packet->transport_size };
    if (header->ends.ip_proto == IPPROTO_TCP)
        add_raw(raw, wanted, BUF_TCP_HEADER, transport);
    else if (header->ends.ip_proto == IPPROTO_UDP)
        add_raw(raw, wanted, BUF_UDP_HEADER, transport);
    else if (header->ends.ip_proto == IPPROTO_ICMP)
        add_raw(raw, wanted, BUF_ICMPV4_HEADER, transport);
    else if (header->ends.ip_proto == IPPROTO_ICMPV6)
        add_raw(raw, wanted, BUF_ICMPV6_HEADER, transport);
}

static void add_addresses(RawParts *raw, const BufferSet *wanted, const Unit *unit)
{
    size_t width = unit->flags & UNIT_IPV6 ? 16 : unit->flags & UNIT_IPV4 ? 4 : 0;
    add_raw(raw, wanted, BUF_IP_SOURCE, (Bytes){ unit->source.bytes, width });
    add_raw(raw, wanted, BUF_IP_DESTINATION, (Bytes){ unit->destination.bytes, width });
}

void raw_parts_fill(RawParts *raw, const Moment *moment, const Unit *unit, const BufferSet *wanted)
{
    static const BufferSet of_headers = { { (1 << BUF_APP_EVENT) - (1 << BUF_IP_SOURCE) } };
    raw->count = 0;
    if (moment->packet && !moment->payload_hidden)
        add_raw(raw, wanted, moment->streamed ? BUF_SEGMENT : BUF_PACKET, packet_payload(moment->packet));
    if (buffer_sets_meet(wanted, &of_headers)) {
        if (moment->packet)
            add_headers(raw, wanted, moment->packet);
        add_addresses(raw, wanted, unit);
    }

    /* Last, so that they are next to any stream that a step recalls. */
    for (unsigned i = 0; i < moment->window_count; i++)
        add_raw(raw, wanted, BUF_STREAM, moment->windows[i]);
}

/* An empty batch has this much room beside the largest unit. */
enum { MAX_BACKDROP = 16 << 10 };

static Bytes backdrop_of(const UnitParts *parts)
{
    return parts->step && parts->step->backdrop.length <= MAX_BACKDROP ? parts->step->backdrop : (Bytes){ 0 };
}

size_t unit_parts_size(const UnitParts *parts)
{
    size_t size = 0;
    for (uint32_t i = 0; i < parts->raw->count; i++)
        size += parts->raw->parts[i].bytes.length;
    for (uint32_t i = 0; parts->step && i < parts->step->count; i++)
        size += parts->step->parts[i].bytes.length;
    return MIN(size, UNIT_MAX_BYTES) + backdrop_of(parts).length;
}

/* Copying a part this short costs less than looking for its bytes among the earlier ones. */
enum { SHORT_PART = 64, REMEMBERED_COPIES = 8 };

typedef struct {
    uintptr_t from;
    uint32_t length, offset;
} Copy;

typedef struct {
    BatchBuilder *builder;
    size_t room;
    unsigned cut_count, copy_count;
    Copy backdrop, copies[REMEMBERED_COPIES];
} Packer;

static Copy copy_in(BatchBuilder *builder, Bytes bytes)
{
    return (Copy){ (uintptr_t)bytes.at, (uint32_t)bytes.length, batch_add_bytes(builder, bytes) };
}

static bool copy_holds(const Copy *copy, Bytes bytes, uint32_t *offset)
{
    uintptr_t skipped = (uintptr_t)bytes.at - copy->from;
    *offset = copy->offset + (uint32_t)skipped;
    return skipped < copy->length && bytes.length <= copy->length - skipped;
}

/* Returns where the bytes are in the batch, having copied them unless an earlier copy holds them. */
static inline uint32_t place(Packer *packer, Bytes bytes)
{
    uint32_t offset;
    if (copy_holds(&packer->backdrop, bytes, &offset))
        return offset;
    if (bytes.length <= SHORT_PART)
        return batch_add_bytes(packer->builder, bytes);
    for (unsigned i = 0; i < packer->copy_count; i++)
        if (copy_holds(&packer->copies[i], bytes, &offset))
            return offset;
    Copy copy = copy_in(packer->builder, bytes);
    if (packer->copy_count < REMEMBERED_COPIES)
        packer->copies[packer->copy_count++] = copy;
    return copy.offset;
}

static inline void pack(Packer *packer, const StepPart *parts, uint32_t count)
{
    for (const StepPart *part = parts; part < parts + count; part++) {
        Bytes bytes = bytes_head(part->bytes, packer->room);
        packer->room -= bytes.length;
        packer->cut_count += bytes.length < part->bytes.length;
        batch_add_span(packer->builder, (Span){ .offset = place(packer, bytes),
                                                .length = (uint32_t)bytes.length,
                                                .base = part->base,
                                                .buffer = part->buffer,
                                                .flags = part->flags });
    }
}

unsigned unit_add(BatchBuilder *builder, const Unit *unit, const UnitParts *parts)
{
    Packer packer; /* no initialiser: clearing `copies` for each unit would show in a profile */
    packer.builder = builder;
    packer.room = UNIT_MAX_BYTES;
    packer.cut_count = packer.copy_count = 0;
    packer.backdrop = copy_in(builder, backdrop_of(parts));

    batch_add_unit(builder, unit);
    pack(&packer, parts->raw->parts, parts->raw->count);
    if (parts->step)
        pack(&packer, parts->step->parts, parts->step->count);
    return packer.cut_count;
}
