/* Frames in, packets out: link layers, tunnels, malformations, checksums and fragments. */
#include <arpa/inet.h>

#include "node/decode/checksum.h"
#include "node/decode/defrag.h"
#include "tests/support/traffic.h"

/* Headers in hex. Each carries 2 bytes over UDP from port 1000 to 2000, unless it takes a length. */
#define MACS "020000000002 020000000001 "
#define IPV4(size, proto) "4500" size "0001 0000 40" proto "0000 0a000001 0a000002 "
#define IPV6(size, next) \
    "60000000" size next "40 20010db8000000000000000000000001 20010db8000000000000000000000002 "
#define UDP "03e8 07d0 000a 0000 6869 "
#define UDP4 IPV4("001e", "11") UDP
#define UDP6 IPV6("000a", "11") UDP
#define TCP(words) "03e8 07d0 00000001 00000000 " words "002 ffff 0000 0000 "
#define DATAGRAM4 "v4 17 1000>2000 +2"
#define DATAGRAM6 "v6 17 1000>2000 +2"

typedef struct {
    const char *name;
    uint32_t link_type;
    const char *hex;
    const char *packets; /* as describe() writes them */
} Row;

/* clang-format off */
static const Row rows[] = {
    { "link/ethernet-padding", LINK_ETHERNET, MACS "0800" UDP4 "00000000", DATAGRAM4 },
    { "link/ethernet-short", LINK_ETHERNET, MACS, "decoder.ethernet.pkt_too_small" },
    { "link/arp", LINK_ETHERNET, MACS "0806 0001", "" },
    { "link/qinq", LINK_ETHERNET, MACS "88a8 e00a 8100 0014 86dd" UDP6, DATAGRAM6 " vlan 10 vlan 20" },
    { "link/four-tags", LINK_ETHERNET, MACS "8100 0001 8100 0002 8100 0003 8100 0004 0800" UDP4,
      "vlan 1 vlan 2 vlan 3 decoder.vlan.too_many_layers" },
    { "link/mpls", LINK_ETHERNET, MACS "8847 00064040 000c8140" UDP4, DATAGRAM4 },
    { "link/mpls-pseudowire", LINK_ETHERNET, MACS "8847 000c8140 00000000" MACS "0800" UDP4, DATAGRAM4 },
    { "link/service-header", LINK_ETHERNET, MACS "894f 0002 0201 00000100" UDP4, DATAGRAM4 },
    { "link/pppoe", LINK_ETHERNET, MACS "8864 1100 0001 0020 0021" UDP4, DATAGRAM4 },
    { "link/ppp", LINK_PPP, "ff03 0057" UDP6, DATAGRAM6 },
    { "link/ppp-compressed", LINK_PPP, "21" UDP4, DATAGRAM4 },
    { "link/cisco-hdlc", LINK_CISCO_HDLC, "0f00 0800" UDP4, DATAGRAM4 },
    { "link/null", LINK_NULL, "1e000000" UDP6, DATAGRAM6 },
    { "link/loop", LINK_LOOP, "00000002" UDP4, DATAGRAM4 },
    { "link/cooked", LINK_LINUX_SLL, "0000 0001 0006 0200000000010000 0800" UDP4, DATAGRAM4 },
    { "link/cooked-2", LINK_LINUX_SLL2, "0800 0000 00000001 0001 00 06 0200000000010000" UDP4, DATAGRAM4 },

    { "ipv4/truncated", LINK_RAW, IPV4("0040", "11") UDP, "decoder.ipv4.trunc_pkt" },
    { "ipv4/option-too-long", LINK_RAW, "4700 001c 0001 0000 4011 0000 0a000001 0a000002 0709040000000000",
      "decoder.ipv4.opt_invalid_len" },
    { "ipv4/bad-route-pointer", LINK_RAW, "4700 0026 0001 0000 4011 0000 0a000001 0a000002 0707050000000000" UDP,
      DATAGRAM4 " decoder.ipv4.opt_malformed" },
    { "ipv6/extensions", LINK_RAW, IPV6("001a", "00") "2b00 0502 0000 0000 1100 0400 00000000" UDP, DATAGRAM6 },
    { "ipv6/atomic-fragment", LINK_RAW, IPV6("0012", "2c") "1100 0000 00000001" UDP,
      DATAGRAM6 " decoder.ipv6.exthdr_useless_fh" },
    { "ipv6/extension-too-long", LINK_RAW, IPV6("0008", "3c") "1101 0000 00000000",
      "v6 60 decoder.ipv6.trunc_exthdr" },

    { "tcp/options", LINK_RAW, IPV4("0030", "06") TCP("7") "020405b4 020405b4",
      "v4 6 1000>2000 +0 decoder.tcp.opt_duplicate" },
    { "tcp/header-too-long", LINK_RAW, IPV4("0028", "06") TCP("6"), "v4 6 decoder.tcp.hlen_too_small" },
    { "udp/trailing-bytes", LINK_RAW, IPV4("0020", "11") UDP "ffff", DATAGRAM4 },
    { "sctp/ports", LINK_RAW, IPV4("0022", "84") "03e8 07d0 00000000 00000000 6869", "v4 132 1000>2000 +2" },
    { "icmp/unreachable", LINK_RAW, "4500 0038 0001 0000 4001 0000 0a000002 0a000001 0303 0000 00000000" UDP4,
      "v4 1 +28 quotes 1000>2000" },
    { "icmp/unknown-code", LINK_RAW, IPV4("001c", "01") "0801 0000 00010001", "v4 1 +0 decoder.icmpv4.unknown_code" },

    { "tunnel/ip-in-ip", LINK_RAW, IPV4("0046", "29") UDP6, DATAGRAM6 " depth 1; v4 41" },
    { "tunnel/gre-with-key", LINK_RAW, IPV4("003a", "2f") "2000 0800 00000007" UDP4, DATAGRAM4 " depth 1; v4 47" },
    { "tunnel/pptp", LINK_RAW, IPV4("0040", "2f") "3001 880b 00200001 00000001 0021" UDP4,
      DATAGRAM4 " depth 1; v4 47" },
    { "tunnel/erspan-1", LINK_RAW, IPV4("0044", "2f") "0000 88be" MACS "0800" UDP4, DATAGRAM4 " depth 1; v4 47" },
    { "tunnel/erspan-2", LINK_RAW, IPV4("0050", "2f") "1000 88be 00000001 1005 0001 00000000" MACS "0800" UDP4,
      DATAGRAM4 " vlan 5 depth 1; v4 47" },
    { "tunnel/erspan-3", LINK_RAW, IPV4("0050", "2f") "0000 22eb 2000 0001 00000000 00000000" MACS "0800" UDP4,
      DATAGRAM4 " depth 1; v4 47" },
    { "tunnel/vxlan", LINK_RAW, IPV4("0050", "11") "03e8 12b5 003c 0000 08000000 00000100" MACS "0800" UDP4,
      DATAGRAM4 " depth 1; v4 17 1000>4789 +52" },
    { "tunnel/geneve", LINK_RAW, IPV4("0046", "11") "03e8 17c1 0032 0000 0100 0800 00000100 00000000" UDP4,
      DATAGRAM4 " depth 1; v4 17 1000>6081 +42" },
    { "tunnel/teredo", LINK_RAW, IPV4("0056", "11") "0dd8 07d0 0042 0000 0000 1111 22222222" UDP6,
      DATAGRAM6 " depth 1; v4 17 3544>2000 +58" },
    { "tunnel/only-its-port", LINK_RAW, IPV4("001e", "11") "03e8 12b5 000a 0000 6869", "v4 17 1000>4789 +2" },
};
/* clang-format on */

