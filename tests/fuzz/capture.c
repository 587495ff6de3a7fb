/* Capture files, and the packets in them. */
#include <fcntl.h>

#include "node/decrypt/rewrite.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/targets.h"
#include "tests/support/tls.h"

void fuzz_capture(Bytes input)
{
    const ScanSettings *settings = &site_get()->settings;
    g_autoptr(GArray) inputs = inputs_of(input);
    g_autoptr(Feed) feed = feed_new(inputs, &settings->capture, 1, NULL);
    g_autoptr(Keys) keys = keys_new(&settings->decrypt, NULL, false, NULL);
    keys_look_ahead(keys, inputs);
    Counters counters = { 0 };
    for (PacketRun run; feed && feed_next(feed, 0, &counters, &run);)
        for (size_t i = 0; i < run.secrets_count; i++)
            keys_take_embedded(keys, &run.secrets[i]);
}

/* A section of pcapng, and a block of secrets. */
void sow_capture(void)
{
    seed_keep("capture", BYTES("\n\r\r\n\0\0\0\x1c\x1a\x2b\x3c\x4d\0\1\0\0\0\0\0\0\0\0\0\0\0\0\0\x1c"
                               "\0\0\0\n\0\0\0\x18TLSK\0\0\0\4# a\n\0\0\0\x18"));
}

/* The input is a link type of two bytes, and a frame. */
void fuzz_decode(Bytes input)
{
    static Decoder decoder = { &decode_defaults };
    Cursor cursor = cursor_over(input);
    Frame frame = { .link_type = cursor_be(&cursor, 2) };
    frame.bytes = cursor_rest(&cursor);
    decoder_reset(&decoder);
    if (link_type_is_decoded(frame.link_type))
        decode_frame(&decoder, &frame);
    for (size_t i = 0; i < decoder.count; i++) {
        Bytes payload = packet_payload(decoder.packets[i]);
        g_assert_true(payload.length == 0 ||
                      (payload.at >= input.at && payload.at + payload.length <= input.at + input.length));
    }
}

void fuzz_packets(Bytes input)
{
    site_scan(input);
}

/* The input is a key log, and a capture. */
void fuzz_rewrite(Bytes input)
{
    const ScanSettings *settings = &site_get()->settings;
    g_autoptr(GArray) keylog = inputs_of(part_take(&input));
    g_autoptr(GArray) inputs = inputs_of(input);
    g_autoptr(Keys) keys = keys_new(&settings->decrypt, &g_array_index(keylog, Input, 0), false, NULL);
    if (!keys)
        return;
    Counters counters = { 0 };
    const Rewrite rewrite = {
        inputs,
        &settings->capture,
        { keys, NULL, &settings->decrypt, &settings->flow, settings->decrypt.memcap, &counters },
        frame_writer_new(open("/dev/null", O_WRONLY | O_CLOEXEC), "output", NULL),
    };
    feed_free(rewrite_run(&rewrite, NULL));
    g_assert_true(frame_writer_close(rewrite.writer, NULL));
}

static void sow_connection(const char *suite)
{
    g_autoptr(TlsSite) site = tls_site_new();
    g_autoptr(Traffic) traffic = traffic_new();
    g_autoptr(Tls) tls =
        tls_connect(site, traffic_connect(traffic, "10.0.0.1:1000", "10.0.0.2:443"), (TlsOptions){ suite });
    tls_say(tls, TO_SERVER, BYTES("GET /a HTTP/1.0\r\n\r\n"));
    tls_change_keys(tls, TO_SERVER);
    tls_say(tls, TO_CLIENT, BYTES("HTTP/1.0 200 OK\r\n\r\na"));
    tls_close(tls);

    g_autoptr(GBytes) pcap = traffic_pcap(traffic);
    g_autoptr(GByteArray) seed = g_byte_array_new();
    seed_add_part(seed, bytes_of_text(site->keylog->str));
    seed_add_part(seed, bytes_of_block(pcap));
    seed_keep("rewrite", bytes_of_array(seed));
}

void sow_rewrite(void)
{
    sow_connection("TLS_AES_256_GCM_SHA384");
    sow_connection("ECDHE-ECDSA-CHACHA20-POLY1305");
}
