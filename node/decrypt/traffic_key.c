#include "node/decrypt/traffic_key.h"

/* The pool is charged for what OpenSSL takes from the heap, so that its cap holds for that too. */
enum { CHARGED_SIZE = CIPHER_KEY_FOOTPRINT };

static_assert(sizeof(TrafficKey) <= CHARGED_SIZE, "a key fits what is taken for it");

TrafficKey *traffic_key_new(Pool *pool, KeySchedule *schedule, Suite suite, const TlsSecret *secret,
                            const Randoms *randoms, Direction side)
{
    TrafficKey *key = pool_alloc(pool, CHARGED_SIZE);
    if (!key)
        return NULL;
    *key = (TrafficKey){ .suite = suite, .references = 1, .pool = pool };
    KeyMaterial material;
    if (suite.is_tls13 ? schedule_expand_traffic(schedule, suite, secret, &material)
                       : schedule_expand_master(schedule, suite, secret, randoms, side, &material)) {
        key->cipher = cipher_key_new(suite.cipher, material.key);
        memcpy(key->iv, material.iv, sizeof key->iv);
    }
    explicit_bzero(&material, sizeof material);
    if (suite.is_tls13)
        key->secret = *secret;
    if (!key->cipher)
        g_clear_pointer(&key, traffic_key_unref);
    return key;
}

TrafficKey *traffic_key_ref(TrafficKey *key)
{
    key->references++;
    return key;
}

void traffic_key_unref(TrafficKey *key)
{
    while (key && --key->references == 0) {
        TrafficKey *successor = key->successor;
        Pool *pool = key->pool;
        cipher_key_free(key->cipher);
        explicit_bzero(key, sizeof *key);
        pool_release(pool, key, CHARGED_SIZE);
        key = successor;
    }
}

bool traffic_key_update(TrafficKey *key, KeySchedule *schedule, uint64_t sequence)
{
    TlsSecret next;
    if (schedule_update(schedule, key->suite, &key->secret, &next))
        key->successor = traffic_key_new(key->pool, schedule, key->suite, &next, NULL, TO_SERVER);
    explicit_bzero(&next, sizeof next);
    explicit_bzero(&key->secret, sizeof key->secret);
    key->end = sequence + 1;
    return key->successor != NULL;
}

TrafficKey *traffic_key_in_force(TrafficKey *key, uint64_t *sequence)
{
    for (; key->successor && *sequence >= key->end; key = key->successor)
        *sequence -= key->end;
    return key;
}

static size_t text_offset(const TrafficKey *key)
{
    return RECORD_HEADER_SIZE + (suite_sends_nonce(key->suite) ? SENT_NONCE_SIZE : 0);
}

ptrdiff_t traffic_key_text_size(const TrafficKey *key, size_t size)
{
    return (ptrdiff_t)size - (ptrdiff_t)(text_offset(key) + CIPHER_TAG_SIZE);
}

/* RFC 8446, sections 5.2 and 5.3; RFC 5246, section 6.2.3.3. */
CipherMessage traffic_key_message(const TrafficKey *key, uint64_t sequence, Bytes record,
                                  uint8_t associated[TLS12_ASSOCIATED_SIZE])
{
    Bytes text = { record.at + text_offset(key), (size_t)traffic_key_text_size(key, record.length) };
    CipherMessage message = { .associated = bytes_head(record, RECORD_HEADER_SIZE),
                              .text = text,
                              .tag = text.at + text.length };
    uint64_t number = GUINT64_TO_BE(sequence);
    const uint8_t *varying =
        suite_sends_nonce(key->suite) ? record.at + RECORD_HEADER_SIZE : (const uint8_t *)&number;
    memcpy(message.nonce, key->iv, sizeof message.nonce);
    for (size_t i = 0; i < sizeof number; i++)
        message.nonce[CIPHER_NONCE_SIZE - sizeof number + i] ^= varying[i];
    if (!key->suite.is_tls13) {
        uint16_t length = GUINT16_TO_BE(text.length);
        memcpy(associated, &number, sizeof number);
        memcpy(associated + sizeof number, record.at, RECORD_HEADER_SIZE - sizeof length);
        memcpy(associated + TLS12_ASSOCIATED_SIZE - sizeof length, &length, sizeof length);
        message.associated = (Bytes){ associated, TLS12_ASSOCIATED_SIZE };
    }
    return message;
}

bool traffic_key_open(TrafficKey *key, uint64_t sequence, Bytes record, uint8_t *text)
{
    if (traffic_key_text_size(key, record.length) < 0)
        return false;
    uint8_t associated[TLS12_ASSOCIATED_SIZE];
    CipherMessage message = traffic_key_message(key, sequence, record, associated);
    return cipher_open(key->cipher, &message, text);
}

RecordContent traffic_key_content(const TrafficKey *key, Bytes record, const uint8_t *text)
{
    size_t length = (size_t)traffic_key_text_size(key, record.length);
    if (!key->suite.is_tls13)
        return (RecordContent){ record_header(record).type, { text, length } };
    while (length > 0 && text[length - 1] == 0)
        length--;
    return length > 0 ? (RecordContent){ text[length - 1], { text, length - 1 } }
                      : (RecordContent){ 0, { text, 0 } };
}
