#include "node/flow/connection.h"

#include "node/flow/application.h"

enum {
    MAX_URGENT_BYTES = UINT16_MAX, /* taken out of one side */
    WIDE_HOLE = 64 << 10,          /* once acknowledged, such a hole was lost by the capture */
};

/* Urgent data (RFC 6093) */

static const uint64_t *urgent_offsets(const Half *half, size_t *count)
{
    *count = half->urgent.length / sizeof(uint64_t);
    return (const uint64_t *)half->urgent.at;
}

/* How many bytes before `offset` were taken out of band. Offsets in the stream are less by so many. */
static size_t urgent_before(const Half *half, uint64_t offset)
{
    size_t low = 0, high;
    const uint64_t *offsets = urgent_offsets(half, &high);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (offsets[middle] < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Notes that a byte is out of band. That is too late once bytes after it have their place in the stream. */
static bool set_aside(const Visit *visit, Half *half, uint64_t offset)
{
    size_t count, index = urgent_before(half, offset);
    const uint64_t *offsets = urgent_offsets(half, &count);
    if (index < count)
        return offsets[index] == offset;
    if (count == MAX_URGENT_BYTES) {
        visit_raise(visit, EVENT_STREAM_REASSEMBLY_URGENT_OOB_LIMIT_REACHED);
        return false;
    }
    return offset - count >= stream_end(&half->stream) &&
           store_append(&half->urgent, visit->setup->pool,
                        (Bytes){ (const uint8_t *)&offset, sizeof offset });
}

uint64_t connection_acked(const FlowRecord *record, Direction side)
{
    uint64_t acked = record->tcp->sides[side].acked;
    return acked - urgent_before(&record->content->halves[side], acked);
}

/* Storing */

/* The offset before which neither reader needs a byte. */
static uint64_t needed_from(const Content *content, const Half *half)
{
    uint64_t end = stream_end(&half->stream);
    return MIN(content->reading ? half->parsed : end, content->encrypted ? end : half->inspected);
}

/* Spends no memory on a wide hole that the receiver does not have. */
static void leap_lost_bytes(const Visit *visit, Half *half, uint64_t offset)
{
    uint64_t end = stream_end(&half->stream);
    if (offset > end + WIDE_HOLE && half->stream.kept == end)
        stream_release(&half->stream, visit->setup->pool,
                       MIN(offset, connection_acked(visit->record, visit->direction)));
}

/* Returns whether the stream now has the bytes. `offset` is in the stream. */
static bool store(const Visit *visit, Half *half, uint64_t offset, Bytes bytes)
{
    const Endpoints *ends = &visit->packet->header.ends;
    leap_lost_bytes(visit, half, offset);
    switch (stream_add(&half->stream, visit->setup->pool, offset, bytes)) {
    case STREAM_STORED:
        return true;
    case STREAM_CONFLICT:
        visit_raise(visit, EVENT_STREAM_REASSEMBLY_OVERLAP_DIFFERENT_DATA);
        stream_resolve(&half->stream, offset, bytes,
                       host_policy_find(visit->setup->host_policy, &ends->destination, ends->ipv6));
        return true;
    case STREAM_SCATTERED:
        visit_count(visit, COUNT_STREAM_SCATTERED, 1);
        return false;
    default:
        visit_count(visit, COUNT_STREAM_MEMCAP, 1);
        return false;
    }
}

/* Stores a payload whose byte at `mark` is urgent. */
static bool store_urgent(const Visit *visit, Half *half, uint64_t offset, Bytes payload, size_t mark)
{
    UrgentPolicy policy = visit->setup->settings->urgent_policy;
    uint64_t place = offset - urgent_before(half, offset);
    if (policy == URGENT_DROP)
        return false;
    if (policy == URGENT_INLINE || (policy == URGENT_OUT_OF_BAND && !set_aside(visit, half, offset + mark)))
        return store(visit, half, place, payload);
    return store(visit, half, place, bytes_head(payload, mark)) &&
           store(visit, half, place + mark + (policy == URGENT_GAP), bytes_after(payload, mark + 1));
}

static Bytes cut_at_depth(const Visit *visit, Half *half, uint64_t offset, Bytes payload)
{
    uint32_t depth = visit->record->content->depth;
    if (depth == 0 || offset + payload.length <= depth)
        return payload;
    half->at_depth = true;
    visit_raise(visit, EVENT_STREAM_REASSEMBLY_DEPTH_REACHED);
    visit_count(visit, COUNT_STREAM_DEPTH, 1);
    return bytes_head(payload, depth - MIN(offset, depth));
}

/* Returns whether the packet's payload went into the stream. */
static bool store_payload(Visit *visit)
{
    const TcpFields *fields = &visit->packet->header.tcp;
    Content *content = visit_content(visit);
    Half *half = content ? &content->halves[visit->direction] : NULL;
    if (!half || half->at_depth || (content->encrypted && !content->reading))
        return false;

    uint32_t sequence = fields->sequence + (fields->flags & TCP_SYN ? 1 : 0);
    int64_t signed_offset = tcp_offset(&visit->record->tcp->sides[visit->direction], sequence);
    uint64_t offset = (uint64_t)MAX(signed_offset, 0), early = offset - (uint64_t)signed_offset;
    Bytes payload = cut_at_depth(visit, half, offset, bytes_after(packet_payload(visit->packet), early));
    uint64_t mark = (uint64_t)fields->urgent_pointer - 1 - early;
    if (fields->flags & TCP_URG && mark < payload.length)
        return store_urgent(visit, half, offset, payload, mark);
    return store(visit, half, offset - urgent_before(half, offset), payload);
}

/* Reading */

/* Reads the packet's own side, or the other, whichever that is after a reversal. */
static void read_side(Visit *visit, bool own, bool with_unacked)
{
    const Content *content = visit->record->content;
    Direction side = own ? visit->direction : direction_opposite(visit->direction);
    if (content && content->reading &&
        content->halves[side].parsed < stream_end(&content->halves[side].stream))
        application_read_stream(visit, side, with_unacked);
}

/* Of the segments that open or abort a connection, only a Fast Open SYN does (RFC 7413). */
static bool carries_stream_bytes(const PacketHeader *header)
{
    const TcpFields *fields = &header->tcp;
    if (header->payload_size == 0 || fields->flags & TCP_RST)
        return false;
    return !(fields->flags & TCP_SYN) || (!(fields->flags & TCP_ACK) && fields->options & TCP_HAS_FAST_OPEN);
}

static bool pass_segment(Visit *visit)
{
    FlowRecord *record = visit->record;
    const PacketHeader *header = &visit->packet->header;
    bool reset = header->tcp.flags & TCP_RST, closed = record->tcp->phase == PHASE_CLOSED;
    if (!reset)
        read_side(visit, false, closed);
    bool streamed = carries_stream_bytes(header) && store_payload(visit);
    Content *content = record->content;
    if (!content)
        return streamed;

    bool at_depth = content->halves[visit->direction].at_depth;
    bool one_sided = !record->tcp->sides[direction_opposite(visit->direction)].seen;
    if (reset || closed || at_depth || one_sided ||
        (header->tcp.flags & TCP_FIN && record->tcp->phase >= PHASE_CLOSE_WAIT))
        read_side(visit, true, closed || at_depth);
    if (closed)
        session_close(&content->session, direction_opposite(visit->direction));
    if (closed || at_depth)
        session_close(&content->session, visit->direction);
    return streamed;
}

static void note_sizes(FlowRecord *record)
{
    record->state.has_stream = record->tcp->phase != PHASE_NONE;
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        record->state.stream_size[side] = record->tcp->sides[side].next - record->tcp->sides[side].initial;
}

Receipt connection_take(Visit *visit)
{
    FlowRecord *record = visit->record;
    PacketHeader *header = &visit->packet->header;
    record->carried_payload |= header->payload_size > 0;
    if (header->flags & (PACKET_BAD_CHECKSUM | PACKET_BAD_IP_CHECKSUM)) {
        record->had_bad_syn |= (header->tcp.flags & TCP_SYN) != 0;
        return (Receipt){ 0 };
    }
    if (record->tcp->phase == PHASE_NONE && visit->direction == TO_SERVER &&
        tcp_joins_at_answer(visit->setup->settings, header))
        visit_reverse(visit);

    const TcpArrival arrival = {
        .settings = visit->setup->settings,
        .hosts = visit->setup->host_policy,
        .header = header,
        .direction = visit->direction,
        .settled = record->content ? record->content->halves[visit->direction].stream.kept : 0,
    };
    TcpVerdict verdict = tcp_track(record->tcp, &arrival);
    bool established = record->tcp->phase >= PHASE_ESTABLISHED;
    Receipt receipt = { .tracked = established && verdict != SEGMENT_REJECTED };
    if (verdict == SEGMENT_ACCEPTED)
        receipt.streamed = pass_segment(visit);
    else if (verdict == SEGMENT_REJECTED && established && header->payload_size > 0)
        visit_count(visit, COUNT_TCP_REJECTED, 1);
    note_sizes(record);
    return receipt;
}

void connection_finish(Visit *visit, Direction side)
{
    visit->direction = side;
    read_side(visit, true, true);
    session_close(&visit->record->content->session, visit->direction);
}

void connection_cut_windows(const Visit *visit, Moment *moment, bool all)
{
    const FlowRecord *record = visit->record;
    Half *half = &record->content->halves[moment->direction];
    if (half->inspected >= stream_end(&half->stream) || record->content->encrypted)
        return;
    uint64_t limit = all || half->at_depth ? UINT64_MAX : connection_acked(record, moment->direction);
    if (limit < half->inspected + flow_chunk_size(visit->setup->settings, moment->direction) &&
        !half->flush && record->tcp->phase < PHASE_CLOSE_WAIT)
        return;
    while (moment->window_count < MOMENT_MAX_WINDOWS) {
        Extent run = stream_run(&half->stream, half->inspected);
        if (run.start == run.end || half->inspected >= limit)
            break;
        run = (Extent){ MIN(run.start, limit), MIN(run.end, limit) };
        visit_count(visit, COUNT_STREAM_GAP, run.start - half->inspected);
        if (run.start < run.end)
            moment->windows[moment->window_count++] = stream_bytes(&half->stream, run);
        half->inspected = run.end;
        half->flush = false;
    }
}

void connection_release(const Visit *visit)
{
    Content *content = visit->record->content;
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++) {
        Half *half = &content->halves[side];
        uint64_t offset = needed_from(content, half);
        if (offset > half->stream.kept)
            stream_release(&half->stream, visit->setup->pool, offset);
    }
    /* A whole message waits for its sender's next packet, which on an idle connection is far off. */
    Half *answered = &content->halves[direction_opposite(visit->direction)];
    if (answered->flush && answered->parsed == stream_end(&answered->stream))
        stream_shrink(&answered->stream, visit->setup->pool);
}
