#include "node/app/tls/handshake.h"

#include "node/parse/digest.h"
#include "node/parse/pieces.h"

enum { RANDOM_TIME_SIZE = 4 };

static void add_ja3(Step *step, const TlsHello *hello, Direction direction, Writer *writer, uint8_t flags)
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

static void add_hello(Step *step, const TlsHello *hello, Direction direction, Writer *writer, uint8_t flags)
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

    bool valid = now / SECOND <= certificate->not_after; /* as in Suricata, even before it has begun */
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

uint32_t handshake_progress(const Handshake *handshake)
{
    const TlsSide *client = &handshake->sides[TO_SERVER], *server = &handshake->sides[TO_CLIENT];
    TlsProgress progress = {
        .version = server->version ? server->version : client->version,
        .sides = { [TO_SERVER] = { client->stage, client->has },
                   [TO_CLIENT] = { server->stage, server->has } },
    };
    return progress.word;
}

/*
 * That a certificate is missing is news only to `absent`, and not worth building the hello's buffers again.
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

    step->progress = handshake_progress(handshake);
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
