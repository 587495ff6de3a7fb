#include "node/decrypt/keylog.h"

#include <glib.h>

#include "proto/byte_order_mark.h"

enum { NOT_OF_USE = UINT8_MAX };

typedef struct {
    Bytes name;
    uint8_t kind; /* a SecretKind, or NOT_OF_USE */
} Label;

#define LABEL(name, kind)                                     \
    {                                                         \
        { (const uint8_t *)(name), sizeof(name) - 1 }, (kind) \
    }

static const Label labels[] = {
    LABEL("CLIENT_RANDOM", SECRET_MASTER),
    LABEL("CLIENT_EARLY_TRAFFIC_SECRET", SECRET_CLIENT_EARLY),
    LABEL("CLIENT_HANDSHAKE_TRAFFIC_SECRET", SECRET_CLIENT_HANDSHAKE),
    LABEL("SERVER_HANDSHAKE_TRAFFIC_SECRET", SECRET_SERVER_HANDSHAKE),
    LABEL("CLIENT_TRAFFIC_SECRET_0", SECRET_CLIENT_TRAFFIC),
    LABEL("SERVER_TRAFFIC_SECRET_0", SECRET_SERVER_TRAFFIC),
    LABEL("CLIENT_TRAFFIC_SECRET_N", NOT_OF_USE), /* after a key update: it follows from the one before */
    LABEL("SERVER_TRAFFIC_SECRET_N", NOT_OF_USE),
    LABEL("EXPORTER_SECRET", NOT_OF_USE),
    LABEL("EARLY_EXPORTER_SECRET", NOT_OF_USE),
    LABEL("EARLY_EXPORTER_MASTER_SECRET", NOT_OF_USE),
    LABEL("ECH_SECRET", NOT_OF_USE),
    LABEL("ECH_CONFIG", NOT_OF_USE),
    LABEL("RSA", NOT_OF_USE),
};

static const Label *label_named(Bytes name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (bytes_equal_nocase(name, labels[i].name))
            return &labels[i];
    return NULL;
}

static bool is_blank(uint8_t byte)
{
    return byte <= ' ';
}

static Bytes next_word(Bytes *line)
{
    size_t start = 0;
    while (start < line->length && is_blank(line->at[start]))
        start++;
    size_t end = start;
    while (end < line->length && !is_blank(line->at[end]))
        end++;
    Bytes word = bytes_after(bytes_head(*line, end), start);
    *line = bytes_after(*line, end);
    return word;
}

/* This and the next have no branch on a digit, so that the compiler takes many at a time. */
static bool is_hex(Bytes word)
{
    uint8_t invalid = 0;
    for (size_t i = 0; i < word.length; i++)
        invalid |= ((uint8_t)(word.at[i] - '0') > 9) & ((uint8_t)((word.at[i] | 0x20) - 'a') > 5);
    return !invalid;
}

static uint8_t digit_value(uint8_t digit)
{
    return (uint8_t)((digit & 0xf) + (digit > '9' ? 9 : 0));
}

static bool decode_hex(Bytes word, uint8_t *restrict out)
{
    for (size_t i = 0; i < word.length / 2; i++)
        out[i] = (uint8_t)(digit_value(word.at[2 * i]) << 4 | digit_value(word.at[2 * i + 1]));
    return is_hex(word);
}

static bool decode_secret(Bytes word, SecretKind kind, TlsSecret *secret)
{
    secret->length = (uint8_t)(word.length / 2);
    return (word.length == 2 * LONG_SECRET_SIZE ||
            (word.length == 2 * SHORT_SECRET_SIZE && kind != SECRET_MASTER)) &&
           decode_hex(word, secret->bytes);
}

static const char *add_secret(KeyLog *log, const SecretName *name, const TlsSecret *secret)
{
    KeyringAnswer answer = keyring_add(log->ring, name, secret, log->since);
    if (answer == KEYRING_CONTRADICTED)
        return "an earlier line gives this connection another secret";
    if (answer == KEYRING_NO_MEMORY)
        return "there is no memory for it";
    log->secret_count++;
    return NULL;
}

/* Returns what is wrong with the line, or NULL. `secret` is for the caller to wipe. */
static const char *read_line(KeyLog *log, Bytes line, TlsSecret *secret)
{
    Bytes first = next_word(&line), random = next_word(&line), value = next_word(&line),
          rest = next_word(&line);
    if (first.length == 0 || first.at[0] == '#')
        return NULL;
    const Label *label = label_named(first);
    if (!label)
        return "it starts with no known label";
    if (label->kind == NOT_OF_USE)
        return NULL;

    SecretName name = { .kind = label->kind };
    if (random.length != 2 * RANDOM_SIZE || !decode_hex(random, name.random))
        return "its client random is not 64 hex digits";
    if (!decode_secret(value, label->kind, secret))
        return label->kind == SECRET_MASTER ? "its secret is not 96 hex digits"
                                            : "its secret is not 64 or 96 hex digits";
    if (rest.length > 0 && rest.at[0] != '#')
        return "it has more than three fields";
    return add_secret(log, &name, secret);
}

static bool is_start_of_a_line(Bytes line)
{
    Bytes first = next_word(&line), random = next_word(&line), value = next_word(&line);
    bool begins_label = false;
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        begins_label |= bytes_equal_nocase(first, bytes_head(labels[i].name, first.length));
    return begins_label && is_hex(random) && is_hex(value) && value.length < 2 * LONG_SECRET_SIZE &&
           (value.length == 0 || random.length == 2 * RANDOM_SIZE);
}

static void take_line(KeyLog *log, Bytes line, bool is_whole)
{
    line = bytes_after_order_mark(line);
    TlsSecret secret;
    const char *fault = read_line(log, bytes_head(line, KEYLOG_LONGEST_LINE), &secret);
    explicit_bzero(&secret, sizeof secret);
    log->line_count++;
    if (fault && (is_whole || !is_start_of_a_line(line)))
        log->complain(log->context, log->line_count, fault);
}

static void hold(KeyLog *log, Bytes part)
{
    part = bytes_head(part, sizeof log->line - log->held);
    memcpy(log->line + log->held, part.at, part.length);
    log->held += part.length;
}

static void drop_held(KeyLog *log)
{
    explicit_bzero(log->line, log->held);
    log->held = 0;
}

/* LF, CRLF and CR alone all end a line. NULL if none has come. */
static const uint8_t *line_end(Bytes text)
{
    const uint8_t *feed = memchr(text.at, '\n', text.length);
    const uint8_t *carriage = memchr(text.at, '\r', feed ? (size_t)(feed - text.at) : text.length);
    return carriage ? carriage : feed;
}

void keylog_read(KeyLog *log, Bytes text)
{
    for (const uint8_t *end; text.length > 0 && (end = line_end(text));) {
        Bytes line = bytes_head(text, (size_t)(end - text.at));
        text = bytes_after(text, line.length + 1);
        bool completes_crlf = log->ended_with_cr && *end == '\n' && log->held + line.length == 0;
        log->ended_with_cr = *end == '\r';
        if (completes_crlf)
            continue;
        if (log->held > 0) {
            hold(log, line);
            line = (Bytes){ log->line, log->held };
        }
        take_line(log, line, true);
        drop_held(log);
    }
    if (text.length > 0)
        hold(log, text);
}

void keylog_end(KeyLog *log)
{
    take_line(log, (Bytes){ log->line, log->held }, false);
    keylog_restart(log);
}

void keylog_restart(KeyLog *log)
{
    drop_held(log);
    log->line_count = 0;
    log->ended_with_cr = false;
}
