#include "node/app/tls/handshake.h"

#include <time.h>

#include "node/app/digest.h"
#include "node/app/pieces.h"
#include "node/base/json.h"

enum { RANDOM_TIME_SIZE = 4, TEXT_LIMIT = 64 << 10 };

/* Step.progress. */
typedef union {
    struct {
        uint16_t version;
        struct {
            uint8_t stage : 4, has : 4;
        } sides[2];
    };
    uint32_t word;
} Progress;

static_assert(sizeof(Progress) == sizeof(uint32_t), "Step.progress holds it");

static void add_ja3(Step *step, const Hello *hello, Direction direction, Writer *writer, uint8_t flags)
{
    Buffer string = direction == TO_SERVER ? BUF_JA3_STRING : BUF_JA3S_STRING;
    Buffer hash = direction == TO_SERVER ? BUF_JA3_HASH : BUF_JA3S_HASH;
    if (!step_wants(step, string) && !step_wants(step, hash))
        return;
    Bytes text = hello_write_ja3(hello, direction, writer);
    step_add(step, string, text, flags);
    if (step_wants(step, hash))
        step_add(step, hash, write_md5(writer, text), flags);
}

static void add_hello(Step *step, const Hello *hello, Direction direction, Writer *writer, uint8_t flags)
{
    if (direction == TO_SERVER) {
        step_add_unless_empty(step, BUF_TLS_SNI, hello->server_name, flags);
        if (step_wants(step, BUF_JA4_HASH))
            step_add(step, BUF_JA4_HASH, hello_write_ja4(hello, writer), flags);
    }
    Cursor protocols = cursor_over(hello->protocols);
    do
        step_add_unless_empty(step, BUF_TLS_ALPN, cursor_counted(&protocols, 1), flags);
    while (protocols.left > 0);
    step_add(step, BUF_TLS_RANDOM, hello->random, flags);
    step_add(step, BUF_TLS_RANDOM_TIME, bytes_head(hello->random, RANDOM_TIME_SIZE), flags);
    step_add(step, BUF_TLS_RANDOM_BYTES, bytes_after(hello->random, RANDOM_TIME_SIZE), flags);
    add_ja3(step, hello, direction, writer, flags);
}

static void add_chain(Step *step, const TlsSide *side, uint8_t flags)
{
    unsigned count = 0;
    for (Cursor chain = cursor_over(store_bytes(&side->chain)); chain.left > 0;) {
        Bytes certificate = cursor_counted(&chain, TLS_CHAIN_LENGTH_SIZE);
        if (certificate.length > 0) {
            step_add(step, BUF_TLS_CERTS, certificate, flags);
            count++;
        }
    }
    step_add_number(step, BUF_TLS_CERT_CHAIN_LEN, count, flags);
}

static void add_certificate(Step *step, const Certificate *certificate, Instant now, Writer *writer,
                            uint8_t flags)
{
    if (step_wants(step, BUF_TLS_CERT_SUBJECT))
        step_add(step, BUF_TLS_CERT_SUBJECT, certificate_write_name(certificate->subject, writer), flags);
    if (step_wants(step, BUF_TLS_CERT_ISSUER))
        step_add(step, BUF_TLS_CERT_ISSUER, certificate_write_name(certificate->issuer, writer), flags);
    if (step_wants(step, BUF_TLS_CERT_SERIAL))
        step_add(step, BUF_TLS_CERT_SERIAL, certificate_write_serial(certificate, writer), flags);
    if (step_wants(step, BUF_TLS_CERT_FINGERPRINT))
        step_add(step, BUF_TLS_CERT_FINGERPRINT, write_sha1_with_colons(writer, certificate->whole), flags);
    if (step_wants(step, BUF_TLS_SUBJECTALTNAME))
        for (Cursor names = cursor_over(certificate->alternative_names); names.left > 0;)
            step_add(step, BUF_TLS_SUBJECTALTNAME, certificate_write_alternative_name(&names, writer), flags);
    if (certificate->alternative_names.length == 0)
        step_add_absent(step, BUF_TLS_SUBJECTALTNAME, flags);

    bool valid = now / SECOND >= certificate->not_before && now / SECOND <= certificate->not_after;
    step_add_number(step, BUF_TLS_CERT_NOT_BEFORE, (uint64_t)MAX(certificate->not_before, 0), flags);
    step_add_number(step, BUF_TLS_CERT_NOT_AFTER, (uint64_t)MAX(certificate->not_after, 0), flags);
    step_add_number(step, BUF_TLS_CERT_VALID, valid, flags);
}

static void add_no_certificate(Step *step, uint8_t flags)
{
    static const Buffer buffers[] = { BUF_TLS_CERTS,       BUF_TLS_CERT_SUBJECT,     BUF_TLS_CERT_ISSUER,
                                      BUF_TLS_CERT_SERIAL, BUF_TLS_CERT_FINGERPRINT, BUF_TLS_SUBJECTALTNAME };
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        step_add_absent(step, buffers[i], flags);
}

static void add_messages(Conversation *conversation, const TlsSide *side, Direction direction, Step *step)
{
    Writer writer = conversation_scratch(conversation);
    unsigned news = side->has & ~side->shown;
    if (side->has & TLS_HAS_HELLO)
        add_hello(step, &side->hello, direction, &writer, fresh_if(news & TLS_HAS_HELLO));
    if (side->has & TLS_HAS_CERTIFICATE) {
        uint8_t flags = fresh_if(news & TLS_HAS_CERTIFICATE);
        add_chain(step, side, flags);
        add_certificate(step, &side->certificate, conversation->context->now, &writer, flags);
    } else if (side->has & TLS_HAS_NO_CERTIFICATE) {
        add_no_certificate(step, fresh_if(news & TLS_HAS_NO_CERTIFICATE));
    }
}