static GByteArray *from_hex(const char *hex)
{
    GByteArray *bytes = g_byte_array_new();
    for (; *(hex += strspn(hex, " ")); hex += 2)
        g_byte_array_append(
            bytes, &(uint8_t){ g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]) }, 1);
    return bytes;
}

static char *describe(const Packet *packet)
{
    const PacketHeader *header = &packet->header;
    GString *text = g_string_new(NULL);
    if (header->flags & (PACKET_IPV4 | PACKET_IPV6))
        g_string_printf(text, "v%d %u", header->ends.ipv6 ? 6 : 4, header->ends.ip_proto);
    if (header->flags & PACKET_HAS_PORTS)
        g_string_append_printf(text, " %u>%u", header->ends.source_port, header->ends.destination_port);
    if (header->flags & PACKET_HAS_TRANSPORT)
        g_string_append_printf(text, " +%u", header->payload_size);
    if (packet->quoted)
        g_string_append_printf(text, " quotes %u>%u", packet->quoted->source_port,
                               packet->quoted->destination_port);
    for (unsigned i = 0; i < header->vlan_count; i++)
        g_string_append_printf(text, " vlan %u", header->vlans[i]);
    if (packet->tunnel)
        g_string_append_printf(text, " depth %u", packet->tunnel->depth);
    for (unsigned i = 0; i < header->events.count; i++)
        g_string_append_printf(text, " %s", event_info(header->events.of[i])->name);
    return g_strchug(g_string_free(text, false));
}

