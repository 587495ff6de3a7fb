#include "gpu/cipher/key.h"

#include <openssl/evp.h>

/* OpenSSL would otherwise look the cipher up, under a lock, for every key. */
static void *fetch_ciphers(G_GNUC_UNUSED void *unused)
{
    static EVP_CIPHER *ciphers[CIPHER_KIND_COUNT];
    ciphers[CIPHER_AES_128_GCM] = EVP_CIPHER_fetch(NULL, "AES-128-GCM", NULL);
    ciphers[CIPHER_AES_256_GCM] = EVP_CIPHER_fetch(NULL, "AES-256-GCM", NULL);
    ciphers[CIPHER_CHACHA20_POLY1305] = EVP_CIPHER_fetch(NULL, "ChaCha20-Poly1305", NULL);
    return ciphers;
}

static const EVP_CIPHER *cipher_of(CipherKind kind)
{
    static GOnce once = G_ONCE_INIT;
    EVP_CIPHER **ciphers = g_once(&once, fetch_ciphers, NULL);
    return ciphers[kind];
}

CipherKey *cipher_key_new(CipherKind kind, const uint8_t *secret)
{
    g_autoptr(CipherKey) key = g_try_new0(CipherKey, 1);
    if (!key || !cipher_of(kind))
        return NULL;
    key->kind = kind;
    memcpy(&key->secret, secret, cipher_key_size(kind));
    key->context = EVP_CIPHER_CTX_new();
    if (!key->context || !EVP_DecryptInit_ex2(key->context, cipher_of(kind), secret, NULL, NULL))
        return NULL;
    return g_steal_pointer(&key);
}

CipherKey *cipher_key_ref(CipherKey *key)
{
    key->further_holders++;
    return key;
}

void cipher_key_free(CipherKey *key)
{
    if (!key || key->further_holders-- > 0)
        return;
    EVP_CIPHER_CTX_free(key->context);
    if (key->expanded)
        explicit_bzero(key->expanded, sizeof *key->expanded);
    g_free(key->expanded);
    explicit_bzero(key, sizeof *key);
    g_free(key);
}

static bool update(EVP_CIPHER_CTX *context, Bytes bytes, uint8_t *out)
{
    int written;
    return bytes.length == 0 || EVP_CipherUpdate(context, out, &written, bytes.at, (int)bytes.length);
}

static bool process(EVP_CIPHER_CTX *context, const CipherMessage *message, bool seals, uint8_t *out)
{
    uint8_t nothing[EVP_MAX_BLOCK_LENGTH];
    int written;
    return EVP_CipherInit_ex2(context, NULL, NULL, message->nonce, seals, NULL) &&
           update(context, message->associated, NULL) && update(context, message->text, out) &&
           (seals ||
            EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, CIPHER_TAG_SIZE, (void *)message->tag) > 0) &&
           EVP_CipherFinal_ex(context, nothing, &written);
}

bool cipher_open(CipherKey *key, const CipherMessage *message, uint8_t *out)
{
    bool is_authentic = process(key->context, message, false, out);
    if (!is_authentic && message->text.length > 0)
        memset(out, 0, message->text.length);
    return is_authentic;
}

void cipher_seal(CipherKey *key, const CipherMessage *message, uint8_t *out, uint8_t tag[CIPHER_TAG_SIZE])
{
    if (!process(key->context, message, true, out) ||
        EVP_CIPHER_CTX_ctrl(key->context, EVP_CTRL_AEAD_GET_TAG, CIPHER_TAG_SIZE, tag) <= 0)
        g_error("OpenSSL refused to encrypt with a key that it had accepted");
}

void cipher_keystream(CipherKey *key, const uint8_t nonce[CIPHER_NONCE_SIZE], size_t length, uint8_t *out)
{
    CipherMessage zeros = { .text = { out, length } };
    uint8_t tag[CIPHER_TAG_SIZE];
    memcpy(zeros.nonce, nonce, CIPHER_NONCE_SIZE);
    memset(out, 0, length);
    cipher_seal(key, &zeros, out, tag);
}
