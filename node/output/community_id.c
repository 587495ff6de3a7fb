#include "node/output/community_id.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

/* ICMP messages that answer each other. Their types stand in for the ports. */
static const struct {
    uint8_t ip_proto, request, reply;
} icmp_pairs[] = {
    { IPPROTO_ICMP, 8, 0 },       { IPPROTO_ICMP, 10, 9 },      { IPPROTO_ICMP, 13, 14 },
    { IPPROTO_ICMP, 15, 16 },     { IPPROTO_ICMP, 17, 18 },     { IPPROTO_ICMPV6, 128, 129 },
    { IPPROTO_ICMPV6, 130, 131 }, { IPPROTO_ICMPV6, 133, 134 }, { IPPROTO_ICMPV6, 135, 136 },
    { IPPROTO_ICMPV6, 139, 140 }, { IPPROTO_ICMPV6, 144, 145 },
};

typedef struct {
    const Address *address;
    uint16_t port;
} End;

/* Returns false for a message that has no answer, whose ends are never swapped. */
static bool set_icmp_ports(const Flow *flow, End ends[2])
{
    uint8_t type = flow->icmp_type;
    ends[0].port = type;
    ends[1].port = flow->icmp_code;
    for (size_t i = 0; i < G_N_ELEMENTS(icmp_pairs); i++) {
        if (icmp_pairs[i].ip_proto != flow->ends.ip_proto)
            continue;
        if (icmp_pairs[i].request == type || icmp_pairs[i].reply == type) {
            ends[1].port = icmp_pairs[i].request + icmp_pairs[i].reply - type;
            return true;
        }
    }
    return false;
}

static uint8_t *put_be16(uint8_t *at, unsigned value)
{
    *at++ = (uint8_t)(value >> 8);
    *at++ = (uint8_t)value;
    return at;
}

CommunityId community_id(const Flow *flow, uint16_t seed)
{
    uint8_t proto = flow->ends.ip_proto;
    size_t width = flow->ends.ipv6 ? 16 : 4;
    End ends[2] = { { &flow->ends.source, flow->ends.source_port },
                    { &flow->ends.destination, flow->ends.destination_port } };
    bool is_icmp = proto == IPPROTO_ICMP || proto == IPPROTO_ICMPV6;
    bool two_way = !is_icmp || set_icmp_ports(flow, ends);
    int order = memcmp(ends[0].address, ends[1].address, width);
    bool swapped = two_way && (order > 0 || (order == 0 && ends[0].port > ends[1].port));

    uint8_t input[40], *at = put_be16(input, seed);
    at = mempcpy(at, ends[swapped].address, width);
    at = mempcpy(at, ends[!swapped].address, width);
    at = put_be16(at, proto << 8);
    if (is_icmp || proto == IPPROTO_TCP || proto == IPPROTO_UDP || proto == IPPROTO_SCTP)
        at = put_be16(put_be16(at, ends[swapped].port), ends[!swapped].port);

    uint8_t digest[SHA_DIGEST_LENGTH];
    SHA1(input, (size_t)(at - input), digest);
    CommunityId id = { "1:" };
    EVP_EncodeBlock((uint8_t *)id.text + 2, digest, sizeof digest);
    return id;
}