static void decodes_as_described(const void *data)
{
    const Row *row = data;
    g_autoptr(GByteArray) frame = from_hex(row->hex);
    g_autoptr(Traffic) traffic = traffic_new();
    traffic->link_type = row->link_type;
    traffic_frame(traffic, (Bytes){ frame->data, frame->len });

    size_t count;
    Packet *const *packets = traffic_packets(traffic, &count);
    g_autoptr(GString) all = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *one = describe(packets[i]);
        g_string_append_printf(all, "%s%s", i ? "; " : "", one);
    }
    g_assert_cmpstr(all->str, ==, row->packets);
}

/* Each frame is a block of its own size, so that the sanitizers see a read past its end. */
static void mangled_frames_stay_in_bounds(void)
{
    Decoder decoder = { .settings = &decode_defaults };
    Defrag *defrag = defrag_new(&decode_defaults);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned round = 0; round < 200000; round++) {
        const Row *row = &rows[round % G_N_ELEMENTS(rows)];
        g_autoptr(GByteArray) whole = from_hex(row->hex);
        for (int left = g_rand_int_range(random, 0, 4); left > 0; left--)
            whole->data[g_rand_int(random) % whole->len] =
                g_rand_int(random) >> g_rand_int_range(random, 24, 32);
        size_t size = g_rand_boolean(random) ? whole->len : 1 + g_rand_int(random) % whole->len;
        g_autofree uint8_t *bytes = g_memdup2(whole->data, size);

        decode_frame(&decoder, &(Frame){ { bytes, size }, row->link_type, .number = round });
        defrag_take(defrag, &decoder, 0);
        for (size_t i = 0; i < decoder.count; i++)
            checksum_add(packet_payload(decoder.packets[i]));
        decoder_reset(&decoder);
    }
    defrag_free(defrag);
    decoder_clear(&decoder);
}

static void nesting_is_bounded(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_udp(traffic, "10.0.0.1:1", "10.0.0.2:2", BYTES("deep"));
    for (unsigned i = 0; i < 100; i++)
        traffic_ip(traffic, "10.0.0.1", "10.0.0.2", IPPROTO_IPIP, traffic_take_ip(traffic));
    size_t count;
    traffic_packets(traffic, &count);
    g_assert_cmpuint(count, ==, SERIALS_PER_FRAME);
    g_assert_cmpuint(traffic->decoder.counters.of[COUNT_TOO_MANY_LAYERS], ==, 1);
}

static void a_snap_length_is_named_as_the_reason(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_udp(traffic, "10.0.0.1:1", "10.0.0.2:2", BYTES("0123456789"));
    TrafficFrame *frame = traffic_last(traffic);
    frame->missing = 5;
    g_byte_array_set_size(frame->bytes, frame->bytes->len - frame->missing);
    size_t count;
    traffic_packets(traffic, &count);
    g_assert_cmpuint(traffic->decoder.counters.of[COUNT_SNAP_LENGTH], ==, 1);
    g_assert_cmpuint(traffic->decoder.counters.of[COUNT_MALFORMED_IP], ==, 0);
}

static void checksums_hold_at_every_size(void)
{
    static uint8_t payload[65000];
    memset(payload, 0xff, sizeof payload);
    for (size_t i = 0; i < 300; i++)
        payload[i] = g_test_rand_int();

    g_autoptr(Traffic) traffic = traffic_new();
    TrafficTcp *tcp = traffic_tcp(traffic, "[2001:db8::1]:1", "[2001:db8::2]:2");
    for (size_t size = 0; size < sizeof payload; size += size < 200 ? 1 : 12957) {
        traffic->bad_checksums = size % 3 == 0;
        traffic_segment(tcp, TO_SERVER, (TrafficSegment){ .payload = { payload, size } });
        traffic_udp(traffic, "10.0.0.1:1", "10.0.0.2:2", (Bytes){ payload, size });
    }
    size_t count;
    Packet *const *packets = traffic_packets(traffic, &count);
    for (size_t i = 0; i < count; i++)
        g_assert_cmpuint(packets[i]->header.flags & (PACKET_BAD_CHECKSUM | PACKET_BAD_IP_CHECKSUM), ==,
                         packets[i]->header.payload_size % 3 == 0 ? PACKET_BAD_CHECKSUM : 0);
}

