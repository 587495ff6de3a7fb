/*
 * make-tls-traffic CONNECTIONS MEGABYTES PREFIX [CONTENT]
 *
 * Writes PREFIX.pcap with HTTP inside TLS, its key log PREFIX.keys, and the same exchanges without TLS as
 * PREFIX-clear.pcap. The connections take turns at the six pairs of version and cipher, and run a hundred at
 * a time. Bodies are cut from the file CONTENT, or else are made-up HTML.
 */
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/tls.h"

enum { AT_A_TIME = 100, EXCHANGES = 4, PCAP_HEADER_SIZE = 24, MADE_UP_SIZE = 4 << 20 };

static const char *const suites[] = {
    "TLS_AES_128_GCM_SHA256",        "TLS_AES_256_GCM_SHA384",        "TLS_CHACHA20_POLY1305_SHA256",
    "ECDHE-ECDSA-AES128-GCM-SHA256", "ECDHE-ECDSA-AES256-GCM-SHA384", "ECDHE-ECDSA-CHACHA20-POLY1305",
};

typedef struct {
    Traffic *traffic;
    FILE *file;
} Capture;

typedef struct {
    TlsSite *site;
    Capture sealed, clear;
    GString *content;
    size_t body_size;
    GRand *random;
} Maker;

static Capture capture_open(const char *prefix, const char *suffix)
{
    g_autofree char *path = g_strconcat(prefix, suffix, NULL);
    Capture capture = { traffic_new(), fopen(path, "w") };
    if (!capture.file)
        g_error("cannot write %s", path);
    capture.traffic->tick = 10;
    return capture;
}

static void capture_flush(const Capture *capture)
{
    g_autoptr(GBytes) pcap = traffic_pcap(capture->traffic);
    size_t size, skipped = ftell(capture->file) > 0 ? PCAP_HEADER_SIZE : 0;
    const uint8_t *bytes = g_bytes_get_data(pcap, &size);
    if (fwrite(bytes + skipped, 1, size - skipped, capture->file) != size - skipped ||
        fflush(capture->file) != 0)
        g_error("cannot write a capture");
    g_array_set_size(capture->traffic->frames, 0);
}

static GString *made_up_html(GRand *random)
{
    static const char *const words[] = { "<div class=\"", "\">",   "</div>\n", "<a href=\"/", "function(",
                                         "){ return ",    "; }\n", " the ",    " ",           " " };
    GString *text = g_string_new(NULL);
    while (text->len < MADE_UP_SIZE) {
        g_string_append(text, words[g_rand_int_range(random, 0, G_N_ELEMENTS(words))]);
        for (int letters = g_rand_int_range(random, 2, 10); letters > 0; letters--)
            g_string_append_c(text, (char)g_rand_int_range(random, 'a', 'z' + 1));
    }
    return text;
}

static GString *content_of(const char *path)
{
    g_autofree char *text = NULL;
    size_t size;
    if (!g_file_get_contents(path, &text, &size, NULL) || size == 0)
        g_error("cannot read %s", path);
    return g_string_new_len(text, (gssize)size);
}

static GString *new_message(const Maker *maker, Direction direction)
{
    GString *message = g_string_new(NULL);
    if (direction == TO_SERVER) {
        g_string_printf(
            message,
            "GET /articles/%u.html HTTP/1.1\r\nHost: " TLS_SERVER_NAME "\r\nAccept: text/html\r\n"
            "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0\r\n\r\n",
            g_rand_int(maker->random));
        return message;
    }
    g_string_printf(message, "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %zu\r\n\r\n",
                    maker->body_size);
    for (size_t left = maker->body_size, size; left > 0; left -= size) {
        size_t start = g_rand_int(maker->random) % maker->content->len;
        size = MIN(left, maker->content->len - start);
        g_string_append_len(message, maker->content->str + start, (gssize)size);
    }
    return message;
}

static void add_connections(const Maker *maker, unsigned first, unsigned count)
{
    Tls *sealed[AT_A_TIME];
    TrafficTcp *clear[AT_A_TIME];
    for (unsigned i = 0, number = first; i < count; i++, number++) {
        g_autofree char *client =
            g_strdup_printf("10.%u.%u.%u:40000", number >> 16 & 255, number >> 8 & 255, number & 255);
        sealed[i] = tls_connect(maker->site, traffic_connect(maker->sealed.traffic, client, "192.0.2.1:443"),
                                (TlsOptions){ suites[number % G_N_ELEMENTS(suites)] });
        clear[i] = traffic_connect(maker->clear.traffic, client, "192.0.2.1:443");
    }
    for (unsigned turn = 0; turn < 2 * EXCHANGES * count; turn++) {
        Direction direction = turn / count % 2 ? TO_CLIENT : TO_SERVER;
        g_autoptr(GString) message = new_message(maker, direction);
        tls_say(sealed[turn % count], direction, (Bytes){ (const uint8_t *)message->str, message->len });
        traffic_say(clear[turn % count], direction, (Bytes){ (const uint8_t *)message->str, message->len });
    }
    for (unsigned i = 0; i < count; i++) {
        tls_close(sealed[i]);
        tls_free(sealed[i]);
        traffic_close(clear[i]);
    }
}

int main(int argc, char **argv)
{
    guint64 connections, megabytes;
    if (argc < 4 || !g_ascii_string_to_unsigned(argv[1], 10, 1, 1 << 24, &connections, NULL) ||
        !g_ascii_string_to_unsigned(argv[2], 10, 0, 1 << 20, &megabytes, NULL)) {
        fputs("usage: make-tls-traffic CONNECTIONS MEGABYTES PREFIX [CONTENT]\n", stderr);
        return 2;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(TlsSite) site = tls_site_new();
    g_autoptr(GString) content = argv[4] ? content_of(argv[4]) : made_up_html(random);
    const Maker maker = { site,
                          capture_open(argv[3], ".pcap"),
                          capture_open(argv[3], "-clear.pcap"),
                          content,
                          megabytes * 1000000 / connections / EXCHANGES,
                          random };
    for (unsigned done = 0; done < connections; done += AT_A_TIME) {
        add_connections(&maker, done, MIN(connections - done, AT_A_TIME));
        capture_flush(&maker.sealed);
        capture_flush(&maker.clear);
    }
    traffic_free(maker.sealed.traffic);
    traffic_free(maker.clear.traffic);
    g_autofree char *path = g_strconcat(argv[3], ".keys", NULL);
    return g_file_set_contents(path, site->keylog->str, -1, NULL) ? 0 : 1;
}
