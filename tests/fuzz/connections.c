/*
 * One connection through a worker. The input is the server's port with a choice of settings, and then turns
 * as in a Dialogue, with these kinds beside `>`, `<`, `}`, `{` and `.`. Of each pair, the first is the
 * client's.
 *
 *     ~        a pause, of a second for each byte
 *     ) (      a datagram
 *     ] [      a segment out of place: its flags, its shift as a signed byte, and its payload
 *     A a      a record of TLS 1.2: its type, and the text to seal
 *     B b      the same for TLS 1.3's early data; C c for its handshake, and D d for its traffic
 *     E e      that side takes up its next traffic key
 *
 * No mutation finds a record's tag. Since the target seals the records, the fuzzer gets to choose their text.
 */
#include <openssl/evp.h>

#include "node/app/tls/hello.h"
#include "node/decrypt/schedule.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/targets.h"
#include "tests/support/dialogue.h"

enum { TAG_SIZE = 16, LONGEST_TEXT = 1 << 15 };

#define RANDOM "rrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrr"
#define TIMES_16(text) text text text text text text text text text text text text text text text text
#define KEY_LINE(label, secret) label " " TIMES_16("7272") " " TIMES_16(secret) "\n"

/* Each byte of a secret is its SecretKind. */
/* clang-format off */
static const char keylog[] =
    KEY_LINE("CLIENT_RANDOM", "000000")
    KEY_LINE("CLIENT_EARLY_TRAFFIC_SECRET", "0101")
    KEY_LINE("CLIENT_HANDSHAKE_TRAFFIC_SECRET", "0202")
    KEY_LINE("SERVER_HANDSHAKE_TRAFFIC_SECRET", "0303")
    KEY_LINE("CLIENT_TRAFFIC_SECRET_0", "0404")
    KEY_LINE("SERVER_TRAFFIC_SECRET_0", "0505");
/* clang-format on */

typedef enum { SEAL_TLS12, SEAL_EARLY, SEAL_HANDSHAKE, SEAL_TRAFFIC, SEAL_COUNT } Seal;

typedef struct {
    TlsSecret secret;
    uint64_t sequence;
} Sealer;

typedef struct {
    TrafficTcp *tcp;
    const char *ends[2]; /* by the Direction in which each sends, as the next */
    Sealer sealers[2][SEAL_COUNT];
    KeySchedule *schedule;
} Connection;

static Sealer *sealer_of(Connection *connection, Direction side, Seal seal)
{
    static const SecretKind kinds[2][SEAL_COUNT] = {
        { SECRET_MASTER, SECRET_CLIENT_EARLY, SECRET_CLIENT_HANDSHAKE, SECRET_CLIENT_TRAFFIC },
        { SECRET_MASTER, SECRET_CLIENT_EARLY, SECRET_SERVER_HANDSHAKE, SECRET_SERVER_TRAFFIC },
    };
    Sealer *sealer = &connection->sealers[side][seal];
    if (sealer->secret.length == 0) {
        sealer->secret.length = seal == SEAL_TLS12 ? LONG_SECRET_SIZE : SHORT_SECRET_SIZE;
        memset(sealer->secret.bytes, kinds[side][seal], sealer->secret.length);
    }
    return sealer;
}

/* Its `iv` is the nonce of the next record. */
static KeyMaterial next_material(Connection *connection, Direction side, Seal seal)
{
    const Sealer *sealer = sealer_of(connection, side, seal);
    Suite suite = { CIPHER_AES_128_GCM, seal != SEAL_TLS12 };
    Randoms randoms;
    memset(&randoms, RANDOM[0], sizeof randoms);
    KeyMaterial material;
    if (suite.is_tls13)
        schedule_expand_traffic(connection->schedule, suite, &sealer->secret, &material);
    else
        schedule_expand_master(connection->schedule, suite, &sealer->secret, &randoms, side, &material);
    for (unsigned i = 0; i < sizeof sealer->sequence; i++)
        material.iv[CIPHER_NONCE_SIZE - 1 - i] ^= sealer->sequence >> 8 * i;
    return material;
}

