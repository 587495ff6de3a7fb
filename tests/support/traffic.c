#include "tests/support/traffic.h"

#include <arpa/inet.h>
#include <net/ethernet.h>

#include "node/decode/defrag.h"
#include "tests/support/seeds.h"

enum { IPV4_SIZE = 20, IPV6_SIZE = 40, IPV4_CHECKSUM_AT = 10, MORE_FRAGMENTS = 0x2000 };

static void put_be(GByteArray *out, uint64_t value, unsigned width)
{
    while (width-- > 0)
        g_byte_array_append(out, &(uint8_t){ value >> 8 * width }, 1);
}

static void put_bytes(GByteArray *out, Bytes bytes)
{
    if (bytes.length > 0)
        g_byte_array_append(out, bytes.at, bytes.length);
}

static Bytes bytes_of(const GByteArray *array)
{
    return (Bytes){ array->data, array->len };
}

/* Writes the checksum of RFC 1071 over `covered` to `field`. */
static void set_checksum(uint8_t *field, Bytes covered)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < covered.length; i++)
        sum += covered.at[i] << (i % 2 ? 0 : 8);
    while (sum >> 16)
        sum = (sum >> 16) + (sum & 0xffff);
    sum = sum == 0xffff ? sum : ~sum; /* to UDP, zero would mean "no checksum" */
    field[0] = sum >> 8;
    field[1] = sum;
}

/* Returns whether the address is one of IPv6. */
static bool parse_host(const char *text, Address *address, uint16_t *port)
{
    if (inet_pton(AF_INET6, text, address) == 1)
        return true;
    bool ipv6 = text[0] == '[';
    g_auto(GStrv) parts = g_strsplit(text + ipv6, ipv6 ? "]:" : ":", 2);
    if (inet_pton(ipv6 ? AF_INET6 : AF_INET, parts[0], address) != 1)
        g_error("%s is not an address", text);
    *port = parts[1] ? g_ascii_strtoull(parts[1], NULL, 10) : 0;
    return ipv6;
}

static Endpoints parse_ends(const char *from, const char *to, uint8_t ip_proto)
{
    Endpoints ends = { .ip_proto = ip_proto };
    ends.ipv6 = parse_host(from, &ends.source, &ends.source_port);
    if (parse_host(to, &ends.destination, &ends.destination_port) != ends.ipv6)
        g_error("%s and %s are of different families", from, to);
    return ends;
}

static void clear_frame(void *frame)
{
    g_byte_array_unref(((TrafficFrame *)frame)->bytes);
}

Traffic *traffic_new(void)
{
    Traffic *traffic = g_new(Traffic, 1);
    *traffic = (Traffic){
        .now = TRAFFIC_START,
        .tick = SECOND / 1000,
        .link_type = LINK_ETHERNET,
        .ip_id = 1,
        .ttl = 64,
        .frames = g_array_new(false, false, sizeof(TrafficFrame)),
        .decoder.settings = &decode_defaults,
        .owned = g_ptr_array_new_with_free_func(g_free),
    };
    g_array_set_clear_func(traffic->frames, clear_frame);
    return traffic;
}

/* The whole capture is a seed, and so is its last frame, which tends to be the one that a test is about. */
static void keep_seeds(Traffic *traffic)
{
    g_autoptr(GBytes) pcap = traffic_pcap(traffic);
    seed_keep("packets", bytes_of_block(pcap));
    g_autoptr(GByteArray) frame = g_byte_array_new();
    array_append_be(frame, traffic->link_type, 2);
    g_byte_array_append(frame, traffic_last(traffic)->bytes->data, traffic_last(traffic)->bytes->len);
    seed_keep("decode", bytes_of_array(frame));
}

void traffic_free(Traffic *traffic)
{
    if (seeds_are_wanted() && traffic->frames->len > 0)
        keep_seeds(traffic);
    g_array_unref(traffic->frames);
    g_ptr_array_unref(traffic->owned);
    decoder_clear(&traffic->decoder);
    g_free(traffic);
}

static GByteArray *add_frame(Traffic *traffic)
{
    TrafficFrame frame = { .time = traffic->now, .bytes = g_byte_array_new() };
    traffic->now += traffic->tick;
    g_array_append_val(traffic->frames, frame);
    return frame.bytes;
}

void traffic_frame(Traffic *traffic, Bytes frame)
{
    put_bytes(add_frame(traffic), frame);
}

