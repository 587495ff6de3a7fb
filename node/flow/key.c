#include "node/flow/key.h"

#include <glib.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

enum { FLOW_ID_BITS = 51, VLAN_BITS = 12 };

HashSeed hash_seed_random(void)
{
    HashSeed seed;
    for (size_t i = 0; i < G_N_ELEMENTS(seed.words); i++)
        seed.words[i] = (uint64_t)g_random_int() << 32 | g_random_int();
    return seed;
}

static uint64_t mix(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t hash_end(const Address *address, uint16_t port, const HashSeed *seed)
{
    uint64_t halves[2];
    memcpy(halves, address, sizeof halves);
    uint64_t host =
        mix(GUINT64_FROM_LE(halves[0]) ^ seed->words[0], GUINT64_FROM_LE(halves[1]) ^ seed->words[1]);
    return mix(host ^ port, seed->words[2] | 1);
}

static uint64_t hash_key(const FlowKey *key, const HashSeed *seed)
{
    uint64_t ends = hash_end(&key->ends->source, key->ports[0], seed) +
                    hash_end(&key->ends->destination, key->ports[1], seed);
    return mix(ends ^ key->scope, seed->words[3] | 1);
}

/* The type that answers this one, or that it answers; 0 if there is none. */
static uint8_t icmp_counterpart(uint8_t type, bool icmpv6)
{
    static const uint8_t pairs[2][4][2] = {
        { { ICMP_ECHO, ICMP_ECHOREPLY },
          { ICMP_TIMESTAMP, ICMP_TIMESTAMPREPLY },
          { ICMP_INFO_REQUEST, ICMP_INFO_REPLY },
          { ICMP_ADDRESS, ICMP_ADDRESSREPLY } },
        { { ICMP6_ECHO_REQUEST, ICMP6_ECHO_REPLY },
          { MLD_LISTENER_QUERY, MLD_LISTENER_REPORT },
          { ND_ROUTER_SOLICIT, ND_ROUTER_ADVERT },
          { ND_NEIGHBOR_SOLICIT, ND_NEIGHBOR_ADVERT } },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs[0]); i++) {
        const uint8_t *pair = pairs[icmpv6][i];
        if (type == pair[0] || type == pair[1])
            return pair[type == pair[0]];
    }
    return 0;
}

static bool is_icmp_error(uint8_t type)
{
    return type == ICMP_DEST_UNREACH || type == ICMP_SOURCE_QUENCH || type == ICMP_REDIRECT ||
           type == ICMP_TIME_EXCEEDED || type == ICMP_PARAMETERPROB;
}

/* As in Suricata, an ICMP error over IPv4 opens no flow, and one over IPv6 does. */
static FlowKey icmp_key(const Packet *packet)
{
    const PacketHeader *header = &packet->header;
    bool icmpv6 = header->ends.ip_proto == IPPROTO_ICMPV6;
    uint8_t type = header->icmp.type;
    const Endpoints *quoted = packet->quoted;
    if (header->flags & PACKET_QUOTES)
        return (FlowKey){ KEY_QUOTED, { quoted->source_port, quoted->destination_port }, quoted };
    if (!(header->flags & PACKET_HAS_TRANSPORT) || (!icmpv6 && is_icmp_error(type)))
        return (FlowKey){ KEY_NONE };
    return (FlowKey){ KEY_OWN, { type, icmp_counterpart(type, icmpv6) }, &header->ends };
}

/* A security association goes one way, and is named by its SPI (RFC 4303, 2.1). */
static FlowKey esp_key(const Packet *packet)
{
    Cursor header = cursor_over((Bytes){ packet->transport, packet->transport_size });
    uint32_t spi = cursor_be(&header, 4);
    return (FlowKey){ KEY_OWN, { spi >> 16, spi & UINT16_MAX }, &packet->header.ends };
}

static FlowKey bare_key(const Packet *packet)
{
    const PacketHeader *header = &packet->header;
    const Endpoints *ends = &header->ends;
    if (header->flags & (PACKET_INVALID | PACKET_FRAGMENT))
        return (FlowKey){ KEY_NONE };
    if (header->flags & PACKET_HAS_PORTS)
        return (FlowKey){ KEY_OWN, { ends->source_port, ends->destination_port }, ends };
    switch (ends->ip_proto) {
    case IPPROTO_ICMP:
    case IPPROTO_ICMPV6:
        return icmp_key(packet);
    case IPPROTO_ESP:
        return esp_key(packet);
    case IPPROTO_IPIP:
    case IPPROTO_IPV6:
        return (FlowKey){ KEY_OWN, { 0, 0 }, ends };
    default:
        return (FlowKey){ KEY_NONE };
    }
}

void flow_key_fill(FlowKey *key, const Packet *packet, bool with_vlans, const HashSeed *seed)
{
    const PacketHeader *header = &packet->header;
    *key = bare_key(packet);
    if (key->kind == KEY_NONE)
        return;
    uint64_t vlans = 0, depth = header->flags & PACKET_TUNNELLED ? packet->tunnel->depth : 0;
    for (unsigned i = 0; with_vlans && i < header->vlan_count; i++)
        vlans |= (uint64_t)header->vlans[i] << VLAN_BITS * i;
    key->scope = vlans << 24 | depth << 16 | (uint64_t)key->ends->ipv6 << 8 | key->ends->ip_proto;
    key->hash = hash_key(key, seed);
}

uint64_t flow_id_of(const FlowKey *key, Instant time)
{
    /* The first digits of the fraction of pi. */
    static const HashSeed fixed = { { 0x243f6a8885a308d3, 0x13198a2e03707344, 0xa4093822299f31d0,
                                      0x082efa98ec4e6c89 } };
    return mix(hash_key(key, &fixed) ^ (uint64_t)time, fixed.words[0]) & ((UINT64_C(1) << FLOW_ID_BITS) - 1);
}
