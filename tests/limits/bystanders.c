/* While a flood exhausts one limit, other traffic still alerts, and that limit's counter rises. */
#include "tests/limits/floods.h"
#include "tests/support/scanning.h"
#include "tests/support/tls.h"

#define TO(port) " any any -> any " #port " "

/* clang-format off */
static const char rules[] =
    "alert http" TO(81) "(http.uri; content:\"/begun-before\"; sid:1;)\n"
    "alert http" TO(81) "(http.uri; content:\"/begun-during\"; sid:2;)\n"
    "alert http any 81 -> any any (file.data; content:\"inflated\"; sid:3;)\n"
    "alert udp" TO(1) "(content:\"in two fragments\"; sid:4;)\n"
    "alert udp" TO(2) "(content:\"set\"; xbits:set,seen,track ip_src,expire 600; noalert; sid:50;)\n"
    "alert udp" TO(2) "(content:\"test\"; xbits:isset,seen,track ip_src; sid:5;)\n"
    "alert udp" TO(2) "(content:\"t\"; threshold:type threshold,track by_src,count 2,seconds 600; sid:6;)\n"
    "alert http" TO(443) "(http.uri; content:\"/secret-before\"; sid:7;)\n"
    "alert http" TO(443) "(http.uri; content:\"/secret-during\"; sid:8;)\n"
    /* These are for the floods to keep busy. */
    "alert udp" TO(9) "(content:\"flood\"; threshold:type both,track by_src,count 9,seconds 600; sid:90;)\n"
    "alert udp" TO(9) "(content:\"flood\"; xbits:set,flooded,track ip_src,expire 600; noalert; sid:91;)\n"
    "alert udp" TO(7) "(content:\"a\"; content:\"a\"; distance:0; within:900; content:\"b\"; within:1; sid:92;)\n";
/* clang-format on */

#define FLOW_CAP(size) "--set flow.memcap=" size " --set stream.memcap=0 --set stream.reassembly.memcap=0"

typedef struct {
    const char *name, *flood;
    size_t parts;
    const char *flags;
    const char *counter;
    bool takes_old_fragments; /* as its own are just like the bystander's, and younger */
} Row;

static const Row rows[] = {
    { "flows/syn", "syn", 50000, FLOW_CAP("4mb"), "flow_evicted" },
    { "flows/udp", "udp", 50000, FLOW_CAP("4mb"), "flow_evicted" },
    { "flows/aimed-at-one-shard", "aimed", 50000, FLOW_CAP("16mb") " --threads 4", "flow_evicted" },
    { "flows/handshakes", "handshakes", 25000, FLOW_CAP("4mb"), "flow_evicted" },
    { "flows/no-room-to-double-the-index", "udp", 120000, FLOW_CAP("22mb"), "flow_evicted" },
    { "reassembly/wide-holes", "wide-holes", 1000, FLOW_CAP("8mb"), "flow_evicted" },
    { "reassembly/many-holes", "many-holes", 20, FLOW_CAP("8mb"), "stream_scattered" },
    { "fragments/incomplete", "fragments", 4000, "--set defrag.memcap=1mb", "defrag_memcap", true },
    { "fragments/repeated", "repeated-fragment", 4000, "--set defrag.memcap=2mb", "fragment_limit" },
    { "tunnel-depth", "tunnels", 1000, "", "too_many_layers" },
    { "headers/many-fields", "many-fields", 300, FLOW_CAP("8mb"), "http_malformed" },
    { "headers/endless", "endless-headers", 300, FLOW_CAP("8mb"), "flow_evicted" },
    { "transactions", "transactions", 40, FLOW_CAP("16mb"), "transaction_limit" },
    { "http2-streams", "http2-streams", 60, FLOW_CAP("16mb"), "http2_stream_limit" },
    { "inflation/gzip", "gzip", 600, FLOW_CAP("8mb"), "http_body_limit" },
    { "inflation/deflate", "deflate", 600, FLOW_CAP("8mb"), "http_body_limit" },
    { "inflation/brotli", "brotli", 600, FLOW_CAP("8mb"), "http_body_limit" },
    { "inflation/nested", "nested", 600, FLOW_CAP("8mb"), "http_body_limit" },
    { "steps-per-rule", "backtracking", 200, "", "rule_step_limit" },
    { "thresholds-and-xbits", "udp", 10000, "--set detect.thresholds.memcap=256kb", "threshold_memcap" },
    { "decryption", "hellos", 5000, "--set decryption.memcap=1mb", "tls_memcap" },
};

