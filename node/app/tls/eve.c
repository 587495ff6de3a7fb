#include "node/app/tls/eve.h"

#include <time.h>

#include "node/app/tls/handshake.h"
#include "node/base/json.h"
#include "node/parse/digest.h"

enum { TEXT_LIMIT = 64 << 10 };

static void put_version(GString *out, unsigned version)
{
    enum { DRAFT = 0x7f, FACEBOOK_DRAFT = 0xfb };
    static const char *const names[] = { "SSLv3", "TLSv1", "TLS 1.1", "TLS 1.2", "TLS 1.3" };
    char text[32];
    if (version >= SSL_3 && version <= TLS_1_3)
        g_strlcpy(text, names[version - SSL_3], sizeof text);
    else if (version == SSL_2 || version == 0)
        g_strlcpy(text, version ? "SSLv2" : "UNDETERMINED", sizeof text);
    else if (version >> 8 == DRAFT || version >> 8 == FACEBOOK_DRAFT)
        g_snprintf(text, sizeof text, "TLS 1.3 draft-%u%s", version & 0xff,
                   version >> 8 == DRAFT ? "" : "-fb");
    else
        g_snprintf(text, sizeof text, "0x%04x", version);
    json_put_text(out, "version", text);
}

static void put_date(GString *out, const char *key, time_t seconds)
{
    struct tm utc = { 0 };
    char text[32];
    gmtime_r(&seconds, &utc);
    size_t length = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &utc);
    json_put_bytes(out, key, (Bytes){ (const uint8_t *)text, length });
}

/* A handshake as it stood at a step. */
typedef struct {
    const Handshake *handshake;
    TlsProgress then;
    bool with_ja3;
    Writer scratch;
    GString *out;
} Past;

/* NULL if that side had sent none. */
static const TlsHello *hello_of(const Past *past, Direction side)
{
    return past->then.sides[side].has & TLS_HAS_HELLO ? &past->handshake->sides[side].hello : NULL;
}

static const Certificate *certificate_of(const Past *past, Direction side)
{
    return past->then.sides[side].has & TLS_HAS_CERTIFICATE ? &past->handshake->sides[side].certificate
                                                            : NULL;
}

static bool shows_decrypted(const Past *past, Direction side)
{
    return certificate_of(past, side) && past->handshake->sides[side].decrypted;
}

/* In TLS 1.3 neither a certificate nor a resumption can be seen. */
static bool hides_certificate(const Past *past)
{
    return hello_of(past, TO_CLIENT) && past->then.version > TLS_1_2;
}

/* A server that resumes echoes the session's id (RFC 5246, 7.4.1.3), or takes a ticket (RFC 5077, 3.1). */
static bool is_resumed(const Past *past)
{
    const TlsHello *client = hello_of(past, TO_SERVER), *server = hello_of(past, TO_CLIENT);
    if (!client || !server || certificate_of(past, TO_CLIENT) || hides_certificate(past))
        return false;
    return client->takes_tickets ||
           (client->session_id.length > 0 && bytes_equal(client->session_id, server->session_id));
}

static void put_names(GString *out, const Certificate *certificate, Writer writer)
{
    json_put_bytes(out, "subject", certificate_write_name(certificate->subject, &writer));
    json_put_bytes(out, "issuerdn", certificate_write_name(certificate->issuer, &writer));
    if (certificate->alternative_names.length == 0)
        return;
    json_open_array(out, "subjectaltname");
    for (Cursor names = cursor_over(certificate->alternative_names); names.left > 0; writer.length = 0)
        json_put_bytes(out, NULL, certificate_write_alternative_name(&names, &writer));
    json_close_array(out);
}

static void put_identity(GString *out, const Certificate *certificate, Writer writer)
{
    json_put_bytes(out, "serial", certificate_write_serial(certificate, &writer));
    json_put_bytes(out, "fingerprint", write_sha1_with_colons(&writer, certificate->whole));
}

static void put_validity(GString *out, const Certificate *certificate)
{
    put_date(out, "notbefore", certificate->not_before);
    put_date(out, "notafter", certificate->not_after);
}

static void put_ja3(GString *out, const TlsHello *hello, Direction direction, Writer writer)
{
    Bytes text = hello_write_ja3(hello, direction, &writer);
    json_open_object(out, direction == TO_SERVER ? "ja3" : "ja3s");
    json_put_bytes(out, "hash", write_md5(&writer, text));
    json_put_bytes(out, "string", text);
    json_close_object(out);
}

