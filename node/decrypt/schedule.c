#include "node/decrypt/schedule.h"

#include <glib.h>
#include <openssl/core_names.h>
#include <openssl/kdf.h>
#include <openssl/params.h>

bool suite_find(uint16_t number, Suite *suite)
{
    /* Within a range of GCM suites the two key sizes take turns. */
    static const struct {
        uint16_t first, last;
        CipherKind cipher;
    } ranges[] = {
        { 0x1301, 0x1302, CIPHER_AES_128_GCM },       /* RFC 8446 */
        { 0x1303, 0x1303, CIPHER_CHACHA20_POLY1305 }, /* RFC 8446 */
        { 0x009c, 0x00ad, CIPHER_AES_128_GCM },       /* RFC 5288 and 5487 */
        { 0xc02b, 0xc032, CIPHER_AES_128_GCM },       /* RFC 5289 */
        { 0xd001, 0xd002, CIPHER_AES_128_GCM },       /* RFC 8442 */
        { 0xcca8, 0xccae, CIPHER_CHACHA20_POLY1305 }, /* RFC 7905 */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        if (number < ranges[i].first || number > ranges[i].last)
            continue;
        bool is_wide = ranges[i].cipher == CIPHER_AES_128_GCM && (number - ranges[i].first) % 2;
        *suite = (Suite){ is_wide ? CIPHER_AES_256_GCM : ranges[i].cipher, number >> 8 == 0x13 };
        return true;
    }
    return false;
}

struct KeySchedule {
    EVP_KDF *prf, *hkdf;
};

KeySchedule *schedule_new(void)
{
    KeySchedule *schedule = g_new(KeySchedule, 1);
    *schedule = (KeySchedule){ EVP_KDF_fetch(NULL, OSSL_KDF_NAME_TLS1_PRF, NULL),
                               EVP_KDF_fetch(NULL, OSSL_KDF_NAME_TLS1_3_KDF, NULL) };
    return schedule;
}

void schedule_free(KeySchedule *schedule)
{
    EVP_KDF_free(schedule->prf);
    EVP_KDF_free(schedule->hkdf);
    g_free(schedule);
}

static OSSL_PARAM hash_of(Suite suite)
{
    return OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST,
                                            suite.cipher == CIPHER_AES_256_GCM ? "SHA384" : "SHA256", 0);
}

static OSSL_PARAM octets(const char *key, Bytes bytes)
{
    return OSSL_PARAM_construct_octet_string(key, (void *)bytes.at, bytes.length);
}

/* A context keeps a copy of the secret, which it wipes when it is freed. */
static bool derive(EVP_KDF *kdf, const OSSL_PARAM *parameters, uint8_t *out, size_t length)
{
    EVP_KDF_CTX *context = EVP_KDF_CTX_new(kdf);
    bool done = context && EVP_KDF_derive(context, out, length, parameters) > 0;
    EVP_KDF_CTX_free(context);
    return done;
}

bool schedule_expand_master(KeySchedule *schedule, Suite suite, const TlsSecret *master,
                            const Randoms *randoms, Direction side, KeyMaterial *material)
{
    const OSSL_PARAM parameters[] = {
        hash_of(suite),
        octets(OSSL_KDF_PARAM_SECRET, (Bytes){ master->bytes, master->length }),
        octets(OSSL_KDF_PARAM_SEED, BYTES("key expansion")),
        octets(OSSL_KDF_PARAM_SEED, (Bytes){ randoms->of[TO_CLIENT], RANDOM_SIZE }),
        octets(OSSL_KDF_PARAM_SEED, (Bytes){ randoms->of[TO_SERVER], RANDOM_SIZE }),
        OSSL_PARAM_END,
    };
    size_t key_size = cipher_key_size(suite.cipher), turn = side == TO_CLIENT;
    size_t iv_size = CIPHER_NONCE_SIZE - (suite_sends_nonce(suite) ? SENT_NONCE_SIZE : 0);
    uint8_t block[2 * sizeof(KeyMaterial)] = { 0 };
    bool done = derive(schedule->prf, parameters, block, 2 * (key_size + iv_size));
    *material = (KeyMaterial){ 0 };
    memcpy(material->key, block + turn * key_size, key_size);
    memcpy(material->iv, block + 2 * key_size + turn * iv_size, iv_size);
    explicit_bzero(block, sizeof block);
    return done;
}

static bool expand_label(KeySchedule *schedule, Suite suite, const TlsSecret *secret, Bytes label,
                         uint8_t *out, size_t length)
{
    int mode = EVP_KDF_HKDF_MODE_EXPAND_ONLY;
    const OSSL_PARAM parameters[] = {
        hash_of(suite),
        OSSL_PARAM_construct_int(OSSL_KDF_PARAM_MODE, &mode),
        octets(OSSL_KDF_PARAM_KEY, (Bytes){ secret->bytes, secret->length }),
        octets(OSSL_KDF_PARAM_PREFIX, BYTES("tls13 ")),
        octets(OSSL_KDF_PARAM_LABEL, label),
        OSSL_PARAM_END,
    };
    return derive(schedule->hkdf, parameters, out, length);
}

bool schedule_expand_traffic(KeySchedule *schedule, Suite suite, const TlsSecret *secret,
                             KeyMaterial *material)
{
    return expand_label(schedule, suite, secret, BYTES("key"), material->key,
                        cipher_key_size(suite.cipher)) &&
           expand_label(schedule, suite, secret, BYTES("iv"), material->iv, sizeof material->iv);
}

bool schedule_update(KeySchedule *schedule, Suite suite, const TlsSecret *secret, TlsSecret *next)
{
    next->length = secret->length;
    return expand_label(schedule, suite, secret, BYTES("traffic upd"), next->bytes, next->length);
}
