#include "node/app/http/eve.h"

#include "node/app/http/head.h"
#include "node/base/json.h"

static const char *const stage_names[2][STAGE_COMPLETE + 1] = {
    [TO_SERVER] = { "request_started", "request_line", "request_headers", "request_body", "request_trailer",
                    "request_complete" },
    [TO_CLIENT] = { "response_started", "response_line", "response_headers", "response_body",
                    "response_trailer", "response_complete" },
};

/* A transaction as it stood at a step: a slice is read only if the snapshot shows that it was settled then.
 */
typedef struct {
    const HttpTransaction *transaction;
    const Snapshot *then;
    GString *out;
} Past;

static void put_slice(const Past *past, const char *key, Direction side, unsigned news, Slice slice)
{
    if (past->then->known[side] & news && slice.present)
        json_put_bytes(past->out, key, message_bytes(&past->transaction->sides[side].message, slice));
}

static void put_field(const Past *past, const char *key, Direction side, KnownField field)
{
    put_slice(past, key, side, NEWS_FIELDS, past->transaction->sides[side].message.known[field]);
}

static void put_bound(GString *out, const char *key, int64_t bound)
{
    if (bound >= 0)
        json_put_number(out, key, (uint64_t)bound);
}

static void put_content(const Past *past)
{
    const Message *response = &past->transaction->sides[TO_CLIENT].message;
    if (message_has(response, FIELD_CONTENT_TYPE)) {
        Bytes type = message_value(response, FIELD_CONTENT_TYPE);
        json_put_bytes(past->out, "http_content_type", text_split(&type, ';'));
    }
    if (!message_has(response, FIELD_CONTENT_RANGE))
        return;
    json_open_object(past->out, "content_range");
    put_field(past, "raw", TO_CLIENT, FIELD_CONTENT_RANGE);
    ContentRange range;
    if (response_range(response, &range)) {
        put_bound(past->out, "start", range.start);
        put_bound(past->out, "end", range.end);
        put_bound(past->out, "size", range.size);
    }
    json_close_object(past->out);
}

static void put_http(const Past *past)
{
    const HttpTransaction *transaction = past->transaction;
    json_open_object(past->out, "http");
    put_slice(past, "hostname", TO_SERVER, NEWS_FIELDS, transaction->host);
    if (past->then->known[TO_SERVER] & NEWS_FIELDS && transaction->port)
        json_put_number(past->out, "http_port", transaction->port);
    put_slice(past, "url", TO_SERVER, NEWS_LINE, transaction->target);
    put_field(past, "http_user_agent", TO_SERVER, FIELD_USER_AGENT);
    put_field(past, "xff", TO_SERVER, FIELD_X_FORWARDED_FOR);
    if (past->then->known[TO_CLIENT] & NEWS_FIELDS)
        put_content(past);
    put_field(past, "http_refer", TO_SERVER, FIELD_REFERER);
    put_slice(past, "http_method", TO_SERVER, NEWS_LINE, transaction->method);
    put_slice(past, "protocol", TO_SERVER, NEWS_LINE, transaction->sides[TO_SERVER].protocol);
    if (past->then->status)
        json_put_number(past->out, "status", past->then->status);
    put_field(past, "redirect", TO_CLIENT, FIELD_LOCATION);
    json_put_number(past->out, "length", past->then->response_length);
    json_close_object(past->out);
}

static void put_file(const Past *past, Direction direction, const HttpFile *file, bool last)
{
    static const char *const states[] = {
        [FILE_OPEN] = "UNKNOWN", [FILE_CLOSED] = "CLOSED", [FILE_TRUNCATED] = "TRUNCATED"
    };
    const HttpTransaction *transaction = past->transaction;
    GString *out = past->out;
    json_open_object(out, NULL);
    json_put_bytes(out, "filename", message_bytes(&transaction->sides[file->named_by].message, file->name));
    json_put_bool(out, "gaps", past->then->has_gap);
    json_put_text(out, "state", states[last ? past->then->last_file_state : file->state]);
    json_put_bool(out, "stored", false);
    json_put_number(out, "size", last ? past->then->last_file_size : file->size);
    ContentRange range;
    if (direction == TO_CLIENT && past->then->known[TO_CLIENT] & NEWS_FIELDS &&
        response_range(&transaction->sides[TO_CLIENT].message, &range)) {
        put_bound(out, "start", range.start);
        put_bound(out, "end", range.end);
    }
    json_put_number(out, "tx_id", transaction->base.id);
    json_close_object(out);
}

void http_describe(const Transaction *base, Direction direction, uint32_t progress, GString *out)
{
    const HttpTransaction *transaction = (const HttpTransaction *)base;
    if (progress == 0)
        return;
    const Snapshot *then = (const Snapshot *)(const void *)transaction->snapshots.at + progress - 1;
    const Past past = { transaction, then, out };
    json_put_text(out, "ts_progress", stage_names[TO_SERVER][then->stages[TO_SERVER]]);
    json_put_text(out, "tc_progress", stage_names[TO_CLIENT][then->stages[TO_CLIENT]]);
    put_http(&past);
    if (then->file_count == 0)
        return;

    size_t count;
    const HttpFile *files = body_files(&transaction->sides[direction].body, &count);
    json_open_array(out, "files");
    for (uint32_t i = 0; i < then->file_count; i++)
        put_file(&past, direction, &files[i], i + 1 == then->file_count);
    json_close_array(out);
}
