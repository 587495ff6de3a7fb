/* ICMP (RFC 792) and ICMPv6 (RFC 4443). */
#include <glib.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "node/decode/layers.h"

enum { SHORT_HEADER_SIZE = 4, HEADER_SIZE = 8, LONG_HEADER_SIZE = 12, QUOTED_TRANSPORT_SIZE = 8 };

enum {
    HAS_ID = 1 << 0,
    IS_ERROR = 1 << 1,
    LINK_LOCAL = 1 << 2, /* must have a hop limit of 1 */
};

/* All zeros is a type that nobody knows. */
typedef struct {
    uint16_t codes; /* how many are defined */
    uint8_t traits;
} MessageType;

enum { ANY_CODE = 256 };

static const MessageType icmpv4_types[UINT8_MAX + 1] = {
    [ICMP_ECHOREPLY] = { 1, HAS_ID },
    [ICMP_DEST_UNREACH] = { 16, IS_ERROR },
    [ICMP_SOURCE_QUENCH] = { 1, IS_ERROR },
    [ICMP_REDIRECT] = { 4, IS_ERROR },
    [ICMP_ECHO] = { 1, HAS_ID },
    [ICMP_ROUTERADVERT] = { ANY_CODE },
    [ICMP_TIME_EXCEEDED] = { 2, IS_ERROR },
    [ICMP_PARAMETERPROB] = { 1, IS_ERROR },
    [ICMP_TIMESTAMP] = { 1, HAS_ID },
    [ICMP_TIMESTAMPREPLY] = { 1, HAS_ID },
    [ICMP_INFO_REQUEST] = { 1, HAS_ID },
    [ICMP_INFO_REPLY] = { 1, HAS_ID },
    [ICMP_ADDRESS] = { 1, HAS_ID },
    [ICMP_ADDRESSREPLY] = { 1, HAS_ID },
};

static const MessageType icmpv6_types[UINT8_MAX + 1] = {
    [ICMP6_DST_UNREACH] = { 7, IS_ERROR },
    [ICMP6_PACKET_TOO_BIG] = { 1, IS_ERROR },
    [ICMP6_TIME_EXCEEDED] = { 2, IS_ERROR },
    [ICMP6_PARAM_PROB] = { 3, IS_ERROR },
    [128 ... 129] = { 1, HAS_ID },     /* echo */
    [130 ... 132] = { 1, LINK_LOCAL }, /* multicast listeners */
    [133 ... 137] = { 1 },             /* neighbour discovery */
    [138] = { ANY_CODE },              /* router renumbering */
    [139 ... 140] = { 3 },             /* node information */
    [141 ... 149] = { 1 },             /* inverse discovery, MLDv2, mobility, certification paths */
    [150 ... 153] = { ANY_CODE },      /* experimental mobility, multicast routers */
    [154] = { 1 },                     /* fast handover */
    [155] = { 4 },                     /* RPL */
    [156 ... 159] = { 1 },             /* locators, duplicate addresses, MPL */
};

static void take_fields(Decoding *d, Bytes message, MessageType type)
{
    PacketHeader *header = &d->packet->header;
    header->icmp.type = message.at[0];
    header->icmp.code = message.at[1];
    if (type.traits & HAS_ID) {
        header->flags |= PACKET_HAS_ICMP_ID;
        header->icmp.id = be16(message.at + 4);
        header->icmp.sequence = be16(message.at + 6);
    }
    verify_checksum(d, message);
}

/* Ties the error to the TCP or UDP packet that it quotes. */
static void take_quoted_ends(Decoding *d, Bytes quote)
{
    Bytes transport = bytes_after(quote, MAX(4 * (quote.at[0] & 0xf), IPV4_HEADER_SIZE));
    uint8_t ip_proto = quote.at[9];
    if (transport.length < QUOTED_TRANSPORT_SIZE || (ip_proto != IPPROTO_TCP && ip_proto != IPPROTO_UDP))
        return;
    Endpoints *quoted = arena_alloc(&d->decoder->arena, sizeof *quoted);
    *quoted = (Endpoints){
        .source_port = be16(transport.at),
        .destination_port = be16(transport.at + 2),
        .ip_proto = ip_proto,
    };
    memcpy(&quoted->source, quote.at + 12, 4);
    memcpy(&quoted->destination, quote.at + 16, 4);
    d->packet->quoted = quoted;
    d->packet->header.flags |= PACKET_QUOTES;
}