typedef struct {
    const Row *row;
    Traffic *traffic;
    TlsSite *site;
    unsigned parts_added;
} Scene;

/* What a bystander has begun, and is yet to finish. */
typedef struct {
    TrafficTcp *plain;
    Tls *secret;
    Bytes last_fragment;
} Exchange;

static void flood(Scene *scene, unsigned percent)
{
    FloodPart *add = flood_named(scene->row->flood)->add;
    for (unsigned i = 0; i < MAX(scene->row->parts * percent / 100, 1); i++)
        add(scene->traffic, scene->parts_added++);
}

static Exchange begin(Scene *scene, const char *client)
{
    Traffic *traffic = scene->traffic;
    Exchange exchange = { traffic_connect(traffic, client, VICTIM_SERVER ":81") };
    traffic_say(exchange.plain, TO_SERVER, BYTES("GET /begun-"));
    exchange.secret =
        tls_connect(scene->site, traffic_connect(traffic, client, VICTIM_SERVER ":443"), (TlsOptions){ 0 });
    tls_say(exchange.secret, TO_SERVER, BYTES("GET /secret-"));
    traffic_udp(traffic, client, VICTIM_SERVER ":1", BYTES("in two fragments"));
    traffic_fragment(traffic, 16);
    exchange.last_fragment = traffic_take_frame(traffic);
    return exchange;
}

/* The word lies just within the body's limit, and far more follows it. */
static void answer_in_brotli(TrafficTcp *tcp)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned line = 0; text->len < 400 << 10; line++)
        g_string_append_printf(text, "The information about the government of %u countries.\n", line % 1700);
    g_string_insert(text, 99 << 10, "inflated");
    g_autoptr(GBytes) body = brotli_encode((Bytes){ (const uint8_t *)text->str, text->len });
    traffic_say(tcp, TO_CLIENT, BYTES("HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\n"));
    traffic_say(tcp, TO_CLIENT, (Bytes){ g_bytes_get_data(body, NULL), g_bytes_get_size(body) });
}

static void finish(Scene *scene, Exchange exchange, Bytes rest_of_request)
{
    traffic_say(exchange.plain, TO_SERVER, rest_of_request);
    answer_in_brotli(exchange.plain);
    traffic_close(exchange.plain);
    tls_say(exchange.secret, TO_SERVER, rest_of_request);
    tls_close(exchange.secret);
    tls_free(exchange.secret);
    traffic_frame(scene->traffic, exchange.last_fragment);
}

static void play(Scene *scene)
{
    Exchange before = begin(scene, VICTIM_CLIENT ":1001");
    traffic_udp(scene->traffic, VICTIM_CLIENT ":1", VICTIM_SERVER ":2", BYTES("set"));
    flood(scene, 60);
    Exchange during = begin(scene, VICTIM_CLIENT ":1002");
    flood(scene, 2);
    finish(scene, during, BYTES("during HTTP/1.1\r\nHost: a\r\n\r\n"));
    flood(scene, 30);
    finish(scene, before, BYTES("before HTTP/1.1\r\nHost: a\r\n\r\n"));
    traffic_udp(scene->traffic, VICTIM_CLIENT ":1", VICTIM_SERVER ":2", BYTES("test"));
    flood(scene, 8);
}

static void test_row(const void *data)
{
    const Row *row = data;
    g_autoptr(Traffic) traffic = traffic_new();
    g_autoptr(TlsSite) site = tls_site_new();
    traffic->tick = 10;
    play(&(Scene){ row, traffic, site });

    g_autofree char *flags = g_strconcat("--engine cpu --threads 1 ", row->flags, NULL);
    g_autoptr(Scanned) scanned =
        scan_traffic(traffic, (Scanning){ rules, .flags = flags, .keylog = site->keylog->str });
    g_assert_cmpstr(scanned->sids, ==,
                    row->takes_old_fragments ? "2 3 8 4 1 3 7 5 6" : "2 3 8 4 1 3 7 4 5 6");
    g_assert_cmpint(scanned_blind(scanned, row->counter), >, 0);
    g_assert_cmpint(scanned_blind(scanned, "flow_memcap"), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/bystanders/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_row);
    }
    return g_test_run();
}