static uint32_t progress_of(const Handshake *handshake)
{
    const TlsSide *client = &handshake->sides[TO_SERVER], *server = &handshake->sides[TO_CLIENT];
    Progress progress = {
        .version = server->version ? server->version : client->version,
        .sides = { [TO_SERVER] = { client->stage, client->has },
                   [TO_CLIENT] = { server->stage, server->has } },
    };
    return progress.word;
}

/* That a certificate is missing is news only to `absent`, and not worth building the hello's buffers again.
 */
static bool has_news(const TlsSide *side, const Step *step)
{
    unsigned ignored = buffer_set_is_empty(step->wanted_absent) ? TLS_HAS_NO_CERTIFICATE : 0;
    return !side->settled || side->has & ~side->shown & ~ignored || step->transaction->events.count > 0;
}

void handshake_take_step(Conversation *conversation, Direction direction, bool recall, Step *step)
{
    Handshake *handshake = (Handshake *)step->transaction;
    TlsSide *side = &handshake->sides[direction];
    uint8_t state = side->settled ? side->state_shown : handshake->state;

    step->progress = progress_of(handshake);
    if (side->version)
        step_add_number(step, BUF_TLS_VERSION, side->version, fresh_if(!side->settled));
    step_add_number(step, BUF_TLS_STATE, state, fresh_if(!side->settled));
    if (recall || has_news(side, step))
        add_messages(conversation, side, direction, step);
    if (!recall) {
        side->shown = side->has;
        side->state_shown = state;
        side->settled = side->stage > STAGE_OPENING;
    }
}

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

static void put_certificate(GString *out, const Certificate *certificate, Writer writer)
{
    json_put_bytes(out, "subject", certificate_write_name(certificate->subject, &writer));
    json_put_bytes(out, "issuerdn", certificate_write_name(certificate->issuer, &writer));
    if (certificate->alternative_names.length > 0) {
        json_open_array(out, "subjectaltname");
        for (Cursor names = cursor_over(certificate->alternative_names); names.left > 0; writer.length = 0)
            json_put_bytes(out, NULL, certificate_write_alternative_name(&names, &writer));
        json_close_array(out);
    }
    json_put_bytes(out, "serial", certificate_write_serial(certificate, &writer));
    json_put_bytes(out, "fingerprint", write_sha1_with_colons(&writer, certificate->whole));
    put_date(out, "notbefore", certificate->not_before);
    put_date(out, "notafter", certificate->not_after);
}

static void put_ja3(GString *out, const Hello *hello, Direction direction, Writer writer)
{
    Bytes text = hello_write_ja3(hello, direction, &writer);
    json_open_object(out, direction == TO_SERVER ? "ja3" : "ja3s");
    json_put_bytes(out, "hash", write_md5(&writer, text));
    json_put_bytes(out, "string", text);
    json_close_object(out);
}

static void put_hello(GString *out, const Handshake *handshake, Direction direction, Writer writer)
{
    const Hello *hello = &handshake->sides[direction].hello;
    if (direction == TO_SERVER && hello->server_name.length > 0)
        json_put_bytes(out, "sni", hello->server_name);
    if (handshake->with_ja3)
        put_ja3(out, hello, direction, writer);
    if (direction == TO_SERVER)
        json_put_bytes(out, "ja4", hello_write_ja4(hello, &writer));
    if (hello->protocols.length > 0) {
        json_open_array(out, direction == TO_SERVER ? "client_alpns" : "server_alpns");
        for (Cursor list = cursor_over(hello->protocols); list.left > 0;)
            json_put_bytes(out, NULL, cursor_counted(&list, 1));
        json_close_array(out);
    }
}

/* By Direction and TlsStage. */
static const char *const stage_names[][STAGE_FINISHED + 1] = {
    { "client_in_progress", "client_hello_done", "client_cert_done", "client_cert_done",
      "client_handshake_done", "client_finished" },
    { "server_in_progress", "server_hello", "server_cert_done", "server_hello_done", "server_handshake_done",
      "server_finished" },
};

void handshake_describe(const Transaction *transaction, Direction direction G_GNUC_UNUSED, uint32_t progress,
                        GString *out)
{
    const Handshake *handshake = (const Handshake *)transaction;
    Progress then = { .word = progress };
    g_autofree uint8_t *text = g_malloc(TEXT_LIMIT);
    Writer writer = { .at = text, .capacity = TEXT_LIMIT };

    json_put_text(out, "ts_progress", stage_names[TO_SERVER][then.sides[TO_SERVER].stage]);
    json_put_text(out, "tc_progress", stage_names[TO_CLIENT][then.sides[TO_CLIENT].stage]);
    json_open_object(out, "tls");
    if (then.sides[TO_CLIENT].has & TLS_HAS_CERTIFICATE)
        put_certificate(out, &handshake->sides[TO_CLIENT].certificate, writer);
    put_version(out, then.version);
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        if (then.sides[side].has & TLS_HAS_HELLO)
            put_hello(out, handshake, side, writer);
    if (then.sides[TO_SERVER].has & TLS_HAS_CERTIFICATE) {
        json_open_object(out, "client");
        put_certificate(out, &handshake->sides[TO_SERVER].certificate, writer);
        json_close_object(out);
    }
    json_close_object(out);
}
