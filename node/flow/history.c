#include "node/flow/history.h"

#include "node/flow/record.h"

static void note_packet(FlowRecord *record, const PacketHeader *header, const Moment *moment)
{
    FlowHistory *history = &record->history;
    history->last = MAX(history->last, header->time);
    if (header->ends.ip_proto != record->flow.ends.ip_proto)
        return;
    if (record_is_tcp(record) && record->tcp->phase != PHASE_NONE) {
        history->tcp_flags[moment->direction] |= header->tcp.flags;
    } else if (record_is_tcp(record)) {
        history->midstream |= header->tcp.flags & TCP_ACK && !(header->tcp.flags & TCP_RST) &&
                              !(header->flags & PACKET_BAD_CHECKSUM);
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
    if (!session || !(all || session->unreviewed))
        return;
    session->unreviewed = false;
    record->history.parser_failed |= session->conversation.failed;
    record->history.transactions = (uint32_t)session->conversation.next_id;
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
        return (FlowSummary){ &record->history, .established = record->seen[TO_SERVER] && record->seen[TO_CLIENT] };
    TcpPhase phase = record->tcp->phase;
    return (FlowSummary){ &record->history, phase, phase >= PHASE_ESTABLISHED, tcp_is_over(record->tcp) };
}