/* In place, with the tag behind the text. */
static void encrypt_text(const KeyMaterial *material, Bytes associated, uint8_t *text, int length)
{
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    int written;
    EVP_EncryptInit(cipher, EVP_aes_128_gcm(), material->key, material->iv);
    EVP_EncryptUpdate(cipher, NULL, &written, associated.at, (int)associated.length);
    EVP_EncryptUpdate(cipher, text, &written, text, length);
    EVP_EncryptFinal(cipher, text, &written);
    EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, text + length);
    EVP_CIPHER_CTX_free(cipher);
}

static uint8_t *put_header(uint8_t *out, uint8_t type, size_t length)
{
    return bytes_put_be(bytes_put_be(bytes_put_be(out, type, 1), TLS_1_2, 2), length, 2);
}

/* RFC 5246, section 6.2.3.3, and RFC 8446, section 5.2. */
static void say_sealed(Connection *connection, Direction side, Seal seal, uint8_t type, Bytes text)
{
    static uint8_t record[LONGEST_TEXT + 64];
    KeyMaterial material = next_material(connection, side, seal);
    uint64_t sequence = sealer_of(connection, side, seal)->sequence++;
    uint8_t tls12_associated[SENT_NONCE_SIZE + 5], *start, *end;
    Bytes associated = { tls12_associated, sizeof tls12_associated };
    if (seal == SEAL_TLS12) {
        put_header(bytes_put_be(tls12_associated, sequence, 8), type, text.length);
        start = bytes_put_be(put_header(record, type, SENT_NONCE_SIZE + text.length + TAG_SIZE), sequence, 8);
        end = mempcpy(start, text.at, text.length);
    } else {
        start = put_header(record, APPLICATION_DATA, text.length + 1 + TAG_SIZE);
        associated = (Bytes){ record, start - record };
        end = bytes_put_be(mempcpy(start, text.at, text.length), type, 1);
    }
    encrypt_text(&material, associated, start, (int)(end - start));
    traffic_say(connection->tcp, side, (Bytes){ record, end + TAG_SIZE - record });
}

static void update_key(Connection *connection, Direction side)
{
    Sealer *sealer = sealer_of(connection, side, SEAL_TRAFFIC), next = { 0 };
    schedule_update(connection->schedule, (Suite){ CIPHER_AES_128_GCM, true }, &sealer->secret, &next.secret);
    *sealer = next;
}

static void send_out_of_place(TrafficTcp *tcp, Direction side, Cursor body)
{
    TrafficSegment segment = { .flags = cursor_u8(&body), .urgent_pointer = 1 };
    segment.shift = cursor_u8(&body) + INT8_MIN;
    segment.payload = cursor_rest(&body);
    traffic_segment(tcp, side, segment);
}

static void take_turn(Connection *connection, char kind, Cursor body)
{
    TrafficTcp *tcp = connection->tcp;
    Direction side = g_ascii_isupper(kind) || strchr(">})]", kind) ? TO_SERVER : TO_CLIENT;
    Seal seal = g_ascii_tolower(kind) - 'a';
    if (seal < SEAL_COUNT) {
        uint8_t type = cursor_u8(&body);
        say_sealed(connection, side, seal, type, cursor_rest(&body));
    } else if (seal == SEAL_COUNT) {
        update_key(connection, side);
    } else if (strchr("}{", kind)) {
        tcp->next[side] += body.left;
    } else if (strchr(")(", kind)) {
        traffic_udp(tcp->traffic, connection->ends[side], connection->ends[!side], cursor_rest(&body));
    } else if (strchr("][", kind)) {
        send_out_of_place(tcp, side, body);
    } else if (kind == '~') {
        tcp->traffic->now += (Instant)body.left * SECOND;
    } else if (kind == '.') {
        traffic_close(tcp);
    } else {
        traffic_say(tcp, side, cursor_rest(&body));
    }
}

/* A byte of zero, as one that is missing, leaves a setting as it is. */
static void lower(uint32_t *setting, Cursor *choices)
{
    uint8_t choice = cursor_u8(choices);
    *setting = choice ? choice : *setting;
}

