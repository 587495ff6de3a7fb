#include "node/output/alert.h"

#include <pcap/pcap.h>

#include "node/base/json.h"

static void put_role(GString *out, const char *key, Party party)
{
    json_open_object(out, key);
    put_party(out, "ip", "port", party);
    json_close_object(out);
}

static void put_rule(const EveDraft *draft, const Alert *alert, Bytes xff)
{
    const RuleInfo *rule = alert->rule;
    const Endpoints *ends = &draft->judged->occasion->packet.ends;
    GString *out = draft->out;
    json_open_object(out, "alert");
    json_put_raw(out, alert->members->identity);
    if (rule->target != TARGET_NONE) {
        put_role(out, "source", draft_party(draft, ends, rule->target != TARGET_SOURCE, xff));
        put_role(out, "target", draft_party(draft, ends, rule->target == TARGET_SOURCE, xff));
    }
    if (draft->log->alert.rule_metadata && *alert->members->metadata)
        json_put_raw(out, alert->members->metadata);
    if (draft->log->alert.rule_text)
        json_put_bytes(out, "rule", rule->text);
    if (xff.length > 0)
        json_put_bytes(out, "xff", xff);
    json_close_object(out);
}

static void put_tunnel(GString *out, const Occasion *occasion)
{
    json_open_object(out, "tunnel");
    put_ends(out, &occasion->tunnel.ends, true);
    put_ip_proto(out, occasion->tunnel.ends.ip_proto);
    json_put_number(out, "depth", occasion->tunnel.depth);
    json_put_number(out, "pcap_cnt", occasion->packet.number);
    json_put_text(out, "pkt_src", "wire/pcap");
    json_close_object(out);
}

static void put_flow(GString *out, const Flow *flow, const FlowState *state)
{
    Endpoints ends = flow_ends(flow, state);
    json_open_object(out, "flow");
    put_flow_counts(out, flow, state);
    json_put_address(out, "src_ip", &ends.source, ends.ipv6);
    json_put_address(out, "dest_ip", &ends.destination, ends.ipv6);
    if (has_ports(&ends)) {
        json_put_number(out, "src_port", ends.source_port);
        json_put_number(out, "dest_port", ends.destination_port);
    }
    json_close_object(out);
}

static void put_printable(GString *out, const char *key, Bytes bytes)
{
    g_autofree uint8_t *text = g_malloc(bytes.length);
    for (size_t i = 0; i < bytes.length; i++) {
        uint8_t byte = bytes.at[i];
        text[i] = g_ascii_isprint(byte) || byte == '\r' || byte == '\n' ? byte : '.';
    }
    json_put_bytes(out, key, (Bytes){ text, bytes.length });
}

/* The payload is the stream's if that is what the rule read, and else the packet's. */
static void put_payload(const EveDraft *draft, const Alert *alert)
{
    const AlertOptions *options = &draft->log->alert;
    const Occasion *occasion = draft->judged->occasion;
    bool of_stream = occasion->packet.ends.ip_proto == IPPROTO_TCP &&
                     (alert->step.transaction || (alert->reads_stream && occasion->has_windows));
    Bytes payload = bytes_head(annex_find(draft->judged->annex, EXHIBIT_STREAM), options->payload_limit);
    if (!of_stream || payload.length == 0)
        payload = annex_find(draft->judged->annex, EXHIBIT_PAYLOAD);

    if (options->payload && payload.length > 0)
        json_put_base64(draft->out, "payload", payload);
    if (options->payload_length)
        json_put_number(draft->out, "payload_length", payload.length);
    if (options->payload_printable && payload.length > 0)
        put_printable(draft->out, "payload_printable", payload);
    json_put_number(draft->out, "stream", of_stream);
}

static void put_packet(GString *out, Bytes exhibit)
{
    uint16_t link_type;
    if (exhibit.length < sizeof link_type)
        return;
    memcpy(&link_type, exhibit.at, sizeof link_type);
    const char *name = pcap_datalink_val_to_name(link_type);
    json_put_base64(out, "packet", bytes_after(exhibit, sizeof link_type));
    json_open_object(out, "packet_info");
    json_put_number(out, "linktype", link_type);
    if (name)
        json_put_text(out, "linktype_name", name);
    json_close_object(out);
}

void put_alert(const EveDraft *draft, const Alert *alert, Bytes xff)
{
    const Occasion *occasion = draft->judged->occasion;
    const Transaction *transaction = alert->step.transaction;
    const AlertOptions *options = &draft->log->alert;
    GString *out = draft->out;

    draft_open_for_packet(draft, "alert", &occasion->packet.ends, xff);
    if (transaction)
        json_put_number(out, "tx_id", transaction->id);
    put_rule(draft, alert, xff);
    if (occasion->packet.flags & PACKET_TUNNELLED)
        put_tunnel(out, occasion);
    if (options->app_layer && transaction && transaction->parser->describe)
        transaction->parser->describe(transaction, occasion->direction, alert->step.progress, out);
    if (occasion->flow) {
        put_app_protos(out, &occasion->state);
        json_put_text(out, "direction", occasion->direction == TO_SERVER ? "to_server" : "to_client");
        if (options->flow)
            put_flow(out, occasion->flow, &occasion->state);
    }
    if (options->payload || options->payload_printable || options->payload_length)
        put_payload(draft, alert);
    if (options->packet)
        put_packet(out, annex_find(draft->judged->annex, EXHIBIT_FRAME));
    draft_close(draft);
}
