/* What cannot be decrypted is counted under its own reason, and the flow is still inspected as TLS. */
#include <zlib.h>
#include <zstd.h>

#include "node/app/tls/messages.h"
#include "node/decrypt/revelation.h"
#include "node/decrypt/traffic_key.h"
#include "tests/decrypt/trial.h"

#define RULES URI_RULE(1, "/first") "alert tcp any any -> any any (content:\"/last\"; sid:2;)\n" SNI_RULE(3)

typedef enum { SOUND, FLIPPED, TAIL_LOST, HEADER_LOST, NO_RECORD } Damage;
typedef enum { RIGHT_KEYS, OTHERS_KEYS, WRONG_KEYS, NO_TRAFFIC_KEYS, ONLY_TRAFFIC_KEYS, CUT_KEYS } KeyFault;

typedef struct {
    const char *name, *suite;
    Damage damage; /* of the first request */
    KeyFault keys;
    const char *reason, *sids;
} Row;

static void send_damaged(TrafficTcp *tcp, Bytes sealed, Damage damage)
{
    g_autofree uint8_t *copy = g_memdup2(sealed.at, sealed.length);
    Bytes record = { copy, sealed.length };
    copy[record.length - 1] ^= damage == FLIPPED; /* only in the tag, so the text would still match */
    copy[0] ^= damage == NO_RECORD ? 0x40 : 0;
    size_t cut = record.length / 2;
    if (damage != HEADER_LOST)
        traffic_segment(tcp, TO_SERVER, (TrafficSegment){ .payload = bytes_head(record, cut) });
    if (damage != TAIL_LOST)
        traffic_segment(tcp, TO_SERVER,
                        (TrafficSegment){ .shift = (int32_t)cut, .payload = bytes_after(record, cut) });
    tcp->next[TO_SERVER] += record.length;
    traffic_ack(tcp, TO_CLIENT);
}

static char *spoilt_keys(const char *keylog, KeyFault fault)
{
    g_auto(GStrv) lines = g_strsplit(keylog, "\n", -1);
    for (char **line = lines; **line; line++) {
        bool is_traffic = strstr(*line, "_SECRET_0") != NULL;
        char *digit = fault == OTHERS_KEYS ? strchr(*line, ' ') + 1 : strrchr(*line, ' ') + 1;
        if (fault == OTHERS_KEYS || fault == WRONG_KEYS)
            *digit = *digit == '0' ? '1' : '0';
        if (fault == (is_traffic ? NO_TRAFFIC_KEYS : ONLY_TRAFFIC_KEYS))
            **line = '#';
        if (fault == CUT_KEYS && is_traffic)
            digit[64] = '\0';
    }
    return g_strjoinv("\n", lines);
}

static void only_its_own_reason_is_counted(const void *data)
{
    const Row *row = data;
    g_autoptr(Trial) trial = trial_new();
    g_autoptr(Tls) tls = trial_connect(trial, (TlsOptions){ row->suite });
    send_damaged(tls->tcp, tls_seal(tls, TO_SERVER, BYTES(REQUEST("/first"))), row->damage);
    tls_say(tls, TO_CLIENT, BYTES(RESPONSE("dull")));
    tls_say(tls, TO_SERVER, BYTES(REQUEST("/last")));
    tls_close(tls);

    g_autofree char *keylog = spoilt_keys(trial->site->keylog->str, row->keys);
    g_autoptr(Scanned) scanned = trial_scan(trial, keylog, (Scanning){ RULES });
    g_assert_cmpstr(scanned->sids, ==, row->sids);
    for (Counter counter = COUNT_TLS_NO_KEY; counter <= COUNT_TLS_MEMCAP; counter++) {
        const CounterInfo *info = counter_info(counter);
        g_assert_cmpint(scanned_blind(scanned, info->name), ==, g_str_equal(info->name, row->reason));
        g_assert_cmpint(strstr(scanned->messages, info->meaning) != NULL, ==,
                        g_str_equal(info->name, row->reason));
    }
}

#define BOTH(name, ...)                          \
    { "tls12/" name, TLS12_SUITE, __VA_ARGS__ }, \
    {                                            \
        "tls13/" name, TLS13_SUITE, __VA_ARGS__  \
    }