static void put_protocols(GString *out, const char *key, const TlsHello *hello)
{
    if (!hello || hello->protocols.length == 0)
        return;
    json_open_array(out, key);
    for (Cursor list = cursor_over(hello->protocols); list.left > 0;)
        json_put_bytes(out, NULL, cursor_counted(&list, 1));
    json_close_array(out);
}

static void put_hellos(const Past *past)
{
    Writer writer = past->scratch;
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        if (past->with_ja3 && hello_of(past, side))
            put_ja3(past->out, hello_of(past, side), side, writer);
    if (hello_of(past, TO_SERVER))
        json_put_bytes(past->out, "ja4", hello_write_ja4(hello_of(past, TO_SERVER), &writer));
    put_protocols(past->out, "client_alpns", hello_of(past, TO_SERVER));
    put_protocols(past->out, "server_alpns", hello_of(past, TO_CLIENT));
}

static void put_extended(const Past *past)
{
    const Certificate *server = certificate_of(past, TO_CLIENT), *client = certificate_of(past, TO_SERVER);
    const TlsHello *hello = hello_of(past, TO_SERVER);
    GString *out = past->out;
    if (server)
        put_identity(out, server, past->scratch);
    if (hello && hello->server_name.length > 0)
        json_put_bytes(out, "sni", hello->server_name);
    put_version(out, past->then.version);
    if (server)
        put_validity(out, server);
    put_hellos(past);
    if (client) {
        json_open_object(out, "client");
        put_names(out, client, past->scratch);
        put_identity(out, client, past->scratch);
        put_validity(out, client);
        json_close_object(out);
    }
}

/*
 * `options` is NULL for an alert, which has the extended members and, as in Suricata, no `session_resumed`.
 */
static void put_tls(Past past, const RecordOptions *options, AppProto from_proto)
{
    g_autofree uint8_t *text = g_malloc(TEXT_LIMIT);
    past.with_ja3 = past.handshake->with_ja3;
    past.scratch = (Writer){ .at = text, .capacity = TEXT_LIMIT };
    if (shows_decrypted(&past, TO_SERVER) || shows_decrypted(&past, TO_CLIENT))
        json_put_bool(past.out, "decrypted", true);
    json_open_object(past.out, "tls");
    if (certificate_of(&past, TO_CLIENT))
        put_names(past.out, certificate_of(&past, TO_CLIENT), past.scratch);
    if (options && is_resumed(&past))
        json_put_bool(past.out, "session_resumed", true);
    if (!options || options->tls_extended)
        put_extended(&past);
    if (from_proto != APP_NONE)
        json_put_text(past.out, "from_proto", app_proto_name(from_proto));
    json_close_object(past.out);
}

/* By Direction and TlsStage. */
static const char *const stage_names[][STAGE_FINISHED + 1] = {
    { "client_in_progress", "client_hello_done", "client_cert_done", "client_cert_done",
      "client_handshake_done", "client_finished" },
    { "server_in_progress", "server_hello", "server_cert_done", "server_hello_done", "server_handshake_done",
      "server_finished" },
};

void tls_describe(const Transaction *transaction, Direction direction, uint32_t progress, GString *out)
{
    Past past = { (const Handshake *)transaction, { .word = progress }, .out = out };
    json_put_text(out, "ts_progress", stage_names[TO_SERVER][past.then.sides[TO_SERVER].stage]);
    json_put_text(out, "tc_progress", stage_names[TO_CLIENT][past.then.sides[TO_CLIENT].stage]);
    /* An alert on what one side sent in the open, such as its SNI, is not from inside, and shows nothing that
     * is. */
    Direction other = direction_opposite(direction);
    if (!shows_decrypted(&past, direction) && shows_decrypted(&past, other))
        past.then.sides[other].has &= ~TLS_HAS_CERTIFICATE;
    put_tls(past, NULL, APP_NONE);
}

static bool write_record(const AppRecord *record, const RecordOptions *options, GString *out)
{
    const Handshake *handshake = (const Handshake *)record->transaction;
    Past past = { handshake, { .word = handshake_progress(handshake) }, .out = out };
    if (is_resumed(&past) && !options->tls_resumption)
        return false;
    put_tls(past, options, handshake->upgraded_from);
    return true;
}

void tls_record(Transaction *transaction, bool is_over, Scribe *scribe)
{
    const TlsSide *sides = ((const Handshake *)transaction)->sides;
    bool is_done =
        sides[TO_SERVER].stage >= STAGE_HANDSHAKE_DONE && sides[TO_CLIENT].stage >= STAGE_HANDSHAKE_DONE;
    if ((is_over || is_done) && transaction_records_once(transaction))
        scribe->take(scribe, (AppRecord){ RECORD_TLS, TO_SERVER, transaction, .write = write_record });
}
