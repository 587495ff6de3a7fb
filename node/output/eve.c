#include "node/output/eve.h"

#include "node/base/json.h"
#include "node/output/community_id.h"
#include "node/output/ip_protos.h"
#include "node/output/rule_members.h"

const OutputSettings output_defaults = { .filename = "eve.json" };

struct Eve {
    const Ruleset *ruleset;
    const OutputSettings *settings;
    char **rule_members; /* by rule; each is rendered when its rule first alerts */
};

Eve *eve_new(const Ruleset *ruleset, const OutputSettings *settings)
{
    Eve *eve = g_new(Eve, 1);
    *eve = (Eve){ ruleset, settings, g_new0(char *, ruleset->count) };
    return eve;
}

void eve_free(Eve *eve)
{
    if (!eve)
        return;
    for (uint32_t i = 0; i < eve->ruleset->count; i++)
        g_free(eve->rule_members[i]);
    g_free((void *)eve->rule_members);
    g_free(eve);
}

static void put_ip_proto(GString *out, uint8_t ip_proto)
{
    char number[4];
    const char *name = ip_proto_name(ip_proto);
    if (!name)
        g_snprintf(number, sizeof number, "%03u", ip_proto);
    json_put_text(out, "proto", name ? name : number);
}

static bool has_ports(const Endpoints *ends)
{
    return ends->ip_proto == IPPROTO_TCP || ends->ip_proto == IPPROTO_UDP || ends->ip_proto == IPPROTO_SCTP;
}

static void put_ends(GString *out, const Endpoints *ends, bool with_ports)
{
    json_put_address(out, "src_ip", &ends->source, ends->ipv6);
    if (with_ports)
        json_put_number(out, "src_port", ends->source_port);
    json_put_address(out, "dest_ip", &ends->destination, ends->ipv6);
    if (with_ports)
        json_put_number(out, "dest_port", ends->destination_port);
    put_ip_proto(out, ends->ip_proto);
}

static const char *const tunnel_names[] = {
    [TUNNEL_IPV4] = "ipv4 tunnel",
    [TUNNEL_IPV6] = "ipv6 tunnel",
    [TUNNEL_GRE] = "gre tunnel",
    [TUNNEL_TEREDO] = "teredo tunnel",
    [TUNNEL_VXLAN] = "vxlan encapsulation",
    [TUNNEL_GENEVE] = "geneve encapsulation",
};

static const char *packet_source(const Occasion *occasion)
{
    if (occasion->cause != CAUSE_PACKET)
        return occasion->cause == CAUSE_TIMEOUT ? "stream (flow timeout)" : "stream (detect/log)";
    if (occasion->packet.flags & PACKET_REASSEMBLED)
        return "defrag";
    return occasion->packet.flags & PACKET_TUNNELLED ? tunnel_names[occasion->tunnel.kind] : "wire/pcap";
}

static void put_vlans(GString *out, const uint16_t *vlans, unsigned count)
{
    if (count == 0)
        return;
    json_open_array(out, "vlan");
    for (unsigned i = 0; i < count; i++)
        json_put_number(out, NULL, vlans[i]);
    json_close_array(out);
}

static void put_network(GString *out, const PacketHeader *packet)
{
    const Endpoints *ends = &packet->ends;
    put_ends(out, ends, has_ports(ends));
    json_put_number(out, "ip_v", ends->ipv6 ? 6 : 4);
    if ((packet->flags & PACKET_HAS_TRANSPORT) &&
        ends->ip_proto == (ends->ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP)) {
        json_put_number(out, "icmp_type", packet->icmp.type);
        json_put_number(out, "icmp_code", packet->icmp.code);
    }
}

static void put_head(GString *out, const Occasion *occasion)
{
    const PacketHeader *packet = &occasion->packet;
    bool is_packet = occasion->cause == CAUSE_PACKET;
    json_put_time(out, "timestamp", packet->time);
    if (occasion->flow)
        json_put_number(out, "flow_id", occasion->flow->id);
    if (is_packet && !(packet->flags & PACKET_TUNNELLED))
        json_put_number(out, "pcap_cnt", packet->number);
    json_put_text(out, "event_type", "alert");
    if (is_packet)
        put_vlans(out, packet->vlans, packet->vlan_count);
    else if (occasion->flow)
        put_vlans(out, occasion->flow->vlans, occasion->flow->vlan_count);
    if (!is_packet || (packet->flags & (PACKET_IPV4 | PACKET_IPV6)))
        put_network(out, packet);
    json_put_text(out, "pkt_src", packet_source(occasion));
}