static const Row rows[] = {
    BOTH("sound", SOUND, RIGHT_KEYS, "", "3 1 2"),
    BOTH("missing-key", SOUND, OTHERS_KEYS, "tls_missing_key", "3"),
    BOTH("wrong-key", SOUND, WRONG_KEYS, "tls_wrong_key", "3"),
    BOTH("failed-tag", FLIPPED, RIGHT_KEYS, "tls_failed_tag", "3 2"),
    BOTH("gap-within-a-record", TAIL_LOST, RIGHT_KEYS, "tls_gap", "3 2"),
    BOTH("gap-over-a-header", HEADER_LOST, RIGHT_KEYS, "tls_gap", "3"),
    BOTH("no-record", NO_RECORD, RIGHT_KEYS, "tls_malformed", "3"),
    { "tls12/unsupported-suite", "ECDHE-ECDSA-AES128-SHA256", SOUND, RIGHT_KEYS, "tls_unsupported_suite",
      "3" },
    { "tls13/unsupported-suite", "TLS_AES_128_CCM_SHA256", SOUND, RIGHT_KEYS, "tls_unsupported_suite", "3" },
    { "tls13/only-handshake-keys", TLS13_SUITE, SOUND, NO_TRAFFIC_KEYS, "tls_missing_key", "3" },
    { "tls13/keys-cut-to-a-shorter-hash", "TLS_AES_256_GCM_SHA384", SOUND, CUT_KEYS, "tls_missing_key", "3" },
    { "tls13/only-traffic-keys", TLS13_SUITE, SOUND, ONLY_TRAFFIC_KEYS, "", "3 1 2" },
};

static void add_idle_connections(Trial *trial, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        tls_free(trial_connect(trial, (TlsOptions){ 0 }));
}

static void at_the_memory_cap_the_longest_idle_make_room(void)
{
    g_autoptr(Trial) trial = trial_new();
    add_idle_connections(trial, 100);
    g_autoptr(Tls) tls = trial_connect(trial, (TlsOptions){ 0 });
    tls_say(tls, TO_SERVER, BYTES(REQUEST("/last")));
    g_autoptr(Decrypted) decrypted = trial_decrypt(trial, trial->site->keylog->str, 256 << 10);
    g_assert_cmpmem(decrypted->text[TO_SERVER]->data, decrypted->text[TO_SERVER]->len, REQUEST("/last"),
                    strlen(REQUEST("/last")));
    g_assert_cmpint(decrypted->counters.of[COUNT_TLS_MEMCAP], >, 0);
}

