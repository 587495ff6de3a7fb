#include "node/flow/moments.h"

#include "node/flow/application.h"
#include "node/flow/connection.h"

static Session *session_of(const Moment *moment)
{
    Content *content = moment->flow ? ((FlowRecord *)moment->flow)->content : NULL;
    return content ? &content->session : NULL;
}

bool flow_next_step(const Moment *moment, Step *step)
{
    return moment->has_steps && session_next_step(session_of(moment), moment->direction, step);
}

bool flow_recall_step(const Moment *moment, Step *step)
{
    Session *session = session_of(moment);
    return session && session_recall_step(session, moment->direction, step);
}

/* A parser moves on only as its steps are taken, so those that the observer left are taken for nothing. */
G_GNUC_NO_INLINE static void discard_steps(const Moment *moment)
{
    static const BufferSet none;
    Step step;
    step.wanted = step.wanted_absent = &none;
    while (flow_next_step(moment, &step))
        continue;
}

static void tell(const Visit *visit, Moment *moment)
{
    moment->app = visit->app;
    visit->setup->observe(visit->setup->context, moment);
    if (moment->has_steps && session_of(moment)->cursor)
        discard_steps(moment);
}

/* Sets all but the windows, which are most of a moment's size and are read only up to their count. */
static void begin(Moment *moment, FlowRecord *record, Cause cause, Position position, Instant time)
{
    memset(moment, 0, offsetof(Moment, windows));
    moment->cause = cause;
    moment->position = position;
    moment->time = time;
    moment->flow = record ? &record->flow : NULL;
    moment->state = record ? &record->state : NULL;
}

/* Tells of all that is due on one side, where no packet goes that way. */
static void flush(const Visit *visit, Direction side, Cause cause, Position position, Instant time)
{
    Content *content = visit->record->content;
    Moment moment;
    do {
        begin(&moment, visit->record, cause, position, time);
        moment.direction = side;
        moment.established = true;
        moment.has_steps = session_find_steps(&content->session, side);
        content->halves[side].flush = true;
        connection_cut_windows(visit, &moment, cause == CAUSE_TIMEOUT);
        if (moment.has_steps || moment.window_count > 0)
            tell(visit, &moment);
    } while (moment.window_count == MOMENT_MAX_WINDOWS);
}

static void flush_both(const Visit *visit, Direction first, Position position, Instant time)
{
    flush(visit, first, CAUSE_FLUSH, position, time);
    flush(visit, direction_opposite(first), CAUSE_FLUSH, position, time);
}

/* Acts on what the parser has asked for. Returns whether this packet's window is the flow's last. */
static bool heed_parser(Visit *visit)
{
    const PacketHeader *header = &visit->packet->header;
    Content *content = visit->record->content;
    const Conversation *conversation = &content->session.conversation;
    bool encrypts = conversation->encrypted && !content->encrypted;
    if (conversation->upgrade || (encrypts && application_flushes_at_encryption(visit->record)))
        flush_both(visit, direction_opposite(visit->direction), header->position, header->time);
    if (conversation->upgrade)
        application_upgrade(visit);
    content->halves[visit->direction].flush |= encrypts;
    return encrypts;
}

/* Nothing can be added to a closed connection, so its content need not wait for the flow's end. */
static bool is_spent(const FlowRecord *record)
{
    const Content *content = record->content;
    if (record->tcp->phase != PHASE_CLOSED || content->session.conversation.first)
        return false;
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        if (!content->encrypted &&
            content->halves[side].inspected < stream_end(&content->halves[side].stream))
            return false;
    return true;
}

/*
 * As in Suricata, a side's protocol is news to its next segment. A datagram that settles one is news itself,
 * and so is the next in each direction.
 */
static bool brings_recognition(Visit *visit, const uint8_t *protos_before)
{
    FlowRecord *record = visit->record;
    bool news = record->just_recognised[visit->direction];
    record->just_recognised[visit->direction] = false;
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++) {
        if (protos_before[side] != APP_NONE || record->state.side_proto[side] == APP_NONE)
            continue;
        record->just_recognised[side] = true;
        if (!record_is_tcp(record))
            news = record->just_recognised[direction_opposite(side)] = true;
    }
    return news;
}

