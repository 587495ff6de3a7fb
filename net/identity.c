#include "net/identity.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>

#include "proto/error.h"

enum { MAX_CERTIFICATE_SIZE = 4 << 10, READ_AHEAD_SIZE = 256 << 10 };

struct Identity {
    EVP_PKEY *pair;
    PublicKey key;
    SSL_CTX *tls;
};

/* For calls that fail only when memory or entropy runs out, which g_malloc() does not survive either. */
static void require(bool succeeded)
{
    if (!succeeded)
        g_error("OpenSSL failed: %s", ERR_error_string(ERR_get_error(), NULL));
}

static PublicKey public_half(const EVP_PKEY *pair)
{
    PublicKey key;
    size_t length = sizeof key.bytes;
    require(EVP_PKEY_get_raw_public_key(pair, key.bytes, &length) == 1);
    return key;
}

/* TLS wants a certificate around the key. Nothing else in it is read, so a wrong clock cuts no link. */
static X509 *wrap_in_certificate(EVP_PKEY *pair)
{
    X509 *certificate = X509_new();
    require(certificate != NULL);
    X509_NAME *name = X509_get_subject_name(certificate);
    require(X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)"picket", -1, -1, 0) &&
            X509_set_issuer_name(certificate, name) &&
            ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
            ASN1_TIME_set_string(X509_getm_notBefore(certificate), "700101000000Z") &&
            ASN1_TIME_set_string(X509_getm_notAfter(certificate), "99991231235959Z") &&
            X509_set_pubkey(certificate, pair) && X509_sign(certificate, pair, NULL));
    return certificate;
}

/* Takes the place of chain building. That the peer holds the key is still proved (RFC 8446, 4.4.3). */
static int accept_any_ed25519_key(X509_STORE_CTX *store, G_GNUC_UNUSED void *unused)
{
    const EVP_PKEY *key = X509_get0_pubkey(X509_STORE_CTX_get0_cert(store));
    bool is_accepted = key && EVP_PKEY_get_id(key) == EVP_PKEY_ED25519;
    X509_STORE_CTX_set_error(store, is_accepted ? X509_V_OK : X509_V_ERR_CERT_REJECTED);
    return is_accepted;
}

static SSL_CTX *tls_settings_new(EVP_PKEY *pair)
{
    SSL_CTX *tls = SSL_CTX_new(TLS_method());
    X509 *certificate = wrap_in_certificate(pair);
    require(tls && SSL_CTX_set_min_proto_version(tls, TLS1_3_VERSION) &&
            SSL_CTX_set_ciphersuites(tls, "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256") &&
            SSL_CTX_set1_sigalgs_list(tls, "ed25519") && SSL_CTX_use_certificate(tls, certificate) &&
            SSL_CTX_use_PrivateKey(tls, pair) && SSL_CTX_set_num_tickets(tls, 0));
    X509_free(certificate);

    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    SSL_CTX_set_cert_verify_callback(tls, accept_any_ed25519_key, NULL);
    SSL_CTX_set_max_cert_list(tls, MAX_CERTIFICATE_SIZE);
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    /* Frames carry their length, so a link that is cut short cannot pass for a whole one. */
    SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE);
    SSL_CTX_set_read_ahead(tls, 1);
    SSL_CTX_set_default_read_buffer_len(tls, READ_AHEAD_SIZE);
    return tls;
}

static Identity *identity_around(EVP_PKEY *pair)
{
    Identity *identity = g_new(Identity, 1);
    *identity = (Identity){ .pair = pair, .key = public_half(pair), .tls = tls_settings_new(pair) };
    return identity;
}

Identity *identity_generate(void)
{
    EVP_PKEY *pair = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    require(pair != NULL);
    return identity_around(pair);
}

Identity *identity_decode(Bytes pem, GError **error)
{
    char no_passphrase[] = "";
    BIO *source = BIO_new_mem_buf(pem.at, (int)pem.length);
    EVP_PKEY *pair = source ? PEM_read_bio_PrivateKey(source, NULL, NULL, no_passphrase) : NULL;
    BIO_free(source);
    if (pair && EVP_PKEY_get_id(pair) == EVP_PKEY_ED25519)
        return identity_around(pair);
    EVP_PKEY_free(pair);
    ERR_clear_error();
    g_set_error(error, PICKET_ERROR, ERROR_FAILED, "it is not an Ed25519 private key in PEM");
    return NULL;
}

static void wipe_and_free(void *secure_memory)
{
    BIO_free(secure_memory);
}

GBytes *identity_encode(const Identity *identity)
{
    BIO *sink = BIO_new(BIO_s_secmem());
    require(sink && PEM_write_bio_PrivateKey(sink, identity->pair, NULL, NULL, 0, NULL, NULL));
    char *pem;
    long length = BIO_get_mem_data(sink, &pem);
    return g_bytes_new_with_free_func(pem, length, wipe_and_free, sink);
}

void identity_free(Identity *identity)
{
    if (!identity)
        return;
    SSL_CTX_free(identity->tls);
    EVP_PKEY_free(identity->pair);
    g_free(identity);
}

const PublicKey *identity_key(const Identity *identity)
{
    return &identity->key;
}

Signature identity_sign(const Identity *identity, Bytes message)
{
    Signature signature = { 0 };
    size_t length = sizeof signature.bytes;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    require(context && EVP_DigestSignInit(context, NULL, NULL, NULL, identity->pair) == 1 &&
            EVP_DigestSign(context, signature.bytes, &length, message.at, message.length) == 1);
    EVP_MD_CTX_free(context);
    return signature;
}

bool signature_verify(const PublicKey *signer, Bytes message, const Signature *signature)
{
    EVP_PKEY *key = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, signer->bytes, sizeof signer->bytes);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool is_genuine =
        key && context && EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1 &&
        EVP_DigestVerify(context, signature->bytes, sizeof signature->bytes, message.at, message.length) == 1;
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(key);
    ERR_clear_error();
    return is_genuine;
}

SSL *identity_new_tls(const Identity *identity)
{
    SSL *tls = SSL_new(identity->tls);
    require(tls != NULL);
    return tls;
}

PublicKey tls_peer_key(const SSL *tls)
{
    return public_half(X509_get0_pubkey(SSL_get0_peer_certificate(tls)));
}

void random_fill(void *bytes, size_t length)
{
    require(RAND_priv_bytes(bytes, (int)length) == 1);
}