static void put_addresses(GByteArray *out, const Endpoints *ends)
{
    size_t size = ends->ipv6 ? 16 : 4;
    put_bytes(out, (Bytes){ ends->source.bytes, size });
    put_bytes(out, (Bytes){ ends->destination.bytes, size });
}

static void put_ethernet(GByteArray *out, const Traffic *traffic, bool ipv6)
{
    put_be(out, 0x020000000002, ETH_ALEN);
    put_be(out, 0x020000000001, ETH_ALEN);
    if (traffic->vlan) {
        put_be(out, ETHERTYPE_VLAN, 2);
        put_be(out, traffic->vlan, 2);
    }
    put_be(out, ipv6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP, 2);
}

static void put_ipv4(GByteArray *out, const Traffic *traffic, const Endpoints *ends, size_t size,
                     uint16_t fragment)
{
    put_be(out, 0x4500, 2);
    put_be(out, IPV4_SIZE + size, 2);
    put_be(out, traffic->ip_id, 2);
    put_be(out, fragment, 2);
    put_be(out, traffic->ttl, 1);
    put_be(out, ends->ip_proto, 1);
    put_be(out, 0, 2);
    put_addresses(out, ends);
    uint8_t *header = out->data + out->len - IPV4_SIZE;
    set_checksum(header + IPV4_CHECKSUM_AT, (Bytes){ header, IPV4_SIZE });
}

static void put_ipv6(GByteArray *out, const Traffic *traffic, const Endpoints *ends, size_t size,
                     uint16_t fragment)
{
    put_be(out, 0x60000000, 4);
    put_be(out, fragment ? 8 + size : size, 2);
    put_be(out, fragment ? IPPROTO_FRAGMENT : ends->ip_proto, 1);
    put_be(out, traffic->ttl, 1);
    put_addresses(out, ends);
    if (fragment) {
        put_be(out, ends->ip_proto << 8, 2);
        put_be(out, fragment << 3 | !!(fragment & MORE_FRAGMENTS), 2);
        put_be(out, traffic->ip_id, 4);
    }
}

/* `fragment` is IPv4's field of flags and offset, for either family. */
static void add_fragment(Traffic *traffic, const Endpoints *ends, uint16_t fragment, Bytes payload)
{
    GByteArray *out = add_frame(traffic);
    put_ethernet(out, traffic, ends->ipv6);
    (ends->ipv6 ? put_ipv6 : put_ipv4)(out, traffic, ends, payload.length, fragment);
    put_bytes(out, payload);
}

static void add_packet(Traffic *traffic, const Endpoints *ends, Bytes payload)
{
    add_fragment(traffic, ends, 0, payload);
    traffic->ip_id++;
}

static void add_with_checksum(Traffic *traffic, const Endpoints *ends, GByteArray *message,
                              size_t checksum_at)
{
    g_autoptr(GByteArray) covered = g_byte_array_new();
    if (ends->ip_proto != IPPROTO_ICMP) {
        put_addresses(covered, ends);
        put_be(covered, ends->ip_proto, 2);
        put_be(covered, message->len, 2);
    }
    put_bytes(covered, bytes_of(message));
    set_checksum(message->data + checksum_at, bytes_of(covered));
    message->data[checksum_at] ^= traffic->bad_checksums ? 0x55 : 0;
    add_packet(traffic, ends, bytes_of(message));
}

void traffic_ip(Traffic *traffic, const char *from, const char *to, uint8_t ip_proto, Bytes payload)
{
    Endpoints ends = parse_ends(from, to, ip_proto);
    add_packet(traffic, &ends, payload);
}

void traffic_udp(Traffic *traffic, const char *from, const char *to, Bytes payload)
{
    Endpoints ends = parse_ends(from, to, IPPROTO_UDP);
    g_autoptr(GByteArray) message = g_byte_array_new();
    put_be(message, ends.source_port, 2);
    put_be(message, ends.destination_port, 2);
    put_be(message, 8 + payload.length, 2);
    put_be(message, 0, 2);
    put_bytes(message, payload);
    add_with_checksum(traffic, &ends, message, 6);
}