/* A card that joins segments leaves the first one's checksum. It does not look into tunnels. */
static void a_card_vouches_for_the_outermost_checksum(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic->bad_checksums = true;
    traffic_ack(traffic_tcp(traffic, "10.0.0.1:1", "10.0.0.2:2"), TO_SERVER);
    for (unsigned tunnels = 0; tunnels < 2; tunnels++) {
        const GByteArray *frame = traffic_last(traffic)->bytes;
        Decoder decoder = { .settings = &decode_defaults };
        decode_frame(&decoder, &(Frame){ { frame->data, frame->len }, LINK_ETHERNET, .vouched = true });
        g_assert_cmpuint(decoder.packets[0]->header.flags & PACKET_BAD_CHECKSUM, ==,
                         tunnels ? PACKET_BAD_CHECKSUM : 0);
        decoder_clear(&decoder);
        traffic_ip(traffic, "10.0.0.1", "10.0.0.2", IPPROTO_IPIP, traffic_take_ip(traffic));
    }
}

/* The only packet with ports, or NULL. */
static const Packet *datagram_of(Traffic *traffic)
{
    size_t count;
    Packet *const *packets = traffic_packets(traffic, &count);
    const Packet *found = NULL;
    for (size_t i = 0; i < count; i++) {
        g_assert_true(i == 0 ||
                      position_before(packets[i - 1]->header.position, packets[i]->header.position));
        if (packets[i]->header.flags & PACKET_HAS_PORTS) {
            g_assert_null(found);
            found = packets[i];
        }
    }
    return found;
}

static void assert_payload(const Packet *packet, const char *text)
{
    g_assert_nonnull(packet);
    g_assert_cmpmem(packet->payload, packet->header.payload_size, text, strlen(text));
}

#define TEXT "a datagram that is cut into several fragments"

static void fragments_join_in_any_order(void)
{
    static const char *const hosts[][2] = { { "10.0.0.1:1", "10.0.0.2:2" }, { "[::1]:1", "[::2]:2" } };
    for (unsigned round = 0; round < 20; round++) {
        g_autoptr(Traffic) traffic = traffic_new();
        traffic_udp(traffic, hosts[round % 2][0], hosts[round % 2][1], BYTES(TEXT));
        traffic_fragment(traffic, 8);
        TrafficFrame *frames = (TrafficFrame *)traffic->frames->data;
        for (int i = 1; i < (int)traffic->frames->len; i++) {
            TrafficFrame *other = &frames[g_test_rand_int_range(0, i + 1)], moved = *other;
            *other = frames[i];
            frames[i] = moved;
        }
        const Packet *packet = datagram_of(traffic);
        assert_payload(packet, TEXT);
        g_assert_false(packet->header.flags & (PACKET_BAD_CHECKSUM | PACKET_BAD_IP_CHECKSUM));
    }
}

static void fragments_join_inside_a_fragmented_tunnel(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_udp(traffic, "10.0.0.1:1", "10.0.0.2:2", BYTES(TEXT));
    traffic_fragment(traffic, 32);
    Bytes second = traffic_take_ip(traffic), first = traffic_take_ip(traffic);
    for (unsigned i = 0; i < 2; i++) {
        traffic_ip(traffic, "2001:db8::1", "2001:db8::2", IPPROTO_IPIP, i ? second : first);
        traffic_fragment(traffic, 16);
    }
    assert_payload(datagram_of(traffic), TEXT);
}

static void fragments_time_out(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_udp(traffic, "10.0.0.1:1", "10.0.0.2:2", BYTES(TEXT));
    traffic_fragment(traffic, 32);
    traffic_last(traffic)->time += 59 * SECOND;
    g_assert_nonnull(datagram_of(traffic));
    traffic_last(traffic)->time += 2 * SECOND;
    g_assert_null(datagram_of(traffic));
    g_assert_cmpuint(traffic->decoder.counters.of[COUNT_FRAGMENTS_INCOMPLETE], ==, 2);
}

