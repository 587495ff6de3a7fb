/* IPv6 and its extension headers (RFC 8200). */
#include <glib.h>
#include <netinet/ip6.h>

#include "node/decode/layers.h"

enum { PROTO_HIP = 139, PROTO_SHIM6 = 140 };
enum { OPTION_HOME_ADDRESS = 0xc9 };
enum { NEXT_HEADER_AT = 6, FRAGMENT_HEADER_SIZE = 8 };

/* A walk along the extension headers. */
typedef struct {
    Bytes rest;
    const uint8_t *next_header; /* the byte that names what `rest` begins with */
    uint8_t hop_by_hop, destination, routing, fragment, authentication; /* how many of each were passed */
} Chain;

/* The least size of the data of a known option, or 0. */
static size_t option_size(uint8_t type)
{
    return type == IP6OPT_ROUTER_ALERT ? 2 : type == IP6OPT_JUMBO ? 4 : type == OPTION_HOME_ADDRESS ? 16 : 0;
}

static void check_options(Decoding *d, Bytes extension, Event unknown, Event only_padding)
{
    bool padding_alone = true;
    for (Cursor cursor = cursor_over(bytes_after(extension, 2)); cursor.left > 0;) {
        uint8_t type = cursor_u8(&cursor);
        if (type == IP6OPT_PAD1)
            continue;
        Bytes data = cursor_counted(&cursor, 1);
        padding_alone &= type == IP6OPT_PADN || cursor.overrun;
        if (cursor.overrun || data.length < option_size(type)) {
            raise_event(d, EVENT_IPV6_EXTHDR_INVALID_OPTLEN);
            break;
        }
        if (type == IP6OPT_PADN && data.length == 0)
            raise_event(d, EVENT_IPV6_ZERO_LEN_PADN);
        if (type != IP6OPT_PADN && option_size(type) == 0)
            raise_event(d, unknown);
    }
    if (padding_alone)
        raise_event(d, only_padding);
}

/* Counts a header, and says whether no more than `allowed` of its kind have come. */
static bool admit(Decoding *d, uint8_t *seen, unsigned allowed, Event duplicate)
{
    if (*seen == allowed) {
        raise_event(d, duplicate);
        return false;
    }
    ++*seen;
    return true;
}

/* Returns false if the packet is a fragment, which ends the walk. */
static bool take_fragment_header(Decoding *d, Chain *chain)
{
    const uint8_t *at = chain->rest.at, *start = d->packet->network;
    Fragment fragment = {
        .headers = { start, at - start },
        .data = bytes_after(chain->rest, FRAGMENT_HEADER_SIZE),
        .id = be32(at + 4),
        .offset = be16(at + 2) & ~7,
        .more = at[3] & 1,
        .next_header_at = chain->next_header - start,
        .next_header = at[0],
    };
    if (at[1] != 0)
        raise_event(d, EVENT_IPV6_FH_NON_ZERO_RESERVED_FIELD);
    if (!admit(d, &chain->fragment, 1, EVENT_IPV6_EXTHDR_DUPL_FH))
        return true;
    if (fragment.offset == 0 && !fragment.more) {
        raise_event(d, EVENT_IPV6_EXTHDR_USELESS_FH);
        return true;
    }
    if (fragment.more && fragment.data.length % 8)
        raise_event(d, EVENT_IPV6_FRAG_INVALID_LENGTH);
    d->packet->header.fragment = fragment.offset / 8 | (fragment.more ? IPV4_MORE_FRAGMENTS : 0);
    note_fragment(d, &fragment);
    return false;
}

static void check_extension(Decoding *d, Chain *chain, Bytes extension)
{
    switch (*chain->next_header) {
    case IPPROTO_HOPOPTS:
        if (admit(d, &chain->hop_by_hop, 1, EVENT_IPV6_EXTHDR_DUPL_HH))
            check_options(d, extension, EVENT_IPV6_HOPOPTS_UNKNOWN_OPT, EVENT_IPV6_HOPOPTS_ONLY_PADDING);
        break;
    case IPPROTO_DSTOPTS:
        if (admit(d, &chain->destination, 2, EVENT_IPV6_EXTHDR_DUPL_DH))
            check_options(d, extension, EVENT_IPV6_DSTOPTS_UNKNOWN_OPT, EVENT_IPV6_DSTOPTS_ONLY_PADDING);
        break;
    case IPPROTO_ROUTING:
        if (admit(d, &chain->routing, 1, EVENT_IPV6_EXTHDR_DUPL_RH) && extension.at[2] == 0)
            raise_event(d, EVENT_IPV6_RH_TYPE_0);
        break;
    case IPPROTO_AH:
        if (be16(extension.at + 2) != 0)
            raise_event(d, EVENT_IPV6_EXTHDR_AH_RES_NOT_NULL);
        admit(d, &chain->authentication, 1, EVENT_IPV6_EXTHDR_DUPL_AH);
        break;
    default:
        break;
    }
}