/* With limits that a short input can reach. */
static ScanSettings settings_of(Cursor *choices)
{
    ScanSettings settings = site_get()->settings;
    FlowSettings *flow = &settings.flow;
    uint64_t memory = cursor_u8(choices);
    if (memory)
        flow->reassembly_memcap = settings.decrypt.memcap = memory * memory;
    uint8_t flags = cursor_u8(choices);
    flow->urgent_policy = flags % (URGENT_GAP + 1);
    flow->async_oneside = flags & 4;
    settings.app.ftp_follow_auth_tls = flags & 8;
    settings.app.http.double_decode_path = settings.app.http.double_decode_query = flags & 16;
    host_policy_add(&settings.capture.decode.host_policy, cursor_u8(choices) % HOST_SYSTEM_COUNT,
                    "10.0.0.0/8");
    lower(&flow->tcp_timeouts.established_s, choices);
    lower(&flow->chunk_size[TO_SERVER], choices);
    lower(&flow->chunk_size[TO_CLIENT], choices);
    BodySettings *bodies[] = { &settings.app.http.request_body, &settings.app.http.response_body,
                               &settings.app.smtp_files };
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        lower(&bodies[i]->minimal_size, choices);
        lower(&bodies[i]->window, choices);
        lower(&bodies[i]->limit, choices);
    }
    lower(&flow->depth, choices);
    return settings;
}

static Counters scan_connection(Bytes input, const char *keys)
{
    Cursor choices = cursor_over(part_take(&input));
    g_autofree char *server = g_strdup_printf("10.0.0.2:%u", (unsigned)cursor_be(&choices, 2));
    bool is_midstream = cursor_u8(&choices) & 1;
    const ScanSettings settings = settings_of(&choices);
    g_autoptr(Traffic) traffic = traffic_new();
    Connection connection = { .ends = { "10.0.0.1:1000", server }, .schedule = schedule_new() };
    connection.tcp =
        (is_midstream ? traffic_tcp : traffic_connect)(traffic, connection.ends[TO_SERVER], server);
    for (Parts parts = { input }; parts_next(&parts);)
        take_turn(&connection, (char)parts.kind, cursor_over(bytes_head(parts.body, LONGEST_TEXT)));
    schedule_free(connection.schedule);
    return site_inspect(traffic, &settings, keys);
}

void fuzz_streams(Bytes input)
{
    scan_connection(input, NULL);
}

void fuzz_decrypt(Bytes input)
{
    scan_connection(input, keylog);
}

/* clang-format off */
#define CLIENT_HELLO(extensions) "#01#3(#0303#" RANDOM "1()2(#1301 c02f#)1(#00#)2(" extensions "))"
#define SERVER_HELLO(suite, extensions) "#02#3(#0303#" RANDOM "1()#" suite " 00#2(" extensions "))"
#define CLEAR(message) "#16 0303#2(" message ")"
#define HELLOS_13(extensions) \
    ">" CLEAR(CLIENT_HELLO("#002b#2(1(#0304#))" extensions)), "<" CLEAR(SERVER_HELLO("1301", "#002b#2(#0304#)"))
#define CHANGE "#14 0303#2(#01#)"
#define FINISH "#16 14#3(f)"
#define GET "#17#GET /a HTTP/1.1\r\nHost: a\r\n\r\n"
#define OK "#17#HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\na"

static const char *const connections[][MAX_TURNS] = {
    { "#01bb#", HELLOS_13(""), "c#16 08#3(2(#0010#2(2(1(h2)))))#0b#3(1()3(3(#3000#)2()))", "c" FINISH, "C" FINISH,
      "D" GET, "d" OK, "D#16 18#3(#00#)", "E", "D" GET, "d#15 0100#", "." },
    { "#01bb#", HELLOS_13("#002a#2()"), "B" GET, "c#16 08#3(2(#002a#2()))", "c" FINISH, "B#16 05#3()", "C" FINISH,
      "d" OK, "}lost", "D" GET, ")a", "]#18 80#ahead" },
    { "#01bb#", ">" CLEAR(CLIENT_HELLO("")), "<" CLEAR(SERVER_HELLO("c02f", "")), ">" CHANGE, "A" FINISH,
      "<" CHANGE, "a" FINISH, "A" GET, "a" OK, "A#16#" CLIENT_HELLO(""), "a#16#" SERVER_HELLO("c02f", ""),
      "A#14 01#", "." },
};
/* clang-format on */

void sow_decrypt(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(connections); i++) {
        g_autoptr(GByteArray) seed = g_byte_array_new();
        dialogue_add_parts(seed, connections[i]);
        Counters counters = scan_connection(bytes_of_array(seed), keylog);
        g_assert_cmpuint(counters.of[COUNT_TLS_DECRYPTED], ==, 1);
        seed_keep("decrypt", bytes_of_array(seed));
    }
}