static void take_ipv4_quote(Decoding *d, Bytes quote)
{
    const PacketHeader *header = &d->packet->header;
    if (quote.length == 0)
        return;
    if (quote.length < IPV4_HEADER_SIZE)
        raise_event(d, EVENT_ICMPV4_IPV4_TRUNC_PKT);
    else if (quote.at[0] >> 4 != 4)
        raise_event(d, EVENT_ICMPV4_IPV4_UNKNOWN_VER);
    else if (memcmp(quote.at + 12, &header->ends.destination, 4) != 0)
        raise_event(d, EVENT_ICMPV4_IPV4_EMB_ADDR_MISMATCH);
    else if (header->icmp.type == ICMP_DEST_UNREACH)
        take_quoted_ends(d, quote);
}

/* Timestamps and a router's addresses count as header. */
static size_t icmpv4_header_size(Bytes message)
{
    if (message.at[0] == ICMP_TIMESTAMP || message.at[0] == ICMP_TIMESTAMPREPLY)
        return HEADER_SIZE + 12;
    return HEADER_SIZE + (message.at[0] == ICMP_ROUTERADVERT ? 4 * message.at[4] * message.at[5] : 0);
}

void decode_icmpv4(Decoding *d, Bytes bytes)
{
    if (bytes.length < HEADER_SIZE) {
        reject(d, EVENT_ICMPV4_PKT_TOO_SMALL, COUNT_MALFORMED_TRANSPORT);
        return;
    }
    MessageType type = icmpv4_types[bytes.at[0]];
    take_fields(d, bytes, type);
    if (bytes.at[1] >= type.codes)
        raise_event(d, type.codes ? EVENT_ICMPV4_UNKNOWN_CODE : EVENT_ICMPV4_UNKNOWN_TYPE);
    else if (type.traits & IS_ERROR)
        take_ipv4_quote(d, bytes_after(bytes, HEADER_SIZE));

    size_t header_size = icmpv4_header_size(bytes);
    if (header_size > bytes.length)
        raise_event(d, EVENT_ICMPV4_IPV4_TRUNC_PKT);
    set_transport(d, bytes, header_size > bytes.length ? HEADER_SIZE : header_size);
}

static Event strange_icmpv6_type(uint8_t type)
{
    if (type == 100 || type == 101 || type == 200 || type == 201)
        return EVENT_ICMPV6_EXPERIMENTATION_TYPE;
    bool reserved = type == 0 || type == 127 || type == 255;
    return reserved ? EVENT_ICMPV6_UNKNOWN_TYPE : EVENT_ICMPV6_UNASSIGNED_TYPE;
}

static void check_ipv6_quote(Decoding *d, Bytes quote)
{
    if (quote.length < IPV6_HEADER_SIZE)
        raise_event(d, EVENT_ICMPV6_IPV6_TRUNC_PKT);
    else if (quote.at[0] >> 4 != 6)
        raise_event(d, EVENT_ICMPV6_IPV6_UNKNOWN_VERSION);
}

void decode_icmpv6(Decoding *d, Bytes bytes)
{
    if (bytes.length < HEADER_SIZE) {
        reject(d, EVENT_ICMPV6_PKT_TOO_SMALL, COUNT_MALFORMED_TRANSPORT);
        return;
    }
    PacketHeader *header = &d->packet->header;
    MessageType type = icmpv6_types[bytes.at[0]];
    take_fields(d, bytes, type);
    bool known = header->icmp.code < type.codes;
    if (!known)
        raise_event(d, type.codes ? EVENT_ICMPV6_UNKNOWN_CODE : strange_icmpv6_type(header->icmp.type));
    else if (type.traits & IS_ERROR)
        check_ipv6_quote(d, bytes_after(bytes, HEADER_SIZE));

    if (type.traits & LINK_LOCAL && header->ttl != 1)
        raise_event(d, EVENT_ICMPV6_MLD_MESSAGE_WITH_INVALID_HL);
    if (header->icmp.type == ICMP6_PACKET_TOO_BIG)
        header->icmp.mtu = be32(bytes.at + 4);

    /*
     * For all but echoes and errors, Suricata's payload starts after the checksum, and is as long as if the
     * header had 12 bytes. Rules count from there.
     */
    bool is_plain = known && type.traits & (HAS_ID | IS_ERROR);
    set_transport(d, bytes, is_plain ? HEADER_SIZE : MIN(LONG_HEADER_SIZE, bytes.length));
    if (!is_plain)
        d->packet->payload = bytes.at + SHORT_HEADER_SIZE;
}