void traffic_icmp(Traffic *traffic, const char *from, const char *to, uint8_t type, uint8_t code, Bytes body)
{
    Endpoints ends = parse_ends(from, to, IPPROTO_ICMP);
    if (ends.ipv6)
        ends.ip_proto = IPPROTO_ICMPV6;
    g_autoptr(GByteArray) message = g_byte_array_new();
    put_be(message, type, 1);
    put_be(message, code, 1);
    put_be(message, 0, 2);
    put_bytes(message, body);
    add_with_checksum(traffic, &ends, message, 2);
}

static Bytes ip_of(Bytes frame)
{
    bool tagged = (frame.at[12] << 8 | frame.at[13]) == ETHERTYPE_VLAN;
    return bytes_after(frame, ETH_HLEN + (tagged ? 4 : 0));
}

void traffic_unreachable(Traffic *traffic, const char *from, const char *to)
{
    Bytes quoted = ip_of(bytes_of(traffic_last(traffic)->bytes));
    bool ipv6 = quoted.at[0] >> 4 == 6;
    g_autoptr(GByteArray) body = g_byte_array_new();
    put_be(body, 0, 4);
    put_bytes(body, bytes_head(quoted, 512));
    traffic_icmp(traffic, from, to, ipv6 ? 1 : 3, ipv6 ? 4 : 3, bytes_of(body));
}

TrafficFrame *traffic_last(Traffic *traffic)
{
    return &g_array_index(traffic->frames, TrafficFrame, traffic->frames->len - 1);
}

Bytes traffic_take_frame(Traffic *traffic)
{
    size_t length;
    uint8_t *bytes = g_byte_array_steal(traffic_last(traffic)->bytes, &length);
    g_ptr_array_add(traffic->owned, bytes);
    g_array_remove_index(traffic->frames, traffic->frames->len - 1);
    return (Bytes){ bytes, length };
}

Bytes traffic_take_ip(Traffic *traffic)
{
    return ip_of(traffic_take_frame(traffic));
}

void traffic_fragment(Traffic *traffic, size_t size)
{
    Bytes packet = traffic_take_ip(traffic);
    bool ipv6 = packet.at[0] >> 4 == 6;
    Endpoints ends = { .ipv6 = ipv6, .ip_proto = packet.at[ipv6 ? 6 : 9] };
    memcpy(&ends.source, packet.at + (ipv6 ? 8 : 12), ipv6 ? 16 : 4);
    memcpy(&ends.destination, packet.at + (ipv6 ? 24 : 16), ipv6 ? 16 : 4);

    Bytes payload = bytes_after(packet, ipv6 ? IPV6_SIZE : IPV4_SIZE);
    for (size_t offset = 0; offset < payload.length; offset += size) {
        uint16_t fragment = offset / 8 | (offset + size < payload.length ? MORE_FRAGMENTS : 0);
        add_fragment(traffic, &ends, fragment, bytes_head(bytes_after(payload, offset), size));
    }
    traffic->ip_id++;
}

TrafficTcp *traffic_tcp(Traffic *traffic, const char *client, const char *server)
{
    TrafficTcp *tcp = g_new(TrafficTcp, 1);
    *tcp = (TrafficTcp){
        .traffic = traffic,
        .ends = parse_ends(client, server, IPPROTO_TCP),
        .next = { 1000000, 5000000 },
        .window = UINT16_MAX,
        .mss = 1460,
    };
    g_ptr_array_add(traffic->owned, tcp);
    return tcp;
}

static Endpoints reversed(Endpoints ends)
{
    return (Endpoints){ ends.destination, ends.source,   ends.destination_port,
                        ends.source_port, ends.ip_proto, ends.ipv6 };
}

void traffic_segment(TrafficTcp *tcp, Direction direction, TrafficSegment segment)
{
    Endpoints ends = direction == TO_SERVER ? tcp->ends : reversed(tcp->ends);
    uint8_t flags = segment.flags ? segment.flags : TCP_ACK | (segment.payload.length ? TCP_PSH : 0);
    size_t padding = -segment.options.length % 4;

    g_autoptr(GByteArray) message = g_byte_array_new();
    put_be(message, ends.source_port, 2);
    put_be(message, ends.destination_port, 2);
    put_be(message, tcp->next[direction] + segment.shift, 4);
    put_be(message, flags & TCP_ACK ? tcp->next[!direction] + segment.ack_shift : 0, 4);
    put_be(message, (20 + segment.options.length + padding) / 4 << 4, 1);
    put_be(message, flags, 1);
    put_be(message, tcp->window, 2);
    put_be(message, 0, 2);
    put_be(message, segment.urgent_pointer, 2);
    put_bytes(message, segment.options);
    put_be(message, 0, padding);
    put_bytes(message, segment.payload);
    add_with_checksum(tcp->traffic, &ends, message, 16);
}

