/* GRE with ERSPAN, and the tunnels over UDP: VXLAN, Geneve and Teredo. */
#include <glib.h>

#include "node/decode/layers.h"

/* The EtherTypes that only tunnels use. */
enum { CARRIES_ERSPAN_3 = 0x22eb, CARRIES_ETHERNET = 0x6558, CARRIES_PPP = 0x880b, CARRIES_ERSPAN = 0x88be };

enum {
    GRE_CHECKSUM = 0x8000,
    GRE_ROUTING = 0x4000,
    GRE_KEY = 0x2000,
    GRE_SEQUENCE = 0x1000,
    GRE_STRICT_ROUTE = 0x0800,
    GRE_RECURSION = 0x0700,
    GRE_ACKNOWLEDGEMENT = 0x0080,
    GRE_RESERVED = 0x0078,
    GRE_VERSION = 0x0007,
};

/* The header of type II, or of type III with its optional extension (draft-foschiano-erspan). */
static void decode_erspan(Decoding *d, Bytes bytes)
{
    enum { TYPE_2 = 1, TYPE_3 = 2 };

    Cursor cursor = cursor_over(bytes);
    uint16_t first = cursor_be(&cursor, 2);
    uint16_t version = first >> 12, vlan = first & 0xfff;
    cursor_take(&cursor, 6);
    if (version == TYPE_3 && cursor_be(&cursor, 4) & 1)
        cursor_take(&cursor, 8);

    if (cursor.overrun) {
        reject(d, EVENT_ERSPAN_HEADER_TOO_SMALL, COUNT_MALFORMED_TUNNEL);
    } else if (version != TYPE_2 && version != TYPE_3) {
        reject(d, EVENT_ERSPAN_UNSUPPORTED_VERSION, COUNT_MALFORMED_TUNNEL);
    } else {
        PacketHeader *header = &d->packet->header;
        if (vlan != 0)
            header->vlans[header->vlan_count++] = vlan;
        decode_ethernet(d, cursor_rest(&cursor));
    }
}

/* Returns the event for a bit that the version forbids, or EVENT_COUNT. */
static Event gre_fault(uint16_t flags, uint16_t type)
{
    static const struct {
        uint16_t version, mask;
        Event event;
    } rules[] = {
        { 0, GRE_RECURSION, EVENT_GRE_VERSION0_RECUR },  { 0, GRE_RESERVED, EVENT_GRE_VERSION0_FLAGS },
        { 1, GRE_CHECKSUM, EVENT_GRE_VERSION1_CHKSUM },  { 1, GRE_ROUTING, EVENT_GRE_VERSION1_ROUTE },
        { 1, GRE_STRICT_ROUTE, EVENT_GRE_VERSION1_SSR }, { 1, GRE_RECURSION, EVENT_GRE_VERSION1_RECUR },
        { 1, GRE_RESERVED, EVENT_GRE_VERSION1_FLAGS },
    };
    unsigned version = flags & GRE_VERSION;
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (rules[i].version == version && (flags & rules[i].mask))
            return rules[i].event;
    if (version == 1 && type != CARRIES_PPP)
        return EVENT_GRE_VERSION1_WRONG_PROTOCOL;
    if (version == 1 && !(flags & GRE_KEY))
        return EVENT_GRE_VERSION1_NO_KEY;
    return version > 1 ? EVENT_GRE_WRONG_VERSION : EVENT_COUNT;
}

static LayerDecoder *gre_layer(uint16_t flags, uint16_t type)
{
    switch (type) {
    case ETHERTYPE_IP:
        return decode_ipv4;
    case ETHERTYPE_IPV6:
        return decode_ipv6;
    case ETHERTYPE_VLAN:
        return decode_vlan;
    case CARRIES_ETHERNET:
        return decode_ethernet;
    case CARRIES_PPP:
        return decode_ppp;
    case CARRIES_ERSPAN: /* type I has neither a sequence number nor a header of its own */
        return flags & GRE_SEQUENCE ? decode_erspan : decode_ethernet;
    case CARRIES_ERSPAN_3:
        return decode_erspan;
    default:
        return NULL;
    }
}

/* Source route entries, of which the last is empty. */
static void skip_gre_route(Cursor *cursor)
{
    uint16_t family;
    Bytes route;
    do {
        family = cursor_be(cursor, 2);
        cursor_take(cursor, 1);
        route = cursor_counted(cursor, 1);
    } while (!cursor->overrun && (family != 0 || route.length > 0));
}

