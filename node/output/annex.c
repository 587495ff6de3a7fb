#include "node/output/annex.h"

#include <arpa/inet.h>

#include "node/flow/history.h"
#include "node/parse/pieces.h"

/* Transactions of one moment whose proxies are noted for its alerts. */
enum { MAX_XFF_TRANSACTIONS = 32 };

typedef struct {
    Scribe base;
    LogLines *annex;
    const AnnexNeeds *needs;
    bool may_alert, has_records;
    unsigned transaction_count;
} Clerk;

AnnexNeeds annex_needs(const OutputSettings *settings)
{
    AnnexNeeds needs = { settings };
    for (const LogSettings *log = settings->logs; log < settings->logs + settings->log_count; log++) {
        const AlertOptions *alert = &log->alert;
        needs.types |= log->types & ~(1U << RECORD_ALERT | 1U << RECORD_STATS);
        needs.frames |= alert->packet;
        needs.xff |= log->xff.enabled;
        if (alert->payload || alert->payload_printable || alert->payload_length)
            needs.payload_limit = MAX(needs.payload_limit, alert->payload_limit);
    }
    return needs;
}

static void add_exhibit(LogLines *annex, LogLine line, Bytes bytes)
{
    if (bytes.length == 0)
        return;
    g_string_append_len(annex->text, (const char *)bytes.at, (gssize)bytes.length);
    log_lines_close(annex, line);
}

/* An address may come as "192.0.2.1:80" or "[2001:db8::1]:80". */
static Bytes without_port(Bytes item)
{
    if (bytes_start_with(item, BYTES("["))) {
        item = bytes_after(item, 1);
        return text_split(&item, ']');
    }
    Bytes rest = item, before = text_split(&rest, ':');
    return rest.length > 0 && memchr(rest.at, ':', rest.length) ? item : before;
}

static bool is_address(Bytes item)
{
    char text[INET6_ADDRSTRLEN] = "";
    Address address;
    if (item.length == 0 || item.length >= sizeof text || memchr(item.at, '\0', item.length))
        return false;
    memcpy(text, item.at, item.length);
    return inet_pton(AF_INET, text, &address) == 1 || inet_pton(AF_INET6, text, &address) == 1;
}

/* Each proxy adds its client to the end of the list. */
static void add_xff(Clerk *clerk, const Transaction *transaction)
{
    const OutputSettings *settings = clerk->needs->settings;
    for (unsigned i = 0; i < settings->log_count && transaction->parser->request_field; i++) {
        const XffOptions *xff = &settings->logs[i].xff;
        if (!xff->enabled)
            continue;
        Bytes list = transaction->parser->request_field(transaction, bytes_of_text(xff->header));
        Bytes item = text_split(&list, ',');
        while (xff->deployment == XFF_REVERSE && list.length > 0)
            item = text_split(&list, ',');
        item = without_port(text_trim(item));
        if (is_address(item))
            add_exhibit(clerk->annex, (LogLine){ .kind = EXHIBIT_XFF, .log = i, .subject = transaction },
                        item);
    }
}

static void take_record(Scribe *scribe, AppRecord record)
{
    Clerk *clerk = (Clerk *)scribe;
    const OutputSettings *settings = clerk->needs->settings;
    for (unsigned i = 0; i < settings->log_count; i++) {
        const LogSettings *log = &settings->logs[i];
        if (!log_has(log, record.type) || !record.write(&record, &log->records, clerk->annex->text))
            continue;
        log_lines_close(clerk->annex, (LogLine){ .log = i,
                                                 .kind = record.type,
                                                 .direction = record.direction,
                                                 .subject = record.transaction });
        clerk->has_records = true;
    }
}

static void visit(void *context, Transaction *transaction, bool is_over)
{
    Clerk *clerk = context;
    size_t before = clerk->annex->list->len;
    if (clerk->needs->types >> RECORD_HTTP && transaction->parser->record)
        transaction->parser->record(transaction, is_over, &clerk->base);
    bool is_named = clerk->annex->list->len > before ||
                    (clerk->may_alert && clerk->transaction_count++ < MAX_XFF_TRANSACTIONS);
    if (clerk->needs->xff && is_named)
        add_xff(clerk, transaction);
}

/* The link type goes in front. */
static void add_frame(LogLines *annex, const Packet *packet)
{
    g_string_append_len(annex->text, (const char *)&packet->link_type, sizeof packet->link_type);
    g_string_append_len(annex->text, (const char *)packet->frame, packet->frame_size);
    log_lines_close(annex, (LogLine){ .kind = EXHIBIT_FRAME });
}

static void add_evidence(LogLines *annex, const AnnexNeeds *needs, const Moment *moment)
{
    if (needs->frames && moment->packet && moment->packet->frame)
        add_frame(annex, moment->packet);
    if (needs->payload_limit == 0)
        return;
    if (moment->packet)
        add_exhibit(annex, (LogLine){ .kind = EXHIBIT_PAYLOAD }, packet_payload(moment->packet));
    add_exhibit(annex, (LogLine){ .kind = EXHIBIT_STREAM },
                bytes_head(flow_recent_stream(moment), needs->payload_limit));
}

bool annex_add(LogLines *annex, const AnnexNeeds *needs, const Moment *moment, bool may_alert)
{
    Clerk clerk = { { take_record }, annex, needs, may_alert };
    if (moment->flow && (needs->types || needs->xff))
        flow_review(moment, needs->xff && may_alert, visit, &clerk);
    if (may_alert)
        add_evidence(annex, needs, moment);
    if (moment->is_last && needs->types >> RECORD_FLOW & 1) {
        log_lines_close(annex, (LogLine){ .kind = RECORD_FLOW });
        return true;
    }
    return clerk.has_records;
}

bool annex_has_records(LineRun annex)
{
    for (uint32_t i = annex.first; i < annex.end; i++)
        if (log_lines_at(annex.lines, i)->kind < RECORD_TYPE_COUNT)
            return true;
    return false;
}

Bytes annex_find(LineRun annex, unsigned kind)
{
    for (uint32_t i = annex.first; i < annex.end; i++)
        if (log_lines_at(annex.lines, i)->kind == kind)
            return line_bytes(annex.lines, log_lines_at(annex.lines, i));
    return BYTES("");
}

Bytes annex_find_xff(LineRun annex, unsigned log, const Transaction *transaction)
{
    for (uint32_t i = annex.first; i < annex.end; i++) {
        const LogLine *line = log_lines_at(annex.lines, i);
        if (line->kind == EXHIBIT_XFF && line->log == log && (!transaction || line->subject == transaction))
            return line_bytes(annex.lines, line);
    }
    return BYTES("");
}