/* A SYN or a FIN, which takes one sequence number. */
static void send_control(TrafficTcp *tcp, Direction direction, uint8_t flags)
{
    traffic_segment(tcp, direction, (TrafficSegment){ .flags = flags });
    tcp->next[direction]++;
}

void traffic_handshake(TrafficTcp *tcp)
{
    send_control(tcp, TO_SERVER, TCP_SYN);
    send_control(tcp, TO_CLIENT, TCP_SYN | TCP_ACK);
    traffic_ack(tcp, TO_SERVER);
}

TrafficTcp *traffic_connect(Traffic *traffic, const char *client, const char *server)
{
    TrafficTcp *tcp = traffic_tcp(traffic, client, server);
    traffic_handshake(tcp);
    return tcp;
}

void traffic_send(TrafficTcp *tcp, Direction direction, Bytes data)
{
    for (; data.length > 0; data = bytes_after(data, tcp->mss)) {
        Bytes piece = bytes_head(data, tcp->mss);
        traffic_segment(tcp, direction, (TrafficSegment){ .payload = piece });
        tcp->next[direction] += piece.length;
    }
}

void traffic_ack(TrafficTcp *tcp, Direction direction)
{
    traffic_segment(tcp, direction, (TrafficSegment){ .flags = TCP_ACK });
}

void traffic_say(TrafficTcp *tcp, Direction direction, Bytes data)
{
    /* An acknowledgement every few segments keeps long data inside the window. */
    size_t flight = 16 * (size_t)tcp->mss;
    for (; data.length > 0; data = bytes_after(data, flight)) {
        traffic_send(tcp, direction, bytes_head(data, flight));
        traffic_ack(tcp, direction == TO_SERVER ? TO_CLIENT : TO_SERVER);
    }
}

void traffic_close(TrafficTcp *tcp)
{
    send_control(tcp, TO_SERVER, TCP_FIN | TCP_ACK);
    send_control(tcp, TO_CLIENT, TCP_FIN | TCP_ACK);
    traffic_ack(tcp, TO_SERVER);
}

Packet *const *traffic_packets(Traffic *traffic, size_t *count)
{
    Decoder *decoder = &traffic->decoder;
    decoder_reset(decoder);
    Frame frame = { .link_type = traffic->link_type };
    for (unsigned i = 0; i < traffic->frames->len; i++) {
        const TrafficFrame *built = &g_array_index(traffic->frames, TrafficFrame, i);
        frame.bytes = bytes_of(built->bytes);
        frame.cut = built->missing > 0;
        frame.time = built->time;
        frame.clock = MAX(frame.clock, built->time);
        frame.number++;
        decode_frame(decoder, &frame);
    }
    Defrag *defrag = defrag_new(decoder->settings);
    defrag_take(defrag, decoder, 0);
    defrag_finish(defrag, &decoder->counters);
    defrag_free(defrag);
    *count = decoder->count;
    return decoder->packets;
}

GBytes *traffic_pcap(const Traffic *traffic)
{
    GByteArray *out = g_byte_array_new();
    put_be(out, 0xa1b2c3d400020004, 8); /* the magic number, and version 2.4 */
    put_be(out, 0, 8);
    put_be(out, 262144, 4);
    put_be(out, traffic->link_type, 4);
    for (unsigned i = 0; i < traffic->frames->len; i++) {
        const TrafficFrame *frame = &g_array_index(traffic->frames, TrafficFrame, i);
        put_be(out, frame->time / SECOND, 4);
        put_be(out, frame->time % SECOND, 4);
        put_be(out, frame->bytes->len, 4);
        put_be(out, frame->bytes->len + frame->missing, 4);
        put_bytes(out, bytes_of(frame->bytes));
    }
    return g_byte_array_free_to_bytes(out);
}

void traffic_save(const Traffic *traffic, const char *path)
{
    g_autoptr(GBytes) pcap = traffic_pcap(traffic);
    g_autoptr(GError) error = NULL;
    g_file_set_contents_full(path, g_bytes_get_data(pcap, NULL), (gssize)g_bytes_get_size(pcap),
                             G_FILE_SET_CONTENTS_NONE, 0644, &error);
    g_assert_no_error(error);
}
