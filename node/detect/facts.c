#include "node/detect/facts.h"

#include <netinet/ip.h>

/* The values that a fact has: none if it is lacking, and several if any one may pass. */
typedef struct {
    unsigned count;
    uint64_t of[8];
} Values;

static Values value_if(bool present, uint64_t value)
{
    return (Values){ present, { value } };
}

static Values values_of(const uint16_t *list, unsigned count)
{
    Values values = { .count = count };
    for (unsigned i = 0; i < count; i++)
        values.of[i] = list[i];
    return values;
}

static Values values_by_side(Sides sides, Direction sender, uint64_t client, uint64_t server)
{
    switch (sides) {
    case SIDE_CLIENT:
        return value_if(true, client);
    case SIDE_SERVER:
        return value_if(true, server);
    case SIDE_SUM:
        return value_if(true, client + server);
    case SIDE_SENDER:
        return value_if(true, sender == TO_SERVER ? client : server);
    default:
        return (Values){ 2, { client, server } };
    }
}

static Values flow_values(const FactTest *test, const Occasion *occasion)
{
    const FlowState *state = &occasion->state;
    Direction sender = occasion->direction;
    switch (test->fact) {
    case FACT_STREAM_SIZE:
        if (!state->has_stream)
            return (Values){ 0 };
        return values_by_side(test->sides, sender, state->stream_size[TO_SERVER],
                              state->stream_size[TO_CLIENT]);
    case FACT_FLOW_PACKETS:
        return values_by_side(test->sides, sender, state->packets[TO_SERVER], state->packets[TO_CLIENT]);
    case FACT_FLOW_BYTES:
        return values_by_side(test->sides, sender, state->bytes[TO_SERVER], state->bytes[TO_CLIENT]);
    case FACT_SIDE_PROTO: {
        Values all =
            values_by_side(test->sides, sender, state->side_proto[TO_SERVER], state->side_proto[TO_CLIENT]);
        Values known = { 0 };
        for (unsigned i = 0; i < all.count; i++)
            if (all.of[i] != APP_NONE)
                known.of[known.count++] = all.of[i];
        return known;
    }
    case FACT_APP_PROTO:
        return value_if(state->app_proto != APP_NONE, state->app_proto);
    case FACT_ORIGINAL_PROTO:
        return value_if(state->original_proto != APP_NONE, state->original_proto);
    default:
        return value_if(true, MAX(occasion->packet.time / SECOND - occasion->flow->start / SECOND, 0));
    }
}

static Values tcp_values(Fact fact, const TcpFields *tcp)
{
    switch (fact) {
    case FACT_TCP_FLAGS:
        return value_if(true, tcp->flags);
    case FACT_TCP_SEQUENCE:
        return value_if(true, tcp->sequence);
    case FACT_TCP_ACKNOWLEDGEMENT:
        return value_if(true, tcp->acknowledgement);
    case FACT_TCP_WINDOW:
        return value_if(true, tcp->window);
    case FACT_TCP_MSS:
        return value_if(tcp->options & TCP_HAS_MSS, tcp->mss);
    case FACT_TCP_WINDOW_SCALE:
        return value_if(tcp->options & TCP_HAS_WINDOW_SCALE, tcp->window_scale);
    default:
        return (Values){ 0 };
    }
}

static Values icmp_values(Fact fact, const PacketHeader *packet)
{
    enum { PACKET_TOO_BIG = 2 }; /* RFC 4443, 3.2 */
    switch (fact) {
    case FACT_ICMP_TYPE:
        return value_if(true, packet->icmp.type);
    case FACT_ICMP_CODE:
        return value_if(true, packet->icmp.code);
    case FACT_ICMP_ID:
        return value_if(packet->flags & PACKET_HAS_ICMP_ID, packet->icmp.id);
    case FACT_ICMP_SEQUENCE:
        return value_if(packet->flags & PACKET_HAS_ICMP_ID, packet->icmp.sequence);
    case FACT_ICMPV6_MTU:
        return value_if(packet->ends.ip_proto == IPPROTO_ICMPV6 && packet->icmp.type == PACKET_TOO_BIG,
                        packet->icmp.mtu);
    default:
        return (Values){ 0 };
    }
}

static Values transport_values(Fact fact, const PacketHeader *packet)
{
    uint8_t proto = packet->ends.ip_proto;
    if (!(packet->flags & PACKET_HAS_TRANSPORT))
        return (Values){ 0 };
    if (proto == IPPROTO_ICMP || proto == IPPROTO_ICMPV6)
        return icmp_values(fact, packet);
    return proto == IPPROTO_TCP ? tcp_values(fact, &packet->tcp) : (Values){ 0 };
}

static Values packet_values(Fact fact, const Occasion *occasion)
{
    const PacketHeader *packet = &occasion->packet;
    bool is_ip = packet->flags & (PACKET_IPV4 | PACKET_IPV6), is_ipv4 = packet->flags & PACKET_IPV4;
    switch (fact) {
    case FACT_IP_PROTO:
        return value_if(is_ip, packet->ends.ip_proto);
    case FACT_TTL:
        return value_if(is_ip, packet->ttl);
    case FACT_TOS:
        return value_if(is_ipv4, packet->tos);
    case FACT_IP_ID:
        return value_if(is_ipv4, packet->ip_id);
    case FACT_IP_OPTIONS:
        return value_if(is_ipv4, packet->ip_options);
    case FACT_FRAGMENT:
        return value_if(is_ipv4 || (packet->flags & PACKET_FRAGMENT), packet->fragment);
    case FACT_FRAGMENT_OFFSET:
        return value_if(is_ipv4 || (packet->flags & PACKET_FRAGMENT),
                        (packet->fragment & IP_OFFMASK) * (is_ipv4 ? 1 : 8));
    case FACT_SAME_IP:
        return value_if(is_ip, address_equal(&packet->ends.source, &packet->ends.destination));
    case FACT_PACKET_FLAGS:
        return value_if(true, packet->flags);
    case FACT_PAYLOAD_SIZE:
        return value_if(!occasion->payload_hidden || packet->payload_size == 0, packet->payload_size);
    case FACT_VLAN_ID:
        return values_of(packet->vlans, packet->vlan_count);
    case FACT_VLAN_LAYERS:
        return value_if(true, packet->vlan_count);
    case FACT_EVENT:
        return values_of(packet->events.of, packet->events.count);
    default:
        return transport_values(fact, packet);
    }
}

bool fact_holds(const FactTest *test, const Occasion *occasion)
{
    bool of_flow = test->fact >= FACT_STREAM_SIZE;
    if (of_flow ? !occasion->flow : occasion->cause != CAUSE_PACKET)
        return false;
    Values values = of_flow ? flow_values(test, occasion) : packet_values(test->fact, occasion);
    for (unsigned i = 0; i < values.count; i++)
        if (comparison_holds(&test->comparison, values.of[i]))
            return true;
    return false;
}

bool facts_hold(const Ruleset *ruleset, const RuleInfo *rule, const Occasion *occasion)
{
    for (uint32_t i = 0; i < rule->fact_tests.count; i++)
        if (!fact_holds(&ruleset->fact_tests[rule->fact_tests.first + i], occasion))
            return false;
    return true;
}
