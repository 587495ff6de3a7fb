#include "node/output/flow.h"

#include "node/base/json.h"
#include "node/flow/history.h"

static const char *const phase_names[] = {
    [PHASE_NONE] = "none",
    [PHASE_SYN_SENT] = "syn_sent",
    [PHASE_SYN_RECEIVED] = "syn_recv",
    [PHASE_ESTABLISHED] = "established",
    [PHASE_FIN_WAIT] = "fin_wait2",
    [PHASE_TIME_WAIT] = "time_wait",
    [PHASE_CLOSE_WAIT] = "close_wait",
    [PHASE_LAST_ACK] = "last_ack",
    [PHASE_RESET] = "closed",
    [PHASE_CLOSED] = "closed",
};

static const char *const ending_names[] = {
    [ENDING_TIMEOUT] = "timeout",
    [ENDING_SHUTDOWN] = "shutdown",
    [ENDING_REUSE] = "tcp_reuse",
    [ENDING_EVICTION] = "forced",
};

static void put_flags(GString *out, const char *key, uint8_t flags)
{
    static const char hex[] = "0123456789abcdef";
    json_put_text(out, key, (char[]){ hex[flags >> 4], hex[flags & 0xf], '\0' });
}

static void put_tcp(GString *out, const FlowSummary *summary)
{
    static const struct {
        uint8_t bit;
        const char *key;
    } flag_keys[] = {
        { TCP_SYN, "syn" }, { TCP_FIN, "fin" }, { TCP_RST, "rst" }, { TCP_PSH, "psh" },
        { TCP_ACK, "ack" }, { TCP_URG, "urg" }, { TCP_ECE, "ecn" }, { TCP_CWR, "cwr" },
    };
    const FlowHistory *history = summary->history;
    uint8_t flags = history->tcp_flags[TO_SERVER] | history->tcp_flags[TO_CLIENT];
    json_open_object(out, "tcp");
    put_flags(out, "tcp_flags", flags);
    put_flags(out, "tcp_flags_ts", history->tcp_flags[TO_SERVER]);
    put_flags(out, "tcp_flags_tc", history->tcp_flags[TO_CLIENT]);
    for (size_t i = 0; i < G_N_ELEMENTS(flag_keys); i++)
        if (flags & flag_keys[i].bit)
            json_put_bool(out, flag_keys[i].key, true);
    if (summary->phase != PHASE_NONE) {
        json_put_text(out, "state", phase_names[summary->phase]);
        if (history->has_gap[TO_CLIENT])
            json_put_bool(out, "tc_gap", true);
        if (history->has_gap[TO_SERVER])
            json_put_bool(out, "ts_gap", true);
        json_put_number(out, "ts_max_regions", 1); /* a stream is kept in one piece */
        json_put_number(out, "tc_max_regions", 1);
    }
    json_close_object(out);
}

static void put_icmp(GString *out, const Flow *flow, const FlowSummary *summary)
{
    json_put_number(out, "icmp_type", flow->icmp_type);
    json_put_number(out, "icmp_code", flow->icmp_code);
    if (summary->established) {
        json_put_number(out, "response_icmp_type", summary->history->response_type);
        json_put_number(out, "response_icmp_code", summary->history->response_code);
    }
}

/*
 * Suricata says so when it has passed over a connection for lack of its handshake, or its parser has failed.
 */
static void put_exception(GString *out, const char *target)
{
    json_open_array(out, "exception_policy");
    json_open_object(out, NULL);
    json_put_text(out, "target", target);
    json_put_text(out, "policy", "ignore");
    json_close_object(out);
    json_close_array(out);
}

static void put_life(GString *out, const Occasion *occasion, const FlowSummary *summary, bool alerted)
{
    const FlowHistory *history = summary->history;
    Instant start = occasion->flow->start;
    json_open_object(out, "flow");
    put_flow_counts(out, occasion->flow, &occasion->state);
    json_put_time(out, "end", history->last);
    json_put_number(out, "age", (uint64_t)MAX(history->last / SECOND - start / SECOND, 0));
    json_put_text(out, "state", summary->closed ? "closed" : summary->established ? "established" : "new");
    json_put_text(out, "reason", ending_names[history->ending]);
    json_put_bool(out, "alerted", alerted);
    if (occasion->flow->passed)
        json_put_text(out, "action", "pass");
    if (history->midstream)
        put_exception(out, "stream_midstream");
    else if (history->parser_failed)
        put_exception(out, "app_layer_error");
    if (history->transactions > 0)
        json_put_number(out, "tx_cnt", history->transactions);
    json_close_object(out);
}

void put_flow_record(const EveDraft *draft, bool alerted)
{
    const Occasion *occasion = draft->judged->occasion;
    const Flow *flow = occasion->flow;
    const Endpoints *ends = &flow->ends;
    FlowSummary summary = flow_summary(flow);
    GString *out = draft->out;

    draft_open(draft);
    json_put_text(out, "event_type", "flow");
    put_vlans(out, flow->vlans, flow->vlan_count);
    put_ends(out, ends, has_ports(ends));
    json_put_number(out, "ip_v", ends->ipv6 ? 6 : 4);
    put_ip_proto(out, ends->ip_proto);
    if (ends->ip_proto == IPPROTO_ICMP || ends->ip_proto == IPPROTO_ICMPV6)
        put_icmp(out, flow, &summary);
    put_app_protos(out, &occasion->state);
    put_life(out, occasion, &summary, alerted);
    draft_put_common(draft);
    if (ends->ip_proto == IPPROTO_TCP)
        put_tcp(out, &summary);
    draft_close(draft);
}
