/* Whatever is wrong with a capture's packets, picket exits 0 and writes JSON in UTF-8. */
#include <pcap/pcap.h>

#include "tests/properties/property.h"
#include "tests/support/tls.h"

enum { WAYS = 200, MOST_BYTES_OF_A_PACKET = 4 };

#define REQUEST "POST /caf%c3%a9?a HTTP/1.1\r\nHost: a.example\r\nUser-Agent: é\r\nContent-Length: 1\r\n\r\na"
#define RESPONSE                                                                  \
    "HTTP/1.1 200 OK\r\nContent-Disposition: attachment; filename=\"é.txt\"\r\n" \
    "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"

static const char own_rules[] = "alert ip any any -> any any (dsize:>0; sid:1;)\n"
                                "alert http any any -> any any (http.uri; content:\"/\"; sid:2;)\n"
                                "alert ip any any -> any any (file.data; content:\"a\"; sid:3;)\n"
                                "alert dns any any -> any any (dns.query; content:\"a\"; sid:4;)\n"
                                "alert tls any any -> any any (tls.cert_subject; content:\"=\"; sid:5;)\n";

/* The client speaks first, and then each side in turn. */
static void converse(Traffic *traffic, const char *server, const char *const *turns)
{
    TrafficTcp *tcp = traffic_connect(traffic, "10.0.0.1:1000", server);
    for (unsigned i = 0; turns[i]; i++)
        traffic_say(tcp, i % 2 ? TO_CLIENT : TO_SERVER, bytes_of_text(turns[i]));
    traffic_close(tcp);
}

static void converse_in_tls(Traffic *traffic, TlsSite *site, const char *client, const char *suite)
{
    g_autoptr(Tls) tls =
        tls_connect(site, traffic_connect(traffic, client, "[2001:db8::2]:443"), (TlsOptions){ suite });
    tls_say(tls, TO_SERVER, BYTES(REQUEST));
    tls_say(tls, TO_CLIENT, BYTES(RESPONSE));
    tls_close(tls);
}

static Traffic *varied_traffic(TlsSite *site)
{
    Traffic *traffic = traffic_new();
    converse(traffic, "10.0.0.2:80", (const char *[]){ REQUEST, RESPONSE, REQUEST, RESPONSE, NULL });
    converse(traffic, "10.0.0.2:22", (const char *[]){ "SSH-2.0-é\r\n", "SSH-2.0-b c\r\n", NULL });
    converse(traffic, "10.0.0.2:21", (const char *[]){ "USER é\r\n", "230 ok\r\n", "RETR a\r\n", NULL });
    converse(traffic, "10.0.0.2:25",
             (const char *[]){ "EHLO é\r\nMAIL FROM:<é@a>\r\nRCPT TO:<b@c>\r\nDATA\r\n",
                               "220 a\r\n250 b\r\n250 c\r\n250 d\r\n354 e\r\n",
                               "To: é\r\nContent-Type: text/plain; name=é\r\n\r\na\r\n.\r\n", "250 f\r\n",
                               NULL });
    converse_in_tls(traffic, site, "[2001:db8::1]:1000", "ECDHE-ECDSA-AES128-GCM-SHA256");
    converse_in_tls(traffic, site, "[2001:db8::1]:1001", "TLS_AES_128_GCM_SHA256");
    traffic->vlan = 7;
    traffic_udp(traffic, "10.0.0.1:1000", "10.0.0.2:53", BYTES("\0\1\1\0\0\1\0\0\0\0\0\0\2é\1a\0\0\20\0\1"));
    traffic_udp(traffic, "10.0.0.2:53", "10.0.0.1:1000",
                BYTES("\0\1\201\0\0\1\0\1\0\0\0\0\2é\1a\0\0\20\0\1\300\14\0\20\0\1\0\0\0\1\0\3\2é"));
    traffic_fragment(traffic, 16);
    traffic_udp(traffic, "10.0.0.1:1", "10.0.0.2:2", BYTES("in a tunnel"));
    traffic_ip(traffic, "10.1.0.1", "10.1.0.2", IPPROTO_IPIP, traffic_take_ip(traffic));
    traffic_unreachable(traffic, "10.1.0.2", "10.1.0.1");
    return traffic;
}

