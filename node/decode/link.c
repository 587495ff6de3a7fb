/* Link layers, and the tags and labels between them and IP. */
#include <glib.h>

#include "node/decode/layers.h"

enum { MAX_LINK_HEADERS = 16 };

enum {
    ETHERTYPE_MPLS = 0x8847,
    ETHERTYPE_MPLS_MULTICAST = 0x8848,
    ETHERTYPE_PPPOE_DISCOVERY = 0x8863,
    ETHERTYPE_PPPOE_SESSION = 0x8864,
    ETHERTYPE_SERVICE_VLAN = 0x88a8,
    ETHERTYPE_BACKBONE_BRIDGE = 0x88e7,
    ETHERTYPE_FABRIC_PATH = 0x8903,
    ETHERTYPE_VNTAG = 0x8926,
    ETHERTYPE_SERVICE_CHAIN = 0x894f,
    ETHERTYPE_QINQ = 0x9100,
};

static LayerDecoder *ethertype_layer(uint16_t type);

static void descend(Decoding *d, LayerDecoder *layer, Bytes bytes)
{
    if (++d->layers > MAX_LINK_HEADERS)
        reject(d, EVENT_TOO_MANY_LAYERS, COUNT_TOO_MANY_LAYERS);
    else
        layer(d, bytes);
}

static void decode_ethertype(Decoding *d, uint16_t type, Bytes bytes)
{
    LayerDecoder *layer = ethertype_layer(type);
    if (layer) {
        descend(d, layer, bytes);
    } else {
        raise_event(d, EVENT_ETHERNET_UNKNOWN_ETHERTYPE);
        count(d, COUNT_NOT_IP);
    }
}

/* Most link headers have a fixed size, and an EtherType at a fixed place. */
static void decode_fixed(Decoding *d, Bytes bytes, size_t size, size_t type_at, Event too_small)
{
    if (bytes.length < size)
        reject(d, too_small, COUNT_MALFORMED_LINK);
    else
        decode_ethertype(d, be16(bytes.at + type_at), bytes_after(bytes, size));
}

void decode_ethernet(Decoding *d, Bytes bytes)
{
    decode_fixed(d, bytes, ETH_HLEN, 12, EVENT_ETHERNET_PKT_TOO_SMALL);
}

static void decode_linux_sll(Decoding *d, Bytes bytes)
{
    decode_fixed(d, bytes, 16, 14, EVENT_SLL_PKT_TOO_SMALL);
}

static void decode_linux_sll2(Decoding *d, Bytes bytes)
{
    decode_fixed(d, bytes, 20, 0, EVENT_SLL2_PKT_TOO_SMALL);
}

static void decode_cisco_hdlc(Decoding *d, Bytes bytes)
{
    decode_fixed(d, bytes, 4, 2, EVENT_CHDLC_PKT_TOO_SMALL);
}

/* IEEE 802.1ah: a service tag, then the customer's Ethernet header. */
static void decode_backbone_bridge(Decoding *d, Bytes bytes)
{
    decode_fixed(d, bytes, 4 + ETH_HLEN, 16, EVENT_IEEE8021AH_HEADER_TOO_SMALL);
}

static void decode_fabric_path(Decoding *d, Bytes bytes)
{
    decode_fixed(d, bytes, 2 + ETH_HLEN, 14, EVENT_DCE_PKT_TOO_SMALL);
}

static void decode_vntag(Decoding *d, Bytes bytes)
{
    if (bytes.length >= 6 && !ethertype_layer(be16(bytes.at + 4)))
        raise_event(d, EVENT_VNTAG_UNKNOWN_TYPE);
    decode_fixed(d, bytes, 6, 4, EVENT_VNTAG_HEADER_TOO_SMALL);
}

void decode_vlan(Decoding *d, Bytes bytes)
{
    PacketHeader *header = &d->packet->header;
    if (bytes.length < 4) {
        reject(d, EVENT_VLAN_HEADER_TOO_SMALL, COUNT_MALFORMED_LINK);
        return;
    }
    if (header->vlan_count == MAX_VLANS) {
        reject(d, EVENT_VLAN_TOO_MANY_LAYERS, COUNT_TOO_MANY_LAYERS);
        return;
    }
    header->vlans[header->vlan_count++] = be16(bytes.at) & 0xfff;
    uint16_t type = be16(bytes.at + 2);
    if (!ethertype_layer(type))
        raise_event(d, EVENT_VLAN_UNKNOWN_TYPE);
    decode_ethertype(d, type, bytes_after(bytes, 4));
}

