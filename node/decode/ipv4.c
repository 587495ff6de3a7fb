/* IPv4 and its options (RFC 791). */
#include <glib.h>
#include <netinet/ip.h>

#include "node/decode/checksum.h"
#include "node/decode/layers.h"

enum { OPTION_QUICK_START = 25, OPTION_EXTENDED_SECURITY = 133, OPTION_CIPSO = 134 };

/* Routes and timestamps have a pointer, counted from 1, to their next free entry. */
static bool pointer_is_sound(Bytes option, unsigned first, unsigned entry_size)
{
    unsigned pointer = option.at[2];
    return pointer >= first && (pointer - first) % entry_size == 0 && pointer <= option.length + 1;
}

static bool route_is_sound(Bytes option)
{
    return pointer_is_sound(option, 4, 4);
}

static bool timestamps_are_sound(Bytes option)
{
    unsigned kind = option.at[3] & 0xf;
    return pointer_is_sound(option, 5, kind == IPOPT_TS_TSANDADDR || kind == IPOPT_TS_PRESPEC ? 8 : 4);
}

/* After the domain come tags, each with a type and a length that includes both. */
static bool cipso_is_sound(Bytes option)
{
    Bytes tags = bytes_after(option, 6);
    while (tags.length >= 2 && tags.at[0] != 0 && tags.at[1] >= 4 && tags.at[1] <= tags.length)
        tags = bytes_after(tags, tags.at[1]);
    return tags.length == 0;
}

typedef struct {
    uint8_t type, min_size, max_size;
    uint16_t bit;
    bool (*is_sound)(Bytes option);
} Option;

static const Option known_options[] = {
    { IPOPT_RR, 3, MAX_IPOPTLEN, IP_OPTION_RR, route_is_sound },
    { IPOPT_LSRR, 3, MAX_IPOPTLEN, IP_OPTION_LSRR, route_is_sound },
    { IPOPT_SSRR, 3, MAX_IPOPTLEN, IP_OPTION_SSRR, route_is_sound },
    { IPOPT_TS, 5, MAX_IPOPTLEN, IP_OPTION_TS, timestamps_are_sound },
    { IPOPT_SECURITY, 3, MAX_IPOPTLEN, IP_OPTION_SEC, NULL },
    { OPTION_EXTENDED_SECURITY, 3, MAX_IPOPTLEN, IP_OPTION_ESEC, NULL },
    { IPOPT_SATID, 4, 4, IP_OPTION_SATID, NULL },
    { IPOPT_RA, 4, 4, IP_OPTION_OTHER, NULL },
    { OPTION_QUICK_START, 8, MAX_IPOPTLEN, IP_OPTION_OTHER, NULL },
    { OPTION_CIPSO, 10, MAX_IPOPTLEN, IP_OPTION_OTHER, cipso_is_sound },
};

/* `seen` has a bit for each row of known_options. */
static void take_option(Decoding *d, Bytes option, unsigned *seen)
{
    size_t row = 0;
    while (row < G_N_ELEMENTS(known_options) && known_options[row].type != option.at[0])
        row++;
    const Option *known = known_options + row;

    if (row == G_N_ELEMENTS(known_options)) {
        raise_event(d, EVENT_IPV4_OPT_INVALID);
    } else if (*seen >> row & 1) {
        raise_event(d, EVENT_IPV4_OPT_DUPLICATE);
    } else if (option.length < known->min_size || option.length > known->max_size) {
        raise_event(d, EVENT_IPV4_OPT_INVALID_LEN);
    } else if (known->is_sound && !known->is_sound(option)) {
        raise_event(d, EVENT_IPV4_OPT_MALFORMED);
    } else {
        *seen |= 1u << row;
        d->packet->header.ip_options |= known->bit;
    }
}

/* Returns false if an option's length leads out of the header. */
static bool take_options(Decoding *d, Bytes options)
{
    if (options.length % 8)
        raise_event(d, EVENT_IPV4_OPT_PAD_REQUIRED);

    unsigned seen = 0;
    for (size_t size = 1; options.length > 0; options = bytes_after(options, size)) {
        if (options.at[0] == IPOPT_EOL) {
            d->packet->header.ip_options |= IP_OPTION_EOL;
            break;
        }
        if (options.at[0] == IPOPT_NOP) {
            d->packet->header.ip_options |= IP_OPTION_NOP;
            size = 1;
            continue;
        }
        if (options.length < 2) {
            raise_event(d, EVENT_IPV4_OPT_EOL_REQUIRED);
            break;
        }
        size = options.at[1];
        if (size < 2 || size > options.length)
            return false;
        take_option(d, bytes_head(options, size), &seen);
    }
    return true;
}

