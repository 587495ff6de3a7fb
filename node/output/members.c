#include "node/output/members.h"

#include "node/base/json.h"
#include "node/output/community_id.h"
#include "node/output/ip_protos.h"

void put_ip_proto(GString *out, uint8_t ip_proto)
{
    char number[4];
    const char *name = ip_proto_name(ip_proto);
    if (!name)
        g_snprintf(number, sizeof number, "%03u", ip_proto);
    json_put_text(out, "proto", name ? name : number);
}

bool has_ports(const Endpoints *ends)
{
    return ends->ip_proto == IPPROTO_TCP || ends->ip_proto == IPPROTO_UDP || ends->ip_proto == IPPROTO_SCTP;
}

void put_party(GString *out, const char *ip_key, const char *port_key, Party party)
{
    if (party.alias.length > 0)
        json_put_bytes(out, ip_key, party.alias);
    else
        json_put_address(out, ip_key, party.address, party.ipv6);
    if (party.has_port)
        json_put_number(out, port_key, party.port);
}

static Party party_at(const Endpoints *ends, bool is_source, bool with_port)
{
    return (Party){ is_source ? &ends->source : &ends->destination,
                    is_source ? ends->source_port : ends->destination_port, ends->ipv6, with_port };
}

void put_ends(GString *out, const Endpoints *ends, bool with_ports)
{
    put_party(out, "src_ip", "src_port", party_at(ends, true, with_ports));
    put_party(out, "dest_ip", "dest_port", party_at(ends, false, with_ports));
}

void put_vlans(GString *out, const uint16_t *vlans, unsigned count)
{
    if (count == 0)
        return;
    json_open_array(out, "vlan");
    for (unsigned i = 0; i < count; i++)
        json_put_number(out, NULL, vlans[i]);
    json_close_array(out);
}

void put_app_protos(GString *out, const FlowState *state)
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

void put_flow_counts(GString *out, const Flow *flow, const FlowState *state)
{
    json_put_number(out, "pkts_toserver", state->packets[TO_SERVER]);
    json_put_number(out, "pkts_toclient", state->packets[TO_CLIENT]);
    json_put_number(out, "bytes_toserver", state->bytes[TO_SERVER]);
    json_put_number(out, "bytes_toclient", state->bytes[TO_CLIENT]);
    json_put_time(out, "start", flow->start);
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

static bool is_from_client(const Occasion *occasion, const Endpoints *ends)
{
    Endpoints flow = flow_ends(occasion->flow, &occasion->state);
    return address_equal(&ends->source, &flow.source) && ends->source_port == flow.source_port;
}

Party draft_party(const EveDraft *draft, const Endpoints *ends, bool is_source, Bytes xff)
{
    Party party = party_at(ends, is_source, has_ports(ends));
    if (xff.length > 0 && draft->log->xff.mode == XFF_OVERWRITE &&
        is_from_client(draft->judged->occasion, ends) == is_source)
        party.alias = xff;
    return party;
}

static void put_network(const EveDraft *draft, const Endpoints *ends, Bytes xff)
{
    const PacketHeader *packet = &draft->judged->occasion->packet;
    GString *out = draft->out;
    put_party(out, "src_ip", "src_port", draft_party(draft, ends, true, xff));
    put_party(out, "dest_ip", "dest_port", draft_party(draft, ends, false, xff));
    put_ip_proto(out, ends->ip_proto);
    json_put_number(out, "ip_v", ends->ipv6 ? 6 : 4);
    if ((packet->flags & PACKET_HAS_TRANSPORT) &&
        ends->ip_proto == (ends->ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP)) {
        json_put_number(out, "icmp_type", packet->icmp.type);
        json_put_number(out, "icmp_code", packet->icmp.code);
    }
}

void draft_open(const EveDraft *draft)
{
    const Occasion *occasion = draft->judged->occasion;
    json_open_object(draft->out, NULL);
    json_put_time(draft->out, "timestamp", occasion->packet.time);
    if (occasion->flow)
        json_put_number(draft->out, "flow_id", occasion->flow->id);
    if (occasion->flow && occasion->state.app_proto == APP_FTP_DATA && occasion->flow->parent_id)
        json_put_number(draft->out, "parent_id", occasion->flow->parent_id);
    if (draft->source->interfaces)
        json_put_text(draft->out, "in_iface", draft->source->interfaces[occasion->packet.interface]);
}

void draft_open_for_packet(const EveDraft *draft, const char *type, const Endpoints *ends, Bytes xff)
{
    const Occasion *occasion = draft->judged->occasion;
    const PacketHeader *packet = &occasion->packet;
    bool is_packet = occasion->cause == CAUSE_PACKET;
    GString *out = draft->out;
    draft_open(draft);
    if (is_packet && !(packet->flags & PACKET_TUNNELLED) && !draft->source->interfaces)
        json_put_number(out, "pcap_cnt", packet->number);
    json_put_text(out, "event_type", type);
    if (is_packet)
        put_vlans(out, packet->vlans, packet->vlan_count);
    else if (occasion->flow)
        put_vlans(out, occasion->flow->vlans, occasion->flow->vlan_count);
    if (!is_packet || (packet->flags & (PACKET_IPV4 | PACKET_IPV6)))
        put_network(draft, ends, xff);
    json_put_text(out, "pkt_src", packet_source(occasion));
    if (occasion->flow && occasion->state.decrypted)
        json_put_bool(out, "decrypted", true);
    draft_put_common(draft);
}

void draft_put_common(const EveDraft *draft)
{
    const Flow *flow = draft->judged->occasion->flow;
    if (draft->log->metadata && *draft->judged->marks) {
        json_open_object(draft->out, "metadata");
        json_put_raw(draft->out, draft->judged->marks);
        json_close_object(draft->out);
    }
    if (flow && draft->log->community_id)
        json_put_text(draft->out, "community_id", community_id(flow, draft->log->community_id_seed).text);
}

void draft_close(const EveDraft *draft)
{
    if (draft->settings->sensor_name)
        json_put_text(draft->out, "host", draft->settings->sensor_name);
    if (draft->log->capture_name && draft->source->capture)
        json_put_text(draft->out, "pcap_filename", draft->source->capture);
    json_close_object(draft->out);
}