/* MPLS does not name its payload, so the first four bits decide (RFC 4385, section 2). */
static void decode_mpls_payload(Decoding *d, Bytes bytes)
{
    if (bytes.length == 0)
        reject(d, EVENT_MPLS_PKT_TOO_SMALL, COUNT_MALFORMED_LINK);
    else if (bytes.at[0] >> 4 == 4)
        decode_ipv4(d, bytes);
    else if (bytes.at[0] >> 4 == 6)
        decode_ipv6(d, bytes);
    else if (bytes.at[0] >> 4 == 0)
        decode_ethernet(d, bytes_after(bytes, 4));
    else
        reject(d, EVENT_MPLS_UNKNOWN_PAYLOAD_TYPE, COUNT_NOT_IP);
}

/* RFC 3032, section 2.1. */
static void decode_mpls(Decoding *d, Bytes bytes)
{
    enum { BOTTOM_OF_STACK = 0x100 };
    enum { IPV4_NULL, ROUTER_ALERT, IPV6_NULL, IMPLICIT_NULL, LAST_RESERVED = 15 };

    Cursor cursor = cursor_over(bytes);
    uint32_t entry;
    do
        entry = cursor_be(&cursor, 4);
    while (!cursor.overrun && !(entry & BOTTOM_OF_STACK));

    uint32_t label = entry >> 12;
    if (cursor.overrun)
        reject(d, EVENT_MPLS_HEADER_TOO_SMALL, COUNT_MALFORMED_LINK);
    else if (label == IPV4_NULL)
        decode_ipv4(d, cursor_rest(&cursor));
    else if (label == IPV6_NULL)
        decode_ipv6(d, cursor_rest(&cursor));
    else if (label == ROUTER_ALERT)
        reject(d, EVENT_MPLS_BAD_LABEL_ROUTER_ALERT, COUNT_MALFORMED_LINK);
    else if (label == IMPLICIT_NULL)
        reject(d, EVENT_MPLS_BAD_LABEL_IMPLICIT_NULL, COUNT_MALFORMED_LINK);
    else if (label < LAST_RESERVED)
        reject(d, EVENT_MPLS_BAD_LABEL_RESERVED, COUNT_MALFORMED_LINK);
    else
        decode_mpls_payload(d, cursor_rest(&cursor));
}

/* The Network Service Header (RFC 8300, section 2). */
static void decode_service_header(Decoding *d, Bytes bytes)
{
    enum { BASE_SIZE = 8, FIXED_CONTEXT = 1, FIXED_SIZE = 24, VARIABLE_CONTEXT = 2, EXPERIMENT = 0xf };
    static LayerDecoder *const payloads[] = {
        [1] = decode_ipv4, decode_ipv6, decode_ethernet, NULL, decode_mpls
    };

    Cursor cursor = cursor_over(bytes);
    uint16_t first = cursor_be(&cursor, 2);
    uint8_t type = cursor_u8(&cursor) & 0xf, next = cursor_u8(&cursor);
    size_t size = 4 * (first & 0x3f);

    if (bytes.length < BASE_SIZE)
        reject(d, EVENT_NSH_HEADER_TOO_SMALL, COUNT_MALFORMED_LINK);
    else if (first >> 14 != 0)
        reject(d, EVENT_NSH_UNSUPPORTED_VERSION, COUNT_MALFORMED_LINK);
    else if (type != FIXED_CONTEXT && type != VARIABLE_CONTEXT)
        reject(d, type == 0 || type == EXPERIMENT ? EVENT_NSH_RESERVED_TYPE : EVENT_NSH_UNSUPPORTED_TYPE,
               COUNT_MALFORMED_LINK);
    else if (size < BASE_SIZE || size > bytes.length || (type == FIXED_CONTEXT && size != FIXED_SIZE))
        reject(d, EVENT_NSH_BAD_HEADER_LENGTH, COUNT_MALFORMED_LINK);
    else if (next >= G_N_ELEMENTS(payloads) || !payloads[next])
        reject(d, EVENT_NSH_UNKNOWN_PAYLOAD, COUNT_NOT_IP);
    else
        descend(d, payloads[next], bytes_after(bytes, size));
}