/* Whatever is done to the packets, each piece of text that comes out is one that went in. */
static void damage_makes_up_no_text(void)
{
    g_autoptr(Trial) trial = trial_new();
    trial->traffic->decoder.settings = &(DecodeSettings){ 0 };
    for (unsigned i = 0; i < 8; i++) {
        g_autoptr(Tls) tls =
            trial_connect(trial, (TlsOptions){ i % 2 ? TLS12_SUITE : TLS13_SUITE, .retries = i == 2 });
        tls_say(tls, TO_SERVER, BYTES("aaaaaaaaaaaaaaaa"));
        tls_change_keys(tls, TO_SERVER);
        tls_say(tls, TO_SERVER, BYTES("aaaaaaaaaaaaaaaa"));
        tls_close(tls);
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    const GArray *frames = trial->traffic->frames;
    size_t total = 0;
    for (unsigned round = 0; round < 1000; round++) {
        uint8_t *spots[4], mask = (uint8_t)g_rand_int_range(random, 1, 256);
        for (size_t i = 0; i < G_N_ELEMENTS(spots); i++) {
            const GByteArray *frame =
                g_array_index(frames, TrafficFrame, g_rand_int(random) % frames->len).bytes;
            spots[i] = frame->data + 38 + g_rand_int(random) % MIN(frame->len - 38, round % 2 ? 32 : 1500);
            *spots[i] ^= mask;
        }
        g_autoptr(Decrypted) decrypted =
            trial_decrypt(trial, trial->site->keylog->str, round % 4 ? 1 << 20 : 8 * round);
        for (unsigned i = 0; i < decrypted->text[TO_SERVER]->len; i++, total++)
            g_assert_cmpint(decrypted->text[TO_SERVER]->data[i], ==, 'a');
        for (size_t i = 0; i < G_N_ELEMENTS(spots); i++)
            *spots[i] ^= mask;
    }
    g_assert_cmpuint(total, >, 100000);
}

static size_t pack(unsigned algorithm, Bytes whole, uint8_t *out, size_t room)
{
    if (algorithm == 3)
        return ZSTD_compress(out, room, whole.at, whole.length, 1);
    if (algorithm == 1)
        return compress(out, &room, whole.at, whole.length) == Z_OK ? room : 0;
    /* Brotli's stored block (RFC 7932, section 9.2), and an empty last one. */
    uint32_t header = GUINT32_TO_LE((uint32_t)(whole.length - 1) << 4 | 1U << 20);
    memcpy(out, &header, 3);
    memcpy(out + 3, whole.at, whole.length);
    out[3 + whole.length] = 3;
    return whole.length + 4;
}

static void compressed_certificates_are_read(void)
{
    const Bytes sent = BYTES("\0\0\0\x10"
                             "\0\0\3one\0\0"
                             "\0\0\1x\0\2ee"),
                told = BYTES("\x0b\0\0\x0d\0\0\x0a"
                             "\0\0\3one"
                             "\0\0\1x");
    static uint8_t out[REVELATION_MAX_SIZE];
    for (uint8_t algorithm = 1; algorithm <= 3; algorithm++) {
        uint8_t message[100] = { 0, algorithm, 0, 0, (uint8_t)sent.length };
        message[7] = (uint8_t)pack(algorithm, sent, message + 8, sizeof message - 8);
        Bytes body = { message, 8U + message[7] };
        g_assert_true(bytes_equal(revelation_of(COMPRESSED_CERTIFICATE, body, out), told));
        message[4]--;
        g_assert_cmpuint(revelation_of(COMPRESSED_CERTIFICATE, body, out).length, ==, 0);
    }
}

static void send_only_hellos(TrafficTcp *tcp, Direction direction, Bytes flight)
{
    if (flight.at[0] == HANDSHAKE)
        traffic_say(tcp, direction, bytes_head(flight, RECORD_HEADER_SIZE + record_header(flight).length));
}

static TrafficKey *server_handshake_key(const Trial *trial, Pool *pool)
{
    const char *line = strstr(trial->site->keylog->str, "SERVER_HANDSHAKE");
    const char *hex = strchr(line, '\n') - 2 * SHORT_SECRET_SIZE;
    TlsSecret secret = { .length = SHORT_SECRET_SIZE };
    for (size_t i = 0; i < secret.length; i++)
        secret.bytes[i] = g_ascii_xdigit_value(hex[2 * i]) << 4 | g_ascii_xdigit_value(hex[2 * i + 1]);
    KeySchedule *schedule = schedule_new();
    TrafficKey *key =
        traffic_key_new(pool, schedule, (Suite){ CIPHER_AES_128_GCM, true }, &secret, NULL, TO_CLIENT);
    schedule_free(schedule);
    return key;
}

/* The record's one message has a certificate of 60,000 zeros. */
static void send_compressed_certificate(TrafficTcp *tcp, TrafficKey *key, uint64_t sequence)
{
    static const uint8_t whole[60009] = { 0, 0, 0xea, 0x65, 0, 0xea, 0x60 };
    uint8_t record[200] = {
        APPLICATION_DATA, 3, 3, 0, 0, COMPRESSED_CERTIFICATE, 0, 0, 0, 0, 1, 0, 0xea, 0x69
    };
    size_t size = 17 + pack(1, (Bytes){ whole, sizeof whole }, record + 17, 150);
    record[16] = size - 17;
    record[8] = size - RECORD_HEADER_SIZE - MESSAGE_HEADER_SIZE;
    record[size++] = HANDSHAKE;
    record[4] = size + CIPHER_TAG_SIZE - RECORD_HEADER_SIZE;
    const Bytes sealed = { record, size + CIPHER_TAG_SIZE };
    CipherMessage message = traffic_key_message(key, sequence, sealed, NULL);
    cipher_seal(key->cipher, &message, record + RECORD_HEADER_SIZE, record + size);
    traffic_say(tcp, TO_CLIENT, sealed);
}

static void a_certificate_that_is_repeated_is_unpacked_once(void)
{
    g_autoptr(Trial) trial = trial_new();
    g_autoptr(Tls) tls = trial_connect(trial, (TlsOptions){ .send = send_only_hellos });
    Pool *pool = pool_new(AMPLE_MEMORY);
    TrafficKey *key = server_handshake_key(trial, pool);
    for (uint64_t sequence = 0; sequence < 10; sequence++)
        send_compressed_certificate(tls->tcp, key, sequence);
    traffic_key_unref(key);
    pool_free(pool);
    g_autoptr(Decrypted) decrypted = trial_decrypt(trial, trial->site->keylog->str, AMPLE_MEMORY);
    g_assert_cmpuint(decrypted->revealed / 60000, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *name = g_strconcat("/decrypt/", rows[i].name, NULL);
        g_test_add_data_func(name, &rows[i], only_its_own_reason_is_counted);
    }
    g_test_add_func("/decrypt/at-the-memory-cap-the-longest-idle-make-room",
                    at_the_memory_cap_the_longest_idle_make_room);
    g_test_add_func("/decrypt/damage-makes-up-no-text", damage_makes_up_no_text);
    g_test_add_func("/decrypt/compressed-certificates-are-read", compressed_certificates_are_read);
    g_test_add_func("/decrypt/a-certificate-that-is-repeated-is-unpacked-once",
                    a_certificate_that_is_repeated_is_unpacked_once);
    return g_test_run();
}