/* Version 0 is RFC 1701's, and version 1 is PPTP's (RFC 2637, section 4.1). */
void decode_gre(Decoding *d, Bytes bytes)
{
    Cursor cursor = cursor_over(bytes);
    uint16_t flags = cursor_be(&cursor, 2), type = cursor_be(&cursor, 2);
    Event fault = cursor.overrun ? EVENT_GRE_PKT_TOO_SMALL : gre_fault(flags, type);
    if (fault != EVENT_COUNT) {
        reject(d, fault, COUNT_MALFORMED_TUNNEL);
        return;
    }

    bool is_pptp = flags & GRE_VERSION;
    size_t words = !!(flags & (GRE_CHECKSUM | GRE_ROUTING)) + !!(flags & GRE_KEY) + !!(flags & GRE_SEQUENCE) +
                   (is_pptp && flags & GRE_ACKNOWLEDGEMENT);
    cursor_take(&cursor, 4 * words);
    fault = is_pptp ? EVENT_GRE_VERSION1_HDR_TOO_BIG : EVENT_GRE_VERSION0_HDR_TOO_BIG;
    if (flags & GRE_ROUTING && !cursor.overrun) {
        skip_gre_route(&cursor);
        fault = EVENT_GRE_VERSION0_MALFORMED_SRE_HDR;
    }

    LayerDecoder *layer = gre_layer(flags, type);
    if (cursor.overrun)
        reject(d, fault, COUNT_MALFORMED_TUNNEL);
    else if (!layer)
        count(d, COUNT_NOT_IP);
    else if (!is_pptp || be16(bytes.at + 4) > 0) /* with no payload length, PPTP only acknowledges */
        decode_tunnelled(d, TUNNEL_GRE, layer, cursor_rest(&cursor));
}

/* A port is no proof of a tunnel, so a frame is decoded only if it plausibly holds IP. */
static void decode_carried_frame(Decoding *d, TunnelKind kind, Bytes frame, Event unknown)
{
    if (frame.length < ETH_HLEN)
        return;
    uint16_t type = be16(frame.at + 12);
    if (type == ETHERTYPE_IP || type == ETHERTYPE_IPV6 || type == ETHERTYPE_VLAN || type == ETH_P_8021AD ||
        type == ETH_P_QINQ1)
        decode_tunnelled(d, kind, decode_ethernet, frame);
    else if (type != ETHERTYPE_ARP)
        raise_event(d, unknown);
}

/* RFC 7348, section 5. */
static void decode_vxlan(Decoding *d, Bytes bytes)
{
    enum { HEADER_SIZE = 8, HAS_NETWORK_ID = 0x08 };
    if (bytes.length >= HEADER_SIZE && bytes.at[0] & HAS_NETWORK_ID)
        decode_carried_frame(d, TUNNEL_VXLAN, bytes_after(bytes, HEADER_SIZE),
                             EVENT_VXLAN_UNKNOWN_PAYLOAD_TYPE);
}

/* RFC 8926, section 3. */
static void decode_geneve(Decoding *d, Bytes bytes)
{
    Cursor cursor = cursor_over(bytes);
    uint8_t first = cursor_be(&cursor, 2) >> 8;
    uint16_t type = cursor_be(&cursor, 2);
    cursor_take(&cursor, 4 + 4 * (first & 0x3f));
    Bytes inner = cursor_rest(&cursor);

    if (cursor.overrun || first >> 6 != 0)
        return;
    if (type == CARRIES_ETHERNET)
        decode_carried_frame(d, TUNNEL_GENEVE, inner, EVENT_GENEVE_UNKNOWN_PAYLOAD_TYPE);
    else if (type == ETHERTYPE_IP || type == ETHERTYPE_IPV6)
        decode_tunnelled(d, TUNNEL_GENEVE, type == ETHERTYPE_IP ? decode_ipv4 : decode_ipv6, inner);
    else if (type != ETHERTYPE_ARP)
        raise_event(d, EVENT_GENEVE_UNKNOWN_PAYLOAD_TYPE);
}

/* RFC 4380, section 5.1.1. There is no header to tell it by, only an IPv6 packet that fits exactly. */
static void decode_teredo(Decoding *d, Bytes bytes)
{
    enum { ORIGIN_INDICATION_SIZE = 8 };
    if (bytes_start_with(bytes, BYTES("\0\0")))
        bytes = bytes_after(bytes, ORIGIN_INDICATION_SIZE);
    if (bytes.length >= IPV6_HEADER_SIZE && bytes.at[0] >> 4 == 6 && be32(bytes.at + 4) != 0 &&
        be16(bytes.at + 4) == bytes.length - IPV6_HEADER_SIZE)
        decode_tunnelled(d, TUNNEL_TEREDO, decode_ipv6, bytes);
}

static bool listens_on(const TunnelSettings *tunnel, uint16_t port)
{
    for (unsigned i = 0; tunnel->enabled && i < MAX_TUNNEL_PORTS && tunnel->ports[i] != 0; i++)
        if (tunnel->ports[i] == port)
            return true;
    return tunnel->enabled && tunnel->any_port;
}

void decode_udp_tunnel(Decoding *d)
{
    const DecodeSettings *settings = d->decoder->settings;
    const Endpoints *ends = &d->packet->header.ends;
    if (listens_on(&settings->vxlan, ends->destination_port))
        decode_vxlan(d, packet_payload(d->packet));
    else if (listens_on(&settings->geneve, ends->destination_port))
        decode_geneve(d, packet_payload(d->packet));
    else if (listens_on(&settings->teredo, ends->destination_port) ||
             listens_on(&settings->teredo, ends->source_port))
        decode_teredo(d, packet_payload(d->packet));
}