static void put_party(GString *out, const char *key, const Endpoints *ends, bool is_source)
{
    json_open_object(out, key);
    json_put_address(out, "ip", is_source ? &ends->source : &ends->destination, ends->ipv6);
    if (has_ports(ends))
        json_put_number(out, "port", is_source ? ends->source_port : ends->destination_port);
    json_close_object(out);
}

static void put_rule(Eve *eve, const Alert *alert, GString *out)
{
    const RuleInfo *rule = &eve->ruleset->rules[alert->rule];
    char **members = &eve->rule_members[alert->rule];
    if (g_once_init_enter(members))
        g_once_init_leave(members, rule_members(rule));

    json_open_object(out, "alert");
    json_put_raw(out, *members);
    if (rule->target != TARGET_NONE) {
        put_party(out, "source", &alert->occasion->packet.ends, rule->target != TARGET_SOURCE);
        put_party(out, "target", &alert->occasion->packet.ends, rule->target == TARGET_SOURCE);
    }
    json_close_object(out);
}

static void put_tunnel(GString *out, const Occasion *occasion)
{
    json_open_object(out, "tunnel");
    put_ends(out, &occasion->tunnel.ends, true);
    json_put_number(out, "depth", occasion->tunnel.depth);
    json_put_number(out, "pcap_cnt", occasion->packet.number);
    json_put_text(out, "pkt_src", "wire/pcap");
    json_close_object(out);
}

static void put_app_protos(GString *out, const FlowState *state)
{
    const struct {
        const char *key;
        AppProto proto;
    } others[] = {
        { "app_proto_ts", state->side_proto[TO_SERVER] },
        { "app_proto_tc", state->side_proto[TO_CLIENT] },
        { "app_proto_orig", state->original_proto },
        { "app_proto_expected", state->expected_proto },
    };
    if (state->app_proto != APP_NONE)
        json_put_text(out, "app_proto", app_proto_name(state->app_proto));
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (others[i].proto != APP_NONE && others[i].proto != state->app_proto)
            json_put_text(out, others[i].key, app_proto_name(others[i].proto));
}

static void put_flow(GString *out, const Flow *flow, const FlowState *state)
{
    Endpoints ends = flow_ends(flow, state);
    json_open_object(out, "flow");
    json_put_number(out, "pkts_toserver", state->packets[TO_SERVER]);
    json_put_number(out, "pkts_toclient", state->packets[TO_CLIENT]);
    json_put_number(out, "bytes_toserver", state->bytes[TO_SERVER]);
    json_put_number(out, "bytes_toclient", state->bytes[TO_CLIENT]);
    json_put_time(out, "start", flow->start);
    json_put_address(out, "src_ip", &ends.source, ends.ipv6);
    json_put_address(out, "dest_ip", &ends.destination, ends.ipv6);
    if (has_ports(&ends)) {
        json_put_number(out, "src_port", ends.source_port);
        json_put_number(out, "dest_port", ends.destination_port);
    }
    json_close_object(out);
}

void eve_put_alert(Eve *eve, const Alert *alert, GString *out)
{
    const Occasion *occasion = alert->occasion;
    const Transaction *transaction = alert->step.transaction;

    json_open_object(out, NULL);
    put_head(out, occasion);
    if (*alert->marks) {
        json_open_object(out, "metadata");
        json_put_raw(out, alert->marks);
        json_close_object(out);
    }
    if (occasion->flow && eve->settings->community_id)
        json_put_text(out, "community_id",
                      community_id(occasion->flow, eve->settings->community_id_seed).text);
    if (transaction)
        json_put_number(out, "tx_id", transaction->id);
    put_rule(eve, alert, out);
    if (occasion->packet.flags & PACKET_TUNNELLED)
        put_tunnel(out, occasion);
    if (transaction && transaction->parser->describe)
        transaction->parser->describe(transaction, occasion->direction, alert->step.progress, out);
    if (occasion->flow) {
        put_app_protos(out, &occasion->state);
        json_put_text(out, "direction", occasion->direction == TO_SERVER ? "to_server" : "to_client");
        put_flow(out, occasion->flow, &occasion->state);
    }
    json_close_object(out);
    g_string_append_c(out, '\n');
}