static void take_header(Decoding *d, Bytes bytes)
{
    PacketHeader *header = &d->packet->header;
    header->flags |= PACKET_IPV4;
    header->tos = bytes.at[1];
    header->ip_id = be16(bytes.at + 4);
    header->fragment = be16(bytes.at + 6);
    header->ttl = bytes.at[8];
    header->ends.ip_proto = bytes.at[9];
    memcpy(&header->ends.source, bytes.at + 12, 4);
    memcpy(&header->ends.destination, bytes.at + 16, 4);
    d->packet->network = bytes.at;
    d->packet->network_size = bytes.length;

    if (d->verifies && !checksum_of_ipv4_holds(bytes))
        header->flags |= PACKET_BAD_IP_CHECKSUM;
}

static void decode_payload(Decoding *d, Bytes payload)
{
    switch (d->packet->header.ends.ip_proto) {
    case IPPROTO_TCP:
        decode_tcp(d, payload);
        break;
    case IPPROTO_UDP:
        decode_udp(d, payload);
        break;
    case IPPROTO_ICMP:
        decode_icmpv4(d, payload);
        break;
    case IPPROTO_SCTP:
        decode_sctp(d, payload);
        break;
    case IPPROTO_ESP:
        decode_esp(d, payload);
        break;
    case IPPROTO_GRE:
        decode_gre(d, payload);
        break;
    case IPPROTO_IPIP:
        decode_tunnelled(d, TUNNEL_IPV4, decode_ipv4, payload);
        break;
    case IPPROTO_IPV6:
        decode_tunnelled(d, TUNNEL_IPV4, decode_ipv6, payload);
        break;
    case IPPROTO_ICMPV6:
        reject(d, EVENT_IPV4_ICMPV6, COUNT_MALFORMED_IP);
        break;
    default:
        count(d, COUNT_OTHER_IP_PROTOCOL);
    }
}

/* Returns the event for what is wrong with the fixed header, or EVENT_COUNT. */
static Event header_fault(Bytes bytes)
{
    if (bytes.length < IPV4_HEADER_SIZE)
        return EVENT_IPV4_PKT_TOO_SMALL;
    size_t header_size = 4 * (bytes.at[0] & 0xf), size = be16(bytes.at + 2);
    if (bytes.at[0] >> 4 != 4)
        return EVENT_IPV4_WRONG_IP_VERSION;
    if (header_size < IPV4_HEADER_SIZE)
        return EVENT_IPV4_HLEN_TOO_SMALL;
    if (size < header_size)
        return EVENT_IPV4_IPLEN_SMALLER_THAN_HLEN;
    return size > bytes.length ? EVENT_IPV4_TRUNC_PKT : EVENT_COUNT;
}

void decode_ipv4(Decoding *d, Bytes bytes)
{
    Event fault = header_fault(bytes);
    if (fault != EVENT_COUNT) {
        reject(d, fault, COUNT_MALFORMED_IP);
        return;
    }
    Bytes headers = { bytes.at, 4 * (bytes.at[0] & 0xf) };
    Bytes payload = { bytes.at + headers.length, be16(bytes.at + 2) - headers.length };
    if (headers.length > IPV4_HEADER_SIZE && !take_options(d, bytes_after(headers, IPV4_HEADER_SIZE))) {
        reject(d, EVENT_IPV4_OPT_INVALID_LEN, COUNT_MALFORMED_IP);
        return;
    }
    take_header(d, headers);

    const PacketHeader *header = &d->packet->header;
    if (header->fragment & (IPV4_MORE_FRAGMENTS | IPV4_OFFSET_MASK))
        note_fragment(d, &(Fragment){ .headers = headers,
                                      .data = payload,
                                      .id = header->ip_id,
                                      .offset = 8 * (header->fragment & IPV4_OFFSET_MASK),
                                      .more = header->fragment & IPV4_MORE_FRAGMENTS });
    else
        decode_payload(d, payload);
}
