#include "tests/support/tls.h"

enum { MAX_EARLY_DATA = 1 << 14 };

static void give_certificate(SSL_CTX *context, const char *name)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_NAME *subject = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (const uint8_t *)name, -1, -1, 0);
    X509_set_issuer_name(certificate, subject);
    ASN1_INTEGER_set(X509_get_serialNumber(certificate), 7);
    ASN1_TIME_set(X509_getm_notBefore(certificate), TRAFFIC_START / SECOND - 1000);
    ASN1_TIME_set(X509_getm_notAfter(certificate), TRAFFIC_START / SECOND + 1000000);
    X509_set_pubkey(certificate, key);
    g_assert_true(X509_sign(certificate, key, EVP_sha256()) &&
                  SSL_CTX_use_certificate(context, certificate) && SSL_CTX_use_PrivateKey(context, key));
    X509_free(certificate);
    EVP_PKEY_free(key);
}

static TlsSite *site_of(const SSL *end)
{
    return SSL_CTX_get_app_data(SSL_get_SSL_CTX(end));
}

static void log_key(const SSL *end, const char *line)
{
    g_string_append_printf(site_of(end)->keylog, "%s\n", line);
}

static int keep_session(SSL *end, SSL_SESSION *session)
{
    SSL_SESSION_free(site_of(end)->session);
    site_of(end)->session = session;
    return 1;
}

static int trust(G_GNUC_UNUSED int is_valid, G_GNUC_UNUSED X509_STORE_CTX *store)
{
    return 1;
}

TlsSite *tls_site_new(void)
{
    TlsSite *site = g_new(TlsSite, 1);
    SSL_CTX *client = SSL_CTX_new(TLS_client_method()), *server = SSL_CTX_new(TLS_server_method());
    *site = (TlsSite){ { [TO_SERVER] = client, [TO_CLIENT] = server }, .keylog = g_string_new(NULL) };
    give_certificate(client, TLS_CLIENT_NAME);
    give_certificate(server, TLS_SERVER_NAME);
    SSL_CTX_set_app_data(client, site);
    SSL_CTX_set_keylog_callback(client, log_key);
    SSL_CTX_set_session_cache_mode(client, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL_STORE);
    SSL_CTX_sess_set_new_cb(client, keep_session);
    SSL_CTX_set_session_id_context(server, (const uint8_t *)"test", 4);
    SSL_CTX_set_max_early_data(server, MAX_EARLY_DATA);
    /* Against replays, OpenSSL 3.0.20 spends a ticket on the first hello, and so cannot resume after a retry.
     */
    SSL_CTX_set_options(server, SSL_OP_ALLOW_CLIENT_RENEGOTIATION | SSL_OP_NO_ANTI_REPLAY);
    return site;
}

void tls_site_free(TlsSite *site)
{
    SSL_SESSION_free(site->session);
    SSL_CTX_free(site->contexts[TO_SERVER]);
    SSL_CTX_free(site->contexts[TO_CLIENT]);
    g_string_free(site->keylog, true);
    g_free(site);
}

