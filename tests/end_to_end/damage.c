/* Whatever is wrong with a capture's packets, picket exits 0 and writes JSON in UTF-8. */
#include "tests/support/scanning.h"
#include "tests/support/tls.h"

enum { WAYS = 200, MOST_BYTES_OF_A_PACKET = 4 };

#define REQUEST "POST /caf%c3%a9?a HTTP/1.1\r\nHost: a.example\r\nUser-Agent: é\r\nContent-Length: 1\r\n\r\na"
#define RESPONSE                                                                  \
    "HTTP/1.1 200 OK\r\nContent-Disposition: attachment; filename=\"é.txt\"\r\n" \
    "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"

static const char rules[] = "alert ip any any -> any any (dsize:>0; sid:1;)\n"
                            "alert http any any -> any any (http.uri; content:\"/\"; sid:2;)\n"
                            "alert ip any any -> any any (file.data; content:\"a\"; sid:3;)\n"
                            "alert dns any any -> any any (dns.query; content:\"a\"; sid:4;)\n"
                            "alert tls any any -> any any (tls.cert_subject; content:\"=\"; sid:5;)\n";

#define LOGGED(type) " --set outputs.0.eve-log.types." #type

/* Bad checksums would keep the damage from the parsers. */
/* clang-format off */
static const char flags[] =
    "-k none --engine cpu --set outputs.0.eve-log.enabled=yes" LOGGED(0.alert.payload-printable=yes)
    LOGGED(1=http) LOGGED(2=dns) LOGGED(3=tls) LOGGED(4=ssh) LOGGED(5=smtp) LOGGED(6=files) LOGGED(7=flow);
/* clang-format on */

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

/* Doing it again with the same seed undoes it. */
static void flip_bytes(Traffic *traffic, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    double share = 0.5 * seed / WAYS;
    for (unsigned i = 0; i < traffic->frames->len; i++) {
        GByteArray *frame = g_array_index(traffic->frames, TrafficFrame, i).bytes;
        if (g_rand_double(random) >= share)
            continue;
        for (int left = g_rand_int_range(random, 0, MOST_BYTES_OF_A_PACKET); left >= 0; left--) {
            uint8_t *byte = frame->data + g_rand_int_range(random, 0, (int)frame->len);
            *byte ^= g_rand_int_range(random, 1, 256);
        }
    }
}

static void assert_has_every_record(const Scanned *scanned)
{
    static const char *const types[] = { "alert", "http", "dns", "tls", "ssh", "smtp", "fileinfo", "flow" };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_autofree char *member = g_strdup_printf("\"event_type\":\"%s\"", types[i]);
        g_assert_nonnull(strstr(scanned->eve, member));
    }
    g_assert_nonnull(strstr(scanned->eve, "\"decrypted\":true"));
}

/* scan_traffic() checks the exit status and parses each line. */
static void test_changed_bytes(void)
{
    g_autoptr(TlsSite) site = tls_site_new();
    g_autoptr(Traffic) traffic = varied_traffic(site);
    const Scanning scanning = { rules, .flags = flags, .keylog = site->keylog->str };
    g_autoptr(Scanned) whole = scan_traffic(traffic, scanning);
    assert_has_every_record(whole);
    unsigned changed = 0;
    for (unsigned seed = 1; seed <= WAYS; seed++) {
        flip_bytes(traffic, seed);
        g_autoptr(Scanned) scanned = scan_traffic(traffic, scanning);
        g_assert_true(g_utf8_validate(scanned->eve, -1, NULL));
        changed += !g_str_equal(scanned->eve, whole->eve);
        flip_bytes(traffic, seed);
    }
    g_assert_cmpuint(changed, >, WAYS / 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/damage/changed-bytes-give-exit-0-and-json", test_changed_bytes);
    return g_test_run();
}