static Traffic *traffic_of_file(const char *path)
{
    char error[PCAP_ERRBUF_SIZE];
    pcap_t *file = pcap_open_offline(path, error);
    if (!file)
        g_error("%s", error);
    Traffic *traffic = traffic_new();
    traffic->link_type = pcap_datalink(file);
    struct pcap_pkthdr *header;
    const uint8_t *bytes;
    int status;
    while ((status = pcap_next_ex(file, &header, &bytes)) == 1) {
        traffic->now = header->ts.tv_sec * SECOND + header->ts.tv_usec;
        traffic_frame(traffic, (Bytes){ bytes, header->caplen });
        traffic_last(traffic)->missing = header->len - header->caplen;
    }
    g_assert_cmpint(status, ==, PCAP_ERROR_BREAK);
    pcap_close(file);
    return traffic;
}

/* Doing it again with the same seed undoes it. */
static void flip_bytes(Traffic *traffic, uint32_t seed)
{
    g_random_set_seed(seed);
    int percent = pick(1, 50);
    for (unsigned i = 0; i < traffic->frames->len; i++) {
        GByteArray *frame = g_array_index(traffic->frames, TrafficFrame, i).bytes;
        if (frame->len == 0 || !chance(percent))
            continue;
        for (int left = pick(1, MOST_BYTES_OF_A_PACKET); left > 0; left--) {
            uint8_t *byte = frame->data + pick(0, (int)frame->len - 1);
            *byte ^= pick(1, UINT8_MAX);
        }
    }
}

/* What every test damages, and what comes of it whole. */
static struct {
    Traffic *traffic;
    Scanning scanning;
    Scanned *scanned;
} whole;

static unsigned ways_tried, ways_that_told;

/* All but the last record, which has the stats and so the time of day. */
static Bytes before_stats(const Scanned *scanned)
{
    return bytes_head(bytes_of_text(scanned->eve), g_strrstr(scanned->eve, "{\"timestamp\"") - scanned->eve);
}

/* The scan checks the exit status and parses each line. */
static void check_damage(void)
{
    uint32_t seed = g_random_int();
    flip_bytes(whole.traffic, seed);
    g_autoptr(Scanned) scanned = property_scan(whole.traffic, whole.scanning);
    flip_bytes(whole.traffic, seed);
    ways_tried++;
    ways_that_told += !bytes_equal(before_stats(scanned), before_stats(whole.scanned));
}

static void damage_reaches_the_records(void)
{
    g_assert_cmpuint(2 * ways_that_told, >=, ways_tried);
}

static void own_traffic_gives_every_record(void)
{
    assert_has_every_record(whole.scanned);
    g_assert_nonnull(strstr(whole.scanned->eve, "\"decrypted\":true"));
}

int main(int argc, char **argv)
{
    g_autofree char *capture_path = NULL, *rules_path = NULL, *rules = NULL;
    const GOptionEntry options[] = {
        { "capture", 0, 0, G_OPTION_ARG_FILENAME, &capture_path, "Damage this capture's packets", "FILE" },
        { "rules", 0, 0, G_OPTION_ARG_FILENAME, &rules_path, "Scan with these rules", "FILE" },
        { NULL },
    };
    property_init(&argc, &argv, options);
    if (rules_path && !g_file_get_contents(rules_path, &rules, NULL, NULL))
        g_error("cannot read %s", rules_path);

    g_autoptr(TlsSite) site = tls_site_new();
    g_autoptr(Traffic) traffic = whole.traffic =
        capture_path ? traffic_of_file(capture_path) : varied_traffic(site);
    whole.scanning =
        (Scanning){ rules ? rules : own_rules, .flags = every_record_flags, .keylog = site->keylog->str };
    g_autoptr(Scanned) scanned = scan_traffic(traffic, whole.scanning);
    whole.scanned = scanned;

    if (!capture_path)
        g_test_add_func("/whole/gives-every-record", own_traffic_gives_every_record);
    property_add("damage", WAYS, check_damage);
    g_test_add_func("/damage/reaches-the-records", damage_reaches_the_records);
    return g_test_run();
}