/* The size of the extension header that comes next, which may be more than is left; 0 if none does. */
static size_t extension_size(const Chain *chain)
{
    size_t length = chain->rest.length >= 2 ? chain->rest.at[1] : 0;
    switch (*chain->next_header) {
    case IPPROTO_HOPOPTS:
    case IPPROTO_DSTOPTS:
    case IPPROTO_ROUTING:
    case IPPROTO_MH:
    case PROTO_HIP:
    case PROTO_SHIM6:
        return 8 * (length + 1);
    case IPPROTO_AH:
        return 4 * (length + 2);
    case IPPROTO_FRAGMENT:
        return FRAGMENT_HEADER_SIZE;
    default:
        return 0;
    }
}

/* Returns whether there is a payload to decode. */
static bool walk_extensions(Decoding *d, Chain *chain)
{
    for (;;) {
        d->packet->header.ends.ip_proto = *chain->next_header;
        d->packet->network_size = MIN(chain->rest.at - d->packet->network, UINT16_MAX);
        size_t size = extension_size(chain);
        if (size == 0)
            return true;
        if (size > chain->rest.length) {
            reject(d, EVENT_IPV6_TRUNC_EXTHDR, COUNT_MALFORMED_IP);
            return false;
        }
        if (*chain->next_header == IPPROTO_FRAGMENT && !take_fragment_header(d, chain))
            return false;
        check_extension(d, chain, bytes_head(chain->rest, size));
        chain->next_header = chain->rest.at;
        chain->rest = bytes_after(chain->rest, size);
    }
}

static void decode_inner_ipv4(Decoding *d, Bytes bytes)
{
    if (bytes.length < IPV4_HEADER_SIZE)
        reject(d, EVENT_IPV6_IPV4_IN_IPV6_TOO_SMALL, COUNT_MALFORMED_TUNNEL);
    else if (bytes.at[0] >> 4 != 4)
        reject(d, EVENT_IPV6_IPV4_IN_IPV6_WRONG_VERSION, COUNT_MALFORMED_TUNNEL);
    else
        decode_tunnelled(d, TUNNEL_IPV6, decode_ipv4, bytes);
}

static void decode_inner_ipv6(Decoding *d, Bytes bytes)
{
    if (bytes.length < IPV6_HEADER_SIZE)
        reject(d, EVENT_IPV6_IPV6_IN_IPV6_TOO_SMALL, COUNT_MALFORMED_TUNNEL);
    else if (bytes.at[0] >> 4 != 6)
        reject(d, EVENT_IPV6_IPV6_IN_IPV6_WRONG_VERSION, COUNT_MALFORMED_TUNNEL);
    else
        decode_tunnelled(d, TUNNEL_IPV6, decode_ipv6, bytes);
}

static void decode_nothing(Decoding *d, Bytes bytes)
{
    if (bytes.length > 0)
        reject(d, EVENT_IPV6_DATA_AFTER_NONE_HEADER, COUNT_MALFORMED_IP);
}

static void decode_payload(Decoding *d, Bytes payload)
{
    static LayerDecoder *const layers[UINT8_MAX + 1] = {
        [IPPROTO_TCP] = decode_tcp,         [IPPROTO_UDP] = decode_udp,
        [IPPROTO_ICMPV6] = decode_icmpv6,   [IPPROTO_SCTP] = decode_sctp,
        [IPPROTO_ESP] = decode_esp,         [IPPROTO_GRE] = decode_gre,
        [IPPROTO_IPIP] = decode_inner_ipv4, [IPPROTO_IPV6] = decode_inner_ipv6,
        [IPPROTO_NONE] = decode_nothing,
    };
    uint8_t ip_proto = d->packet->header.ends.ip_proto;
    if (layers[ip_proto]) {
        layers[ip_proto](d, payload);
    } else if (ip_proto == IPPROTO_ICMP) {
        reject(d, EVENT_IPV6_ICMPV4, COUNT_MALFORMED_IP);
    } else {
        raise_event(d, EVENT_IPV6_UNKNOWN_NEXT_HEADER);
        count(d, COUNT_OTHER_IP_PROTOCOL);
    }
}

/* Returns the event for what is wrong with the fixed header, or EVENT_COUNT. */
static Event header_fault(Bytes bytes)
{
    if (bytes.length < IPV6_HEADER_SIZE)
        return EVENT_IPV6_PKT_TOO_SMALL;
    if (bytes.at[0] >> 4 != 6)
        return EVENT_IPV6_WRONG_IP_VERSION;
    return be16(bytes.at + 4) > bytes.length - IPV6_HEADER_SIZE ? EVENT_IPV6_TRUNC_PKT : EVENT_COUNT;
}

void decode_ipv6(Decoding *d, Bytes bytes)
{
    Event fault = header_fault(bytes);
    if (fault != EVENT_COUNT) {
        reject(d, fault, COUNT_MALFORMED_IP);
        return;
    }
    PacketHeader *header = &d->packet->header;
    header->flags |= PACKET_IPV6;
    header->tos = be16(bytes.at) >> 4;
    header->ttl = bytes.at[7];
    header->ends.ipv6 = true;
    memcpy(&header->ends.source, bytes.at + 8, sizeof(Address));
    memcpy(&header->ends.destination, bytes.at + 24, sizeof(Address));
    d->packet->network = bytes.at;

    Chain chain = {
        .rest = { bytes.at + IPV6_HEADER_SIZE, be16(bytes.at + 4) },
        .next_header = bytes.at + NEXT_HEADER_AT,
    };
    if (walk_extensions(d, &chain))
        decode_payload(d, chain.rest);
}