static void decode_arp(Decoding *d, G_GNUC_UNUSED Bytes bytes)
{
    count(d, COUNT_NOT_IP);
}

static LayerDecoder *ethertype_layer(uint16_t type)
{
    static const struct {
        uint16_t type;
        LayerDecoder *layer;
    } rows[] = {
        { ETHERTYPE_IP, decode_ipv4 },
        { ETHERTYPE_IPV6, decode_ipv6 },
        { ETHERTYPE_VLAN, decode_vlan },
        { ETHERTYPE_SERVICE_VLAN, decode_vlan },
        { ETHERTYPE_QINQ, decode_vlan },
        { ETHERTYPE_ARP, decode_arp },
        { ETHERTYPE_MPLS, decode_mpls },
        { ETHERTYPE_MPLS_MULTICAST, decode_mpls },
        { ETHERTYPE_PPPOE_SESSION, decode_pppoe_session },
        { ETHERTYPE_PPPOE_DISCOVERY, decode_pppoe_discovery },
        { ETHERTYPE_BACKBONE_BRIDGE, decode_backbone_bridge },
        { ETHERTYPE_FABRIC_PATH, decode_fabric_path },
        { ETHERTYPE_VNTAG, decode_vntag },
        { ETHERTYPE_SERVICE_CHAIN, decode_service_header },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (rows[i].type == type)
            return rows[i].layer;
    return NULL;
}

static void decode_raw_ip(Decoding *d, Bytes bytes)
{
    if (bytes.length < IPV4_HEADER_SIZE || bytes.at[0] >> 4 == 4)
        decode_ipv4(d, bytes);
    else if (bytes.at[0] >> 4 == 6)
        decode_ipv6(d, bytes);
    else
        reject(d, EVENT_IPRAW_INVALID_IP_VERSION, COUNT_MALFORMED_IP);
}

/* The address family, by the numbers and in the byte order of whichever system made the capture. */
static void decode_loopback(Decoding *d, Bytes bytes)
{
    if (bytes.length < 4) {
        reject(d, EVENT_LTNULL_PKT_TOO_SMALL, COUNT_MALFORMED_LINK);
        return;
    }
    uint32_t family = be32(bytes.at);
    switch (MIN(family, GUINT32_SWAP_LE_BE(family))) {
    case 2:
        decode_ipv4(d, bytes_after(bytes, 4));
        break;
    case 10: /* Linux */
    case 23: /* Windows */
    case 24: /* NetBSD and OpenBSD */
    case 26: /* Solaris */
    case 28: /* FreeBSD */
    case 30: /* macOS */
        decode_ipv6(d, bytes_after(bytes, 4));
        break;
    default:
        reject(d, EVENT_LTNULL_UNSUPPORTED_TYPE, COUNT_NOT_IP);
    }
}

LayerDecoder *link_layer(uint32_t link_type)
{
    static LayerDecoder *const layers[LINK_TYPE_LIMIT] = {
        [LINK_NULL] = decode_loopback,
        [LINK_ETHERNET] = decode_ethernet,
        [LINK_PPP] = decode_ppp,
        [LINK_RAW_LINUX] = decode_raw_ip,
        [LINK_RAW_OPENBSD] = decode_raw_ip,
        [LINK_PPP_HDLC] = decode_ppp,
        [LINK_RAW] = decode_raw_ip,
        [LINK_CISCO_HDLC] = decode_cisco_hdlc,
        [LINK_LOOP] = decode_loopback,
        [LINK_LINUX_SLL] = decode_linux_sll,
        [LINK_IPV4] = decode_raw_ip,
        [LINK_IPV6] = decode_raw_ip,
        [LINK_LINUX_SLL2] = decode_linux_sll2,
    };
    return link_type < LINK_TYPE_LIMIT ? layers[link_type] : NULL;
}
