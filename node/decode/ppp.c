/* PPP (RFC 1661), bare or over Ethernet (RFC 2516). */
#include <glib.h>

#include "node/decode/layers.h"

enum { PPP_IPV4 = 0x21, PPP_VJ_UNCOMPRESSED = 0x2f, PPP_IPV6 = 0x57 };
enum { PPPOE_HEADER_SIZE = 6 };

/* What any link uses to set itself up, and compressed datagrams. */
static const uint16_t ordinary_protocols[] = { 0x00fd, 0x8021, 0x8057, 0x80fd, 0x8207,
                                               0xc021, 0xc023, 0xc025, 0xc029, 0xc223 };

/* Other network layers, from OSI to MPLS, and their control protocols. */
static const uint16_t foreign_protocols[] = {
    0x0001, 0x0023, 0x0025, 0x0027, 0x0029, 0x002b, 0x002d, 0x0031, 0x0033, 0x0035, 0x0201, 0x0231,
    0x0233, 0x0281, 0x0283, 0x8023, 0x8025, 0x8027, 0x8029, 0x802b, 0x8031, 0x8033, 0x8035, 0x8281,
};

static bool is_among(uint16_t protocol, const uint16_t *list, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (list[i] == protocol)
            return true;
    return false;
}

static void decode_at_least(Decoding *d, Bytes bytes, size_t size, LayerDecoder *layer, Event too_small)
{
    if (bytes.length < size)
        reject(d, too_small, COUNT_MALFORMED_IP);
    else
        layer(d, bytes);
}

static void decode_protocol(Decoding *d, Bytes bytes, Event too_small)
{
    /* A protocol's number ends with its first odd byte, so a leading zero can be left out. */
    Cursor cursor = cursor_over(bytes);
    uint16_t protocol = cursor_u8(&cursor);
    if (protocol % 2 == 0)
        protocol = protocol << 8 | cursor_u8(&cursor);
    Bytes rest = cursor_rest(&cursor);

    if (cursor.overrun)
        reject(d, too_small, COUNT_MALFORMED_LINK);
    else if (protocol == PPP_IPV4)
        decode_at_least(d, rest, IPV4_HEADER_SIZE, decode_ipv4, EVENT_PPP_IP4_PKT_TOO_SMALL);
    else if (protocol == PPP_VJ_UNCOMPRESSED)
        decode_at_least(d, rest, IPV4_HEADER_SIZE, decode_ipv4, EVENT_PPP_VJU_PKT_TOO_SMALL);
    else if (protocol == PPP_IPV6)
        decode_at_least(d, rest, IPV6_HEADER_SIZE, decode_ipv6, EVENT_PPP_IP6_PKT_TOO_SMALL);
    else if (is_among(protocol, ordinary_protocols, G_N_ELEMENTS(ordinary_protocols)))
        count(d, COUNT_NOT_IP);
    else if (is_among(protocol, foreign_protocols, G_N_ELEMENTS(foreign_protocols)))
        reject(d, EVENT_PPP_UNSUP_PROTO, COUNT_NOT_IP);
    else
        reject(d, EVENT_PPP_WRONG_TYPE, COUNT_NOT_IP);
}

void decode_ppp(Decoding *d, Bytes bytes)
{
    Bytes framing =
        BYTES("\xff\x03"); /* RFC 1662's address and control, which peers may agree to leave out */
    if (bytes_start_with(bytes, framing))
        bytes = bytes_after(bytes, framing.length);
    decode_protocol(d, bytes, EVENT_PPP_PKT_TOO_SMALL);
}

void decode_pppoe_session(Decoding *d, Bytes bytes)
{
    decode_protocol(d, bytes_after(bytes, PPPOE_HEADER_SIZE), EVENT_PPPOE_PKT_TOO_SMALL);
}

void decode_pppoe_discovery(Decoding *d, Bytes bytes)
{
    enum { OFFER = 0x07, INITIATION = 0x09, REQUEST = 0x19, CONFIRMATION = 0x65, TERMINATE = 0xa7 };

    if (bytes.length < PPPOE_HEADER_SIZE) {
        reject(d, EVENT_PPPOE_PKT_TOO_SMALL, COUNT_MALFORMED_LINK);
        return;
    }
    uint8_t code = bytes.at[1];
    if (code != OFFER && code != INITIATION && code != REQUEST && code != CONFIRMATION && code != TERMINATE)
        reject(d, EVENT_PPPOE_WRONG_CODE, COUNT_MALFORMED_LINK);
    else if (be16(bytes.at + 4) > bytes.length - PPPOE_HEADER_SIZE)
        reject(d, EVENT_PPPOE_MALFORMED_TAGS, COUNT_MALFORMED_LINK);
    else
        count(d, COUNT_NOT_IP);
}