static void the_memcap_drops_the_oldest_fragments(void)
{
    DecodeSettings settings = decode_defaults;
    settings.defrag_memcap = 16384;
    g_autoptr(Traffic) traffic = traffic_new();
    traffic->decoder.settings = &settings;
    for (unsigned i = 0; i < 100; i++) {
        if (i > 0)
            traffic_take_frame(traffic);
        traffic_udp(traffic, "10.0.0.1:1", "10.0.0.2:2", BYTES(TEXT));
        traffic_fragment(traffic, 32);
    }
    assert_payload(datagram_of(traffic), TEXT);
    const uint64_t *counted = traffic->decoder.counters.of;
    g_assert_cmpuint(counted[COUNT_DEFRAG_MEMCAP], >, 0);
    g_assert_cmpuint(counted[COUNT_DEFRAG_MEMCAP] + counted[COUNT_FRAGMENTS_INCOMPLETE], ==, 99);
}

/* Blocks of 8 bytes, filled with the fragment's number, in an ESP packet whose header is block 0. */
static void add_blocks(Traffic *traffic, char number, unsigned first, unsigned count, bool more)
{
    g_autofree char *data = g_strnfill(8 * count, number);
    traffic->ip_id = 7;
    traffic_ip(traffic, "10.0.0.1", "10.0.0.2", IPPROTO_ESP, bytes_of_text(data));
    uint16_t field = htons(first | more << 13);
    memcpy(traffic_last(traffic)->bytes->data + 20, &field, sizeof field);
}

/* The six fragments of Shankar and Paxson's "Active Mapping", which tell the systems apart. */
static void overlaps_follow_the_host_policy(void)
{
    static const char *const outcomes[][2] = {
        { "bsd", "111442333666" },     { "bsd-right", "144422555666" }, { "linux", "111442555666" },
        { "windows", "111422333666" }, { "first", "111422333666" },     { "last", "144442555666" },
    };
    static const unsigned extents[][2] = { { 0, 1 }, { 1, 3 }, { 5, 2 }, { 7, 3 },
                                           { 2, 4 }, { 7, 3 }, { 10, 3 } };
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++) {
        DecodeSettings settings = decode_defaults;
        g_assert_true(
            host_policy_add(&settings.host_policy, host_system_named(outcomes[i][0]), "10.0.0.2/31"));
        g_autoptr(Traffic) traffic = traffic_new();
        traffic->decoder.settings = &settings;
        for (unsigned n = 0; n < G_N_ELEMENTS(extents); n++)
            add_blocks(traffic, '0' + n, extents[n][0], extents[n][1], n + 1 < G_N_ELEMENTS(extents));

        size_t count;
        Packet *const *packets = traffic_packets(traffic, &count);
        g_assert_true(event_list_has(&packets[4]->header.events, EVENT_IPV4_FRAG_OVERLAP));
        const Packet *whole = packets[count - 2];
        g_assert_cmpuint(whole->header.payload_size, ==, 8 * 12);
        char blocks[13] = "";
        for (size_t block = 0; block < 12; block++)
            blocks[block] = (char)whole->payload[8 * block];
        g_assert_cmpstr(blocks, ==, outcomes[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/decode/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], decodes_as_described);
    }
    g_test_add_func("/decode/mangled-frames-stay-in-bounds", mangled_frames_stay_in_bounds);
    g_test_add_func("/decode/nesting-is-bounded", nesting_is_bounded);
    g_test_add_func("/decode/a-snap-length-is-named-as-the-reason", a_snap_length_is_named_as_the_reason);
    g_test_add_func("/decode/checksums-hold-at-every-size", checksums_hold_at_every_size);
    g_test_add_func("/decode/a-card-vouches-for-the-outermost-checksum",
                    a_card_vouches_for_the_outermost_checksum);
    g_test_add_func("/defrag/joins-in-any-order", fragments_join_in_any_order);
    g_test_add_func("/defrag/joins-inside-a-fragmented-tunnel", fragments_join_inside_a_fragmented_tunnel);
    g_test_add_func("/defrag/times-out", fragments_time_out);
    g_test_add_func("/defrag/memcap-drops-the-oldest", the_memcap_drops_the_oldest_fragments);
    g_test_add_func("/defrag/overlaps-follow-the-host-policy", overlaps_follow_the_host_policy);
    return g_test_run();
}
