/* TCP (RFC 9293), UDP (RFC 768), and the fixed headers of SCTP and ESP. */
#include <glib.h>

#include "node/decode/checksum.h"
#include "node/decode/layers.h"

enum { TCP_HEADER_SIZE = 20, UDP_HEADER_SIZE = 8, SCTP_HEADER_SIZE = 12, ESP_HEADER_SIZE = 8 };

enum {
    OPTION_END = 0,
    OPTION_NOP = 1,
    OPTION_MSS = 2,
    OPTION_WINDOW_SCALE = 3,
    OPTION_SACK_PERMITTED = 4,
    OPTION_SACK = 5,
    OPTION_TIMESTAMP = 8,
    OPTION_MD5 = 19,
    OPTION_AUTHENTICATION = 29,
    OPTION_FAST_OPEN = 34,
    OPTION_EXPERIMENT_1 = 253,
    OPTION_EXPERIMENT_2 = 254,
};

enum { MAX_WINDOW_SCALE = 14, FAST_OPEN_EXPERIMENT = 0xf989 };

void verify_checksum(Decoding *d, Bytes message)
{
    if (d->verifies && !d->vouched && !checksum_of_message_holds(d->packet, message))
        d->packet->header.flags |= PACKET_BAD_CHECKSUM;
}

static void take_ports(Decoding *d, Bytes message)
{
    PacketHeader *header = &d->packet->header;
    header->flags |= PACKET_HAS_PORTS;
    header->ends.source_port = be16(message.at);
    header->ends.destination_port = be16(message.at + 2);
}

/* Says whether to use an option: it has a valid size, and is the first of its kind. */
static bool admit(Decoding *d, uint8_t bit, bool valid_size)
{
    TcpFields *tcp = &d->packet->header.tcp;
    if (!valid_size || tcp->options & bit) {
        raise_event(d, valid_size ? EVENT_TCP_OPT_DUPLICATE : EVENT_TCP_OPT_INVALID_LEN);
        return false;
    }
    tcp->options |= bit;
    return true;
}

/* A request for a cookie, or a cookie (RFC 7413, section 4.1.1). */
static bool is_cookie_size(size_t size)
{
    return size == 0 || (size >= 4 && size <= 16 && size % 2 == 0);
}

static void take_tcp_option(Decoding *d, uint8_t type, Bytes data)
{
    TcpFields *tcp = &d->packet->header.tcp;
    switch (type) {
    case OPTION_TIMESTAMP:
        if (admit(d, TCP_HAS_TIMESTAMP, data.length == 8))
            tcp->timestamp = be32(data.at);
        break;
    case OPTION_MSS:
        if (admit(d, TCP_HAS_MSS, data.length == 2))
            tcp->mss = be16(data.at);
        break;
    case OPTION_WINDOW_SCALE:
        if (admit(d, TCP_HAS_WINDOW_SCALE, data.length == 1)) {
            tcp->window_scale = MIN(data.at[0], MAX_WINDOW_SCALE);
            if (data.at[0] > MAX_WINDOW_SCALE)
                raise_event(d, EVENT_TCP_OPT_WSCALE_OVER_MAX);
        }
        break;
    case OPTION_SACK_PERMITTED:
        admit(d, TCP_HAS_SACK_PERMITTED, data.length == 0);
        break;
    case OPTION_SACK:
        admit(d, TCP_HAS_SACK, data.length % 8 == 0);
        break;
    case OPTION_FAST_OPEN:
        admit(d, TCP_HAS_FAST_OPEN, is_cookie_size(data.length));
        break;
    case OPTION_EXPERIMENT_1:
    case OPTION_EXPERIMENT_2:
        if (data.length != 2 && data.length != 10)
            raise_event(d, EVENT_TCP_OPT_INVALID_LEN);
        else if (be16(data.at) == FAST_OPEN_EXPERIMENT)
            admit(d, TCP_HAS_FAST_OPEN, true);
        break;
    case OPTION_MD5:
    case OPTION_AUTHENTICATION:
        admit(d, TCP_HAS_MD5_OR_AO, type == OPTION_MD5 ? data.length == 16 : data.length >= 2);
        break;
    default:
        break;
    }
}

static void take_tcp_options(Decoding *d, const uint8_t *at, const uint8_t *end)
{
    while (at < end && at[0] != OPTION_END) {
        if (at[0] == OPTION_NOP) {
            at++;
            continue;
        }
        if (end - at < 2)
            return;
        if (at[1] < 2 || at[1] > end - at) {
            raise_event(d, EVENT_TCP_OPT_INVALID_LEN);
            return;
        }
        take_tcp_option(d, at[0], (Bytes){ at + 2, at[1] - 2 });
        at += at[1];
    }
}

void decode_tcp(Decoding *d, Bytes bytes)
{
    if (bytes.length < TCP_HEADER_SIZE) {
        reject(d, EVENT_TCP_PKT_TOO_SMALL, COUNT_MALFORMED_TRANSPORT);
        return;
    }
    size_t header_size = 4 * (bytes.at[12] >> 4);
    if (header_size < TCP_HEADER_SIZE || header_size > bytes.length) {
        reject(d, header_size > bytes.length ? EVENT_TCP_HLEN_TOO_SMALL : EVENT_TCP_INVALID_OPTLEN,
               COUNT_MALFORMED_TRANSPORT);
        return;
    }
    TcpFields *tcp = &d->packet->header.tcp;
    tcp->sequence = be32(bytes.at + 4);
    tcp->acknowledgement = be32(bytes.at + 8);
    tcp->flags = bytes.at[13];
    tcp->window = be16(bytes.at + 14);
    tcp->urgent_pointer = be16(bytes.at + 18);
    take_tcp_options(d, bytes.at + TCP_HEADER_SIZE, bytes.at + header_size);
    take_ports(d, bytes);
    set_transport(d, bytes, header_size);

    verify_checksum(d, bytes);
    if (d->packet->header.flags & PACKET_BAD_CHECKSUM)
        count(d, COUNT_BAD_CHECKSUM);
}

void decode_udp(Decoding *d, Bytes bytes)
{
    if (bytes.length < UDP_HEADER_SIZE) {
        reject(d, EVENT_UDP_HLEN_TOO_SMALL, COUNT_MALFORMED_TRANSPORT);
        return;
    }
    size_t size = be16(bytes.at + 4);
    if (size < UDP_HEADER_SIZE || size > bytes.length) {
        reject(d, size > bytes.length ? EVENT_UDP_PKT_TOO_SMALL : EVENT_UDP_LEN_INVALID,
               COUNT_MALFORMED_TRANSPORT);
        return;
    }
    Bytes datagram = bytes_head(bytes, size);
    take_ports(d, datagram);
    set_transport(d, datagram, UDP_HEADER_SIZE);
    if (be16(bytes.at + 6) != 0 || d->packet->header.ends.ipv6)
        verify_checksum(d, datagram);
    decode_udp_tunnel(d);
}

void decode_sctp(Decoding *d, Bytes bytes)
{
    if (bytes.length < SCTP_HEADER_SIZE) {
        reject(d, EVENT_SCTP_PKT_TOO_SMALL, COUNT_MALFORMED_TRANSPORT);
        return;
    }
    take_ports(d, bytes);
    set_transport(d, bytes, SCTP_HEADER_SIZE);
}

void decode_esp(Decoding *d, Bytes bytes)
{
    if (bytes.length < ESP_HEADER_SIZE)
        reject(d, EVENT_ESP_PKT_TOO_SMALL, COUNT_MALFORMED_TRANSPORT);
    else
        set_transport(d, bytes, ESP_HEADER_SIZE);
}
