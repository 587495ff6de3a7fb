#include "node/flow/history.h"

#include "node/flow/record.h"
#include "node/session/protocols.h"

static bool is_after(uint32_t sequence, uint32_t other)
{
    return (int32_t)(sequence - other) > 0;
}

/*
 * Nothing reads the stream of TLS once it is encrypted, so its gaps are found from the sequence numbers
 * alone. A hole counts as filled with its first byte. Suricata's parser reads on, and fails at a gap.
 */
static void note_tls_gap(FlowRecord *record, const PacketHeader *header, Direction side)
{
    FlowHistory *history = &record->history;
    Direction peer = direction_opposite(side);
    if (!record->content || !record->content->encrypted) {
        for (Direction each = TO_SERVER; each <= TO_CLIENT; each++)
            history->unbroken[each] = record->tcp->sides[each].next;
        return;
    }
    uint32_t start = header->tcp.sequence, end = start + header->payload_size;
    if (start != end && is_after(end, history->unbroken[side])) {
        history->has_hole[side] = is_after(start, history->unbroken[side]);
        if (!history->has_hole[side])
            history->unbroken[side] = record->tcp->sides[side].next;
    }
    if (!history->parser_failed && history->has_hole[peer] &&
        is_after(tcp_acked_sequence(&record->tcp->sides[peer]), history->unbroken[peer]))
        history->has_gap[peer] = history->parser_failed = true;
}

static void note_packet(FlowRecord *record, const PacketHeader *header, const Moment *moment)
{
    FlowHistory *history = &record->history;
    history->last = MAX(history->last, header->time);
    if (header->ends.ip_proto != record->flow.ends.ip_proto)
        return;
    if (record_is_tcp(record) && record->tcp->phase != PHASE_NONE) {
        history->tcp_flags[moment->direction] |= header->tcp.flags;
        if (record->state.app_proto == APP_TLS)
            note_tls_gap(record, header, moment->direction);
    } else if (record_is_tcp(record)) {
        history->midstream |= header->tcp.flags & TCP_ACK && !(header->tcp.flags & TCP_RST) &&
                              !(header->flags & PACKET_BAD_CHECKSUM);
    } else if (header->ends.ip_proto == IPPROTO_UDP) {
        history->transactions +=
            header->payload_size > 0 && protocol_has(record->state.app_proto, TRAIT_COUNT_DATAGRAMS);
    } else if (moment->first && moment->direction == TO_CLIENT) {
        history->response_type = header->icmp.type;
        history->response_code = header->icmp.code;
    }
}

/* Those that retired since the last moment head the list, the latest first. This turns them round. */
static void review_retired(AppContext *app, TransactionVisitor *visit, void *context)
{
    Transaction *older = app->retired, *latest = older, *earliest = NULL;
    while (older && !older->reviewed) {
        Transaction *next = older->next;
        older->next = earliest;
        earliest = older;
        older = next;
    }
    if (!earliest)
        return;
    latest->next = older;
    app->retired = earliest;
    for (Transaction *each = earliest; each != older; each = each->next) {
        each->reviewed = true;
        visit(context, each, true);
    }
}

void flow_review(const Moment *moment, bool all, TransactionVisitor *visit, void *context)
{
    FlowRecord *record = (FlowRecord *)moment->flow;
    if (moment->packet)
        note_packet(record, &moment->packet->header, moment);
    review_retired(moment->app, visit, context);
    Session *session = record->content ? &record->content->session : NULL;
    if (!session || !session->parser || !(all || moment->has_steps || session->unreviewed))
        return;
    session->unreviewed = false;
    record->history.parser_failed |= session->conversation.failed;
    /* An FTP listing counts too, though rules have nothing to read in it. */
    record->history.transactions = (uint32_t)MAX(session->conversation.next_id, record->flow.parent_id != 0);
    for (Transaction *each = session->conversation.first; each; each = each->next)
        visit(context, each, false);
}

Bytes flow_recent_stream(const Moment *moment)
{
    const FlowRecord *record = (const FlowRecord *)moment->flow;
    if (!record || !record->content || !record_is_tcp(record))
        return BYTES("");
    if (moment->window_count > 0)
        return moment->windows[0];
    const Half *half = &record->content->halves[moment->direction];
    Extent run = stream_run(&half->stream, 0);
    run.end = MIN(run.end, half->parsed);
    return run.start < run.end ? stream_bytes(&half->stream, run) : BYTES("");
}

FlowSummary flow_summary(const Flow *flow)
{
    const FlowRecord *record = (const FlowRecord *)flow;
    if (!record_is_tcp(record))
        return (FlowSummary){ &record->history,
                              .established = record->seen[TO_SERVER] && record->seen[TO_CLIENT] };
    TcpPhase phase = record->tcp->phase;
    return (FlowSummary){ &record->history, phase, phase >= PHASE_ESTABLISHED, tcp_is_over(record->tcp) };
}