static SSL *new_end(SSL_CTX *context, const TlsOptions *options)
{
    SSL *end = SSL_new(context);
    const char *suite = options->suite ? options->suite : "TLS_AES_128_GCM_SHA256";
    bool is_tls13 = g_str_has_prefix(suite, "TLS_");
    g_assert_true(is_tls13 ? SSL_set_ciphersuites(end, suite) : SSL_set_cipher_list(end, suite));
    SSL_set_max_proto_version(end, is_tls13 ? TLS1_3_VERSION : TLS1_2_VERSION);
    SSL_set_options(end, options->without_ticket ? SSL_OP_NO_TICKET : 0);
    SSL_set_block_padding(end, options->padding);
    if (options->fragment)
        SSL_set_max_send_fragment(end, options->fragment);
    SSL_set_bio(end, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    return end;
}

/* Hands the peer what one end has written, and returns it. */
static Bytes carry(Tls *tls, Direction direction)
{
    BIO *out = SSL_get_wbio(tls->ends[direction]);
    g_byte_array_set_size(tls->wire, (unsigned)BIO_ctrl_pending(out));
    if (tls->wire->len > 0) {
        BIO_read(out, tls->wire->data, (int)tls->wire->len);
        BIO_write(SSL_get_rbio(tls->ends[direction_opposite(direction)]), tls->wire->data,
                  (int)tls->wire->len);
    }
    return (Bytes){ tls->wire->data, tls->wire->len };
}

static bool flush(Tls *tls, Direction direction)
{
    Bytes bytes = carry(tls, direction);
    if (bytes.length > 0)
        tls->send(tls->tcp, direction, bytes);
    return bytes.length > 0;
}

static void receive(Tls *tls, Direction direction)
{
    uint8_t text[1 << 14];
    SSL *end = tls->ends[direction_opposite(direction)];
    if (!SSL_is_init_finished(end))
        SSL_do_handshake(end);
    for (int got; (got = SSL_read(end, text, sizeof text)) > 0;)
        g_byte_array_append(tls->received[direction], text, (unsigned)got);
}

/* Lets the ends answer each other until both are silent. */
static void settle(Tls *tls, Direction direction)
{
    for (unsigned silent = 0; silent < 2; direction = direction_opposite(direction)) {
        silent = flush(tls, direction) ? 0 : silent + 1;
        receive(tls, direction);
    }
}

static void exchange_early_data(Tls *tls, const TlsOptions *options)
{
    uint8_t text[MAX_EARLY_DATA];
    size_t size;
    g_assert_true(
        SSL_write_early_data(tls->ends[TO_SERVER], options->early_data, strlen(options->early_data), &size));
    flush(tls, TO_SERVER);
    if (options->refuses_early_data) {
        receive(tls, TO_SERVER);
        return;
    }
    for (int state = 0; state != SSL_READ_EARLY_DATA_FINISH;) {
        size = 0;
        state = SSL_read_early_data(tls->ends[TO_CLIENT], text, sizeof text, &size);
        g_byte_array_append(tls->received[TO_SERVER], text, (unsigned)size);
        if (state == SSL_READ_EARLY_DATA_ERROR) {
            g_assert_true(flush(tls, TO_CLIENT));
            SSL_do_handshake(tls->ends[TO_SERVER]);
            flush(tls, TO_SERVER);
        }
    }
    receive(tls, TO_SERVER);
}

static void check_handshake(const Tls *tls, const TlsOptions *options)
{
    SSL *server = tls->ends[TO_CLIENT];
    int early = options->refuses_early_data ? SSL_EARLY_DATA_REJECTED : SSL_EARLY_DATA_ACCEPTED;
    g_assert_true(SSL_is_init_finished(tls->ends[TO_SERVER]) && SSL_is_init_finished(server));
    g_assert_cmpint(SSL_session_reused(server), ==, options->resumes);
    g_assert_true(!options->early_data || SSL_get_early_data_status(server) == early);
    g_assert_true(!options->retries || SSL_get_negotiated_group(server) == NID_secp384r1);
}

Tls *tls_connect(TlsSite *site, TrafficTcp *tcp, TlsOptions options)
{
    Tls *tls = g_new(Tls, 1);
    SSL *client = new_end(site->contexts[TO_SERVER], &options),
        *server = new_end(site->contexts[TO_CLIENT], &options);
    *tls = (Tls){ { [TO_SERVER] = client, [TO_CLIENT] = server },
                  { g_byte_array_new(), g_byte_array_new() },
                  g_byte_array_new(),
                  tcp,
                  options.send ? options.send : traffic_say };
    SSL_set_connect_state(client);
    SSL_set_accept_state(server);
    SSL_set_tlsext_host_name(client, TLS_SERVER_NAME);
    if (options.resumes)
        SSL_set_session(client, site->session);
    if (options.retries) /* the client offers a share of another group */
        SSL_set1_groups_list(server, "P-384");
    if (options.has_client_certificate)
        SSL_set_verify(server, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, trust);
    if (options.early_data)
        exchange_early_data(tls, &options);
    else
        SSL_do_handshake(client);
    settle(tls, TO_SERVER);
    check_handshake(tls, &options);
    return tls;
}

void tls_free(Tls *tls)
{
    for (Direction direction = TO_SERVER; direction <= TO_CLIENT; direction++) {
        SSL_free(tls->ends[direction]);
        g_byte_array_unref(tls->received[direction]);
    }
    g_byte_array_unref(tls->wire);
    g_free(tls);
}

Bytes tls_seal(Tls *tls, Direction direction, Bytes text)
{
    g_assert_cmpint(SSL_write(tls->ends[direction], text.at, (int)text.length), ==, (int)text.length);
    Bytes records = carry(tls, direction);
    receive(tls, direction);
    return records;
}

void tls_say(Tls *tls, Direction direction, Bytes text)
{
    tls->send(tls->tcp, direction, tls_seal(tls, direction, text));
}

void tls_change_keys(Tls *tls, Direction direction)
{
    SSL *end = tls->ends[direction];
    g_assert_true(SSL_version(end) == TLS1_3_VERSION ? SSL_key_update(end, SSL_KEY_UPDATE_REQUESTED)
                                                     : SSL_renegotiate(end));
    SSL_do_handshake(end);
    settle(tls, direction);
    g_assert_false(SSL_renegotiate_pending(end));
}

void tls_close(Tls *tls)
{
    for (Direction direction = TO_SERVER; direction <= TO_CLIENT; direction++) {
        SSL_shutdown(tls->ends[direction]);
        flush(tls, direction);
    }
    traffic_close(tls->tcp);
}
