#include "tests/decrypt/trial.h"

#include <sys/mman.h>
#include <unistd.h>

#include "node/decrypt/decryptor.h"

enum { SERVER_PORT = 443 };

Trial *trial_new(void)
{
    Trial *trial = g_new(Trial, 1);
    *trial = (Trial){ tls_site_new(), traffic_new() };
    return trial;
}

/* For compare-with-tshark. */
static void keep_capture(const Trial *trial, const char *folder)
{
    g_autofree char *name = g_strdelimit(g_strdup(g_test_get_path() + 1), "/", '-');
    g_autofree char *capture = g_strdup_printf("%s/%s.pcap", folder, name),
                    *keys = g_strdup_printf("%s/%s.keys", folder, name);
    traffic_save(trial->traffic, capture);
    g_assert_true(g_file_set_contents(keys, trial->site->keylog->str, -1, NULL));
}

void trial_free(Trial *trial)
{
    if (g_getenv("PICKET_CAPTURES"))
        keep_capture(trial, g_getenv("PICKET_CAPTURES"));
    tls_site_free(trial->site);
    traffic_free(trial->traffic);
    g_free(trial);
}

TrafficTcp *trial_dial(Trial *trial)
{
    unsigned number = ++trial->connection_count;
    g_autofree char *client = g_strdup_printf("10.0.%u.%u:40000", number >> 8, number & 255);
    return traffic_connect(trial->traffic, client, "192.0.2.1:443");
}

Tls *trial_connect(Trial *trial, TlsOptions options)
{
    return tls_connect(trial->site, trial_dial(trial), options);
}

void tls_exchange(Tls *tls)
{
    tls_say(tls, TO_SERVER, BYTES(REQUEST("/hidden")));
    tls_say(tls, TO_CLIENT, BYTES(RESPONSE("loot")));
    tls_close(tls);
    tls_free(tls);
}

static int file_of(const char *text)
{
    int fd = memfd_create("keys", MFD_CLOEXEC);
    g_assert_cmpint(pwrite(fd, text, strlen(text), 0), ==, strlen(text));
    return fd;
}

Scanned *trial_scan(const Trial *trial, const char *keylog, Scanning scanning)
{
    scanning.keylog = keylog;
    return scan_traffic(trial->traffic, scanning);
}

static int compare_sids(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static char *sids_that_are(const Scanned *scanned, bool decrypted)
{
    g_autoptr(GArray) sids = g_array_new(false, false, sizeof(int));
    for (size_t i = 0; i < json_array_size(scanned->alerts); i++) {
        const json_t *record = json_array_get(scanned->alerts, i), *alert = json_object_get(record, "alert");
        int sid = (int)json_integer_value(json_object_get(alert, "signature_id"));
        if (alert && json_is_true(json_object_get(record, "decrypted")) == decrypted)
            g_array_append_val(sids, sid);
    }
    g_array_sort(sids, compare_sids);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < sids->len; i++)
        g_string_append_printf(text, "%s%d", i ? " " : "", g_array_index(sids, int, i));
    return g_string_free(text, false);
}

void assert_sids(const Scanned *scanned, const char *inside, const char *outside)
{
    g_autofree char *decrypted = sids_that_are(scanned, true), *others = sids_that_are(scanned, false);
    g_assert_cmpstr(decrypted, ==, inside);
    g_assert_cmpstr(others, ==, outside);
}

static void put_block(GByteArray *out, uint32_t type, const uint32_t *fields, size_t count, Bytes data)
{
    static const uint8_t zeros[3];
    uint32_t head[] = { type, 4 * (3 + count) + (data.length + 3) / 4 * 4 };
    g_byte_array_append(out, (const uint8_t *)head, sizeof head);
    g_byte_array_append(out, (const uint8_t *)fields, count * sizeof *fields);
    g_byte_array_append(out, data.at, data.length);
    g_byte_array_append(out, zeros, -data.length % 4);
    g_byte_array_append(out, (const uint8_t *)&head[1], sizeof head[1]);
}

GBytes *trial_pcapng(const Trial *trial, const Embedding *embeddings)
{
    enum { SECTION = 0x0a0d0d0a, INTERFACE = 1, PACKET = 6, SECRETS = 10, TLS_KEY_LOG = 0x544c534b };
    const GArray *frames = trial->traffic->frames;
    GByteArray *out = g_byte_array_new();
    put_block(out, SECTION, (uint32_t[]){ 0x1a2b3c4d, 1, UINT32_MAX, UINT32_MAX }, 4, BYTES(""));
    put_block(out, INTERFACE, (uint32_t[]){ LINK_ETHERNET, 0 }, 2, BYTES(""));
    for (unsigned i = 0; i <= frames->len; i++) {
        for (; embeddings->text && embeddings->before == i; embeddings++)
            put_block(out, SECRETS, (uint32_t[]){ TLS_KEY_LOG, strlen(embeddings->text) }, 2,
                      bytes_of_text(embeddings->text));
        if (i == frames->len)
            break;
        const TrafficFrame *frame = &g_array_index(frames, TrafficFrame, i);
        uint32_t size = frame->bytes->len;
        put_block(out, PACKET, (uint32_t[]){ 0, frame->time >> 32, frame->time, size, size }, 5,
                  (Bytes){ frame->bytes->data, size });
    }
    return g_byte_array_free_to_bytes(out);
}

static void collect(Decrypted *decrypted, Decryptor *decryptor)
{
    for (PacketRun run; decryptor_next(decryptor, &run);) {
        for (size_t i = 0; i < run.count; i++) {
            const Packet *packet = run.packets[i];
            Direction direction = packet->header.ends.destination_port == SERVER_PORT ? TO_SERVER : TO_CLIENT;
            if (!(packet->header.flags & PACKET_DECRYPTED))
                continue;
            if (packet_is_signal(packet))
                decrypted->revealed += packet->header.payload_size;
            else
                g_byte_array_append(decrypted->text[direction], packet->payload, packet->header.payload_size);
        }
    }
}

Decrypted *trial_decrypt(const Trial *trial, const char *keylog, size_t memcap)
{
    Decrypted *decrypted = g_new(Decrypted, 1);
    *decrypted = (Decrypted){ { g_byte_array_new(), g_byte_array_new() } };
    const DecryptSettings settings = DECRYPT_DEFAULTS;
    const Input file = { "keys", file_of(keylog) };
    g_autoptr(Keys) keys = keys_new(&settings, &file, false, NULL);
    close(file.fd);

    Decryptor *decryptor = decryptor_new(&(DecryptorSetup){ .keys = keys,
                                                            .settings = &settings,
                                                            .flow_settings = &flow_defaults,
                                                            .memcap = memcap,
                                                            .counters = &decrypted->counters });
    PacketRun run = { .reached.clock = trial->traffic->now };
    run.packets = traffic_packets(trial->traffic, &run.count);
    decryptor_take(decryptor, &run);
    collect(decrypted, decryptor);
    decryptor_finish(decryptor);
    collect(decrypted, decryptor);
    decryptor_free(decryptor);
    return decrypted;
}

void decrypted_free(Decrypted *decrypted)
{
    g_byte_array_unref(decrypted->text[TO_SERVER]);
    g_byte_array_unref(decrypted->text[TO_CLIENT]);
    g_free(decrypted);
}
