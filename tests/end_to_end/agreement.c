/* Habits of Suricata that no specification tells, and what picket says where it lacks one. */
#include "tests/support/scanning.h"

#define CLIENT "10.0.0.1:4000"
#define SERVER "192.0.2.1:443"
#define RULE(protocol, options) "alert " protocol " any any -> any any (" options ")\n"

static void bad_checksum(Traffic *traffic)
{
    traffic_udp(traffic, CLIENT, SERVER, BYTES("a"));
    traffic->bad_checksums = true;
    traffic_udp(traffic, CLIENT, SERVER, BYTES("a"));
}

static void no_handshake(Traffic *traffic)
{
    traffic_say(traffic_tcp(traffic, CLIENT, SERVER), TO_SERVER, BYTES("abc"));
}

static void unanswered_request(Traffic *traffic)
{
    traffic_send(traffic_connect(traffic, CLIENT, SERVER), TO_SERVER, BYTES("GET / HTTP/1.1\r\n\r\n"));
}

static void router_solicitation(Traffic *traffic)
{
    traffic_icmp(traffic, "fe80::1", "ff02::2", 133, 0, BYTES("abcdefghijkl"));
}

static void exchange(Traffic *traffic, uint8_t ip_proto, Bytes payload)
{
    for (int i = 0; i < 2; i++) {
        traffic_ip(traffic, "10.0.0.1", "192.0.2.1", ip_proto, payload);
        traffic_ip(traffic, "192.0.2.1", "10.0.0.1", ip_proto, payload);
    }
}

static void esp_both_ways(Traffic *traffic)
{
    exchange(traffic, IPPROTO_ESP, BYTES("abcdefghijkl"));
}

static void tunnel_both_ways(Traffic *traffic)
{
    traffic_udp(traffic, "10.1.1.1:1", "10.2.2.2:2", BYTES("a"));
    exchange(traffic, IPPROTO_IPIP, traffic_take_ip(traffic));
}

static void thrice_encoded_body(Traffic *traffic)
{
    TrafficTcp *tcp = traffic_connect(traffic, CLIENT, SERVER);
    traffic_say(tcp, TO_SERVER, BYTES("GET / HTTP/1.0\r\n\r\n"));
    traffic_say(tcp, TO_CLIENT, BYTES("HTTP/1.0 200 OK\r\nContent-Encoding: gzip, gzip, gzip\r\n\r\nbody"));
    traffic_close(tcp);
}

#define RPC_AFTER_TYPE "\0\0\0\2\0\0\0\7\0\0\0\2\0\0\0\3"

static void rpc_calls(Traffic *traffic)
{
    traffic_udp(traffic, CLIENT, SERVER, BYTES("xxid\0\0\0\0" RPC_AFTER_TYPE));
    traffic_udp(traffic, CLIENT, SERVER, BYTES("xxid\0\0\0\1" RPC_AFTER_TYPE));
    traffic_udp(traffic, CLIENT, SERVER, bytes_head(BYTES("xxid\0\0\0\0" RPC_AFTER_TYPE), 23));
    traffic_say(traffic_connect(traffic, CLIENT, SERVER), TO_SERVER,
                BYTES("\x80\0\0\30xxid\0\0\0\0" RPC_AFTER_TYPE));
}

static void dns_in_http2(Traffic *traffic)
{
    traffic_say(traffic_connect(traffic, CLIENT, SERVER), TO_SERVER,
                BYTES("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\x3b\1\5\0\0\0\1\x53\27application/dns-message"
                      "\4\40/?dns=AAABAAABAAAAAAAAAWEAAAEAAQ"));
}

typedef struct {
    const char *name;
    void (*send)(Traffic *traffic);
    const char *rules, *sids, *flags;
    const char *blind; /* a reason under `not_inspected` that must count one */
} Case;

/* clang-format off */
static const Case cases[] = {
    { "checksum-keywords-work-without-validation", bad_checksum,
      RULE("udp", "udpv4-csum:valid; ipv4-csum:valid; sid:1;") RULE("udp", "udpv4-csum:invalid; sid:2;"),
      "1 2", "-k none" },
    { "tcp-stream-reads-a-payload-outside-any-stream", no_handshake,
      RULE("tcp-stream", "content:\"abc\"; sid:1;") RULE("tcp", "flow:only_stream; content:\"abc\"; sid:2;"), "1" },
    { "protocol-is-found-at-the-end-of-a-flow", unanswered_request,
      RULE("http", "sid:1;") RULE("http", "flow:established; sid:2;"), "1" },
    { "icmpv6-payload-starts-after-the-checksum", router_solicitation,
      RULE("icmp", "content:\"abcd\"; startswith; endswith; sid:1;"), "1" },
    { "esp-has-a-flow-each-way", esp_both_ways,
      RULE("ip", "sid:1;") RULE("ip", "flow:established; sid:2;"), "1 1" },
    { "carriers-have-no-direction", tunnel_both_ways,
      RULE("ip", "ip_proto:4; sid:1;") RULE("ip", "flow:to_client; sid:2;"), "1" },
    { "packet-alert-max-of-0-hides-nothing", no_handshake,
      RULE("tcp", "content:\"abc\"; sid:1;"), "1", "--set packet-alert-max=0" },
    { "body-raises-events-though-no-rule-reads-it", thrice_encoded_body,
      RULE("http", "flow:to_client; app-layer-event:http.too_many_encoding_layers; sid:1;"), "1" },
    { "rpc-matches-whole-calls", rpc_calls,
      RULE("udp", "rpc:7; sid:1;") RULE("udp", "rpc:7,1,*; sid:2;") RULE("tcp", "rpc:7, *, 3; sid:3;"), "1 3" },
    { "dns-in-http2-is-no-longer-http", dns_in_http2,
      RULE("dns", "dns.query; content:\"a\"; sid:1;") RULE("http2", "http.uri; content:\"/\"; sid:2;")
      RULE("http", "http.uri; content:\"/\"; sid:3;"), "1 2", .blind = "doh_flows" },
};
/* clang-format on */

static void case_gives_its_alerts(const void *data)
{
    const Case *row = data;
    g_autoptr(Traffic) traffic = traffic_new();
    row->send(traffic);
    g_autoptr(Scanned) scanned = scan_traffic(traffic, (Scanning){ row->rules, .flags = row->flags });
    g_assert_cmpstr(scanned->sids, ==, row->sids);
    if (row->blind)
        g_assert_cmpint(scanned_blind(scanned, row->blind), ==, 1);
}

static void spoilt_handshake_is_not_called_missing(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic->bad_checksums = true;
    unanswered_request(traffic);
    g_autoptr(Scanned) scanned = scan_traffic(traffic, (Scanning){ RULE("http", "sid:1;") });
    g_assert_cmpint(scanned_blind(scanned, "bad_checksum"), ==, 4);
    g_assert_cmpint(scanned_blind(scanned, "tcp_no_handshake"), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/agreement/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], case_gives_its_alerts);
    }
    g_test_add_func("/agreement/spoilt-handshake-is-not-called-missing",
                    spoilt_handshake_is_not_called_missing);
    return g_test_run();
}