static void take_segment(Visit *visit, Moment *moment)
{
    FlowRecord *record = visit->record;
    bool ends_handshake = record->tcp->phase == PHASE_SYN_RECEIVED;
    moment->established = tcp_was_established(record->tcp);
    moment->payload_hidden = record->content && record->content->encrypted;
    if (moment->payload_hidden && (!record->flow.counterpart || record->state.decrypted))
        visit_count(visit, COUNT_ENCRYPTED_BYTES, visit->packet->header.payload_size);
    const uint8_t before[] = { record->state.side_proto[TO_SERVER], record->state.side_proto[TO_CLIENT] };
    Receipt receipt = connection_take(visit);
    moment->recognised = brings_recognition(visit, before);
    moment->direction = visit->direction;
    moment->streamed = receipt.streamed;
    /* The segment that ends the handshake counts as established only if it has the client's first bytes. */
    moment->established |=
        ends_handshake && receipt.tracked && receipt.streamed && visit->direction == TO_SERVER;
    Content *content = record->content;
    if (!content || !receipt.tracked) {
        tell(visit, moment);
        return;
    }

    bool encrypts = heed_parser(visit);
    moment->has_steps = session_find_steps(&content->session, visit->direction);
    connection_cut_windows(visit, moment, false);
    tell(visit, moment);
    content->encrypted |= encrypts;
    connection_release(visit);
    if (is_spent(record))
        visit_drop_content(visit);
}

static void take_datagram(Visit *visit, Moment *moment)
{
    FlowRecord *record = visit->record;
    const PacketHeader *header = &visit->packet->header;
    if (header->ends.ip_proto == IPPROTO_UDP && header->payload_size > 0) {
        const uint8_t before[] = { record->state.side_proto[TO_SERVER], record->state.side_proto[TO_CLIENT] };
        application_take_datagram(visit);
        moment->recognised = brings_recognition(visit, before);
        moment->has_steps =
            record->content && session_find_steps(&record->content->session, visit->direction);
    }
    moment->direction = visit->direction;
    moment->established = record_is_established(record);
    tell(visit, moment);
}

static bool is_passed(const Visit *visit)
{
    FlowRecord *record = visit->record;
    const PacketHeader *header = &visit->packet->header;
    if (visit->setup->settings->midstream_policy == MIDSTREAM_PASS && header->ends.ip_proto == IPPROTO_TCP &&
        record->tcp->phase == PHASE_NONE)
        record->passed |= header->tcp.flags & TCP_ACK && !(header->tcp.flags & TCP_RST);
    return record->passed;
}

void moments_of_packet(Visit *visit, bool quoting)
{
    FlowRecord *record = visit->record;
    const PacketHeader *header = &visit->packet->header;
    if (is_passed(visit)) {
        visit_count(visit, COUNT_MIDSTREAM_PASSED, 1);
        return;
    }
    Moment moment;
    begin(&moment, record, CAUSE_PACKET, header->position, header->time);
    moment.packet = visit->packet;
    moment.payload_hidden = header->flags & PACKET_CARRIER;
    moment.first = !quoting && !record->seen[visit->direction];
    record->seen[visit->direction] |= !quoting;
    record->state.packets[visit->direction]++;
    record->state.bytes[visit->direction] += header->size;
    if (header->ends.ip_proto == IPPROTO_TCP)
        take_segment(visit, &moment);
    else
        take_datagram(visit, &moment);
}

bool moments_remain(const FlowRecord *record)
{
    return record->content && record_is_tcp(record);
}

void moments_of_end(Visit *visit, Position position, Instant time)
{
    for (Direction side = TO_SERVER; side <= TO_CLIENT && moments_remain(visit->record); side++) {
        const Conversation *conversation = &visit->record->content->session.conversation;
        connection_finish(visit, side);
        if (conversation->upgrade) {
            flush_both(visit, side, position, time);
            application_upgrade(visit);
            connection_finish(visit, side);
        }
        flush(visit, visit->direction, CAUSE_TIMEOUT, position, time);
    }
    /* What the server's side has made due on the client's, or what a reversal has passed over. */
    for (Direction side = TO_SERVER; side <= TO_CLIENT && moments_remain(visit->record); side++) {
        connection_finish(visit, side);
        flush(visit, side, CAUSE_TIMEOUT, position, time);
    }
    visit_drop_content(visit);
}

void moment_after_end(const Visit *visit, Position position, Instant time)
{
    Moment moment;
    begin(&moment, visit->record, CAUSE_TIMEOUT, position, time);
    moment.is_last = true;
    tell(visit, &moment);
}

void moment_without_flow(const FlowTableSetup *setup, const Packet *packet)
{
    Moment moment;
    begin(&moment, NULL, CAUSE_PACKET, packet->header.position, packet->header.time);
    moment.packet = packet;
    setup->observe(setup->context, &moment);
}
