#include "node/app/http/eve.h"

#include "node/app/http/head.h"
#include "node/base/json.h"

static const char *const stage_names[2][STAGE_COMPLETE + 1] = {
    [TO_SERVER] = { "request_started", "request_line", "request_headers", "request_body", "request_trailer",
                    "request_complete" },
    [TO_CLIENT] = { "response_started", "response_line", "response_headers", "response_body",
                    "response_trailer", "response_complete" },
};

/*
 * A transaction as it stood at a step: a slice is read only if the snapshot shows that it was settled then.
 */
typedef struct {
    const HttpTransaction *transaction;
    const Snapshot *then;
    GString *out;
    const RecordOptions *options; /* NULL for an alert */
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

static void put_extended(const Past *past)
{
    const HttpTransaction *transaction = past->transaction;
    put_field(past, "http_refer", TO_SERVER, FIELD_REFERER);
    put_slice(past, "http_method", TO_SERVER, NEWS_LINE, transaction->method);
    put_slice(past, "protocol", TO_SERVER, NEWS_LINE, transaction->sides[TO_SERVER].protocol);
    if (past->then->status)
        json_put_number(past->out, "status", past->then->status);
    put_field(past, "redirect", TO_CLIENT, FIELD_LOCATION);
    json_put_number(past->out, "length", past->then->response_length);
}

/* All of them, or those that the log names. */
static void put_fields(const Past *past, Direction side, bool all)
{
    const Message *message = &past->transaction->sides[side].message;
    bool opened = false;
    size_t count;
    const HttpField *fields = message_fields(message, &count);
    for (size_t i = 0; i < past->then->field_counts[side] && (all || past->options->http_fields); i++) {
        Bytes name = message_bytes(message, fields[i].name);
        bool is_size_update = past->transaction->multiplexed && name.length + fields[i].value.length == 0;
        if (is_size_update || (!all && !record_list_has(past->options->http_fields, name)))
            continue;
        if (!opened)
            json_open_array(past->out, side == TO_SERVER ? "request_headers" : "response_headers");
        opened = true;
        json_open_object(past->out, NULL);
        json_put_bytes(past->out, "name", name);
        json_put_bytes(past->out, "value", message_bytes(message, fields[i].value));
        json_close_object(past->out);
    }
    if (opened)
        json_close_array(past->out);
}

static void put_exchange(const Past *past)
{
    const HttpTransaction *transaction = past->transaction;
    put_slice(past, "hostname", TO_SERVER, NEWS_FIELDS, transaction->host);
    if (past->then->known[TO_SERVER] & NEWS_FIELDS && transaction->port)
        json_put_number(past->out, "http_port", transaction->port);
    put_slice(past, "url", TO_SERVER, NEWS_LINE, transaction->target);
    put_field(past, "http_user_agent", TO_SERVER, FIELD_USER_AGENT);
    put_field(past, "xff", TO_SERVER, FIELD_X_FORWARDED_FOR);
    if (past->then->known[TO_CLIENT] & NEWS_FIELDS)
        put_content(past);
    if (!past->options || past->options->http_extended)
        put_extended(past);
    for (Direction side = TO_SERVER; past->options && side <= TO_CLIENT; side++)
        put_fields(past, side, past->options->http_all_fields >> side & 1);
}

/* The response's field of that name, or else the request's. Returns false if neither had one. */
static bool find_in_stream(const Past *past, const char *name, Bytes *value)
{
    Slice found = { 0 };
    for (int side = TO_CLIENT; side >= TO_SERVER && !found.present; side--) {
        const Message *message = &past->transaction->sides[side].message;
        found = message_last_value(message, past->then->field_counts[side], bytes_of_text(name));
        *value = message_bytes(message, found);
    }
    return found.present;
}

static void put_stream(const Past *past)
{
    static const struct {
        const char *key, *name;
        bool is_number;
    } members[] = {
        { "hostname", ":authority" },        { "url", ":path" },
        { "http_user_agent", "user-agent" }, { "http_method", ":method" },
        { "status", ":status", true },       { "length", "content-length", true },
    };
    json_put_text(past->out, "version", "2");
    put_fields(past, TO_SERVER, true);
    put_fields(past, TO_CLIENT, true);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        Bytes value;
        uint64_t number;
        if (!find_in_stream(past, members[i].name, &value))
            continue;
        if (!members[i].is_number)
            json_put_bytes(past->out, members[i].key, value);
        else if (take_number(&value, 10, &number))
            json_put_number(past->out, members[i].key, number);
    }
    json_open_object(past->out, "http2");
    json_put_number(past->out, "stream_id", past->transaction->stream_id);
    json_close_object(past->out);
}

static void put_http(const Past *past)
{
    json_open_object(past->out, "http");
    (past->transaction->multiplexed ? put_stream : put_exchange)(past);
    json_close_object(past->out);
}

static void put_file(const Past *past, const char *key, Direction direction, const HttpFile *file, bool last)
{
    static const char *const states[] = {
        [FILE_OPEN] = "UNKNOWN", [FILE_CLOSED] = "CLOSED", [FILE_TRUNCATED] = "TRUNCATED"
    };
    const HttpTransaction *transaction = past->transaction;
    GString *out = past->out;
    json_open_object(out, key);
    if (!transaction->multiplexed)
        json_put_bytes(out, "filename",
                       message_bytes(&transaction->sides[file->named_by].message, file->name));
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
    const Snapshot *then = transaction_snapshot(transaction, progress);
    const Past past = { transaction, then, out };
    if (!transaction->multiplexed) {
        json_put_text(out, "ts_progress", stage_names[TO_SERVER][then->stages[TO_SERVER]]);
        json_put_text(out, "tc_progress", stage_names[TO_CLIENT][then->stages[TO_CLIENT]]);
    }
    put_http(&past);
    if (then->file_count == 0)
        return;

    size_t count;
    const HttpFile *files = body_files(&transaction->sides[direction].body, &count);
    json_open_array(out, "files");
    for (uint32_t i = 0; i < then->file_count; i++)
        put_file(&past, NULL, direction, &files[i], i + 1 == then->file_count);
    json_close_array(out);
}

static Snapshot present(const HttpTransaction *transaction)
{
    const HttpSide *request = &transaction->sides[TO_SERVER], *response = &transaction->sides[TO_CLIENT];
    return (Snapshot){ .response_length = response->length,
                       .status = transaction->status,
                       .field_counts = { message_field_count(&request->message),
                                         message_field_count(&response->message) },
                       .known = { request->known, response->known } };
}

static bool write_http(const AppRecord *record, const RecordOptions *options, GString *out)
{
    const HttpTransaction *transaction = (const HttpTransaction *)record->transaction;
    Snapshot now = present(transaction);
    json_put_number(out, "tx_id", transaction->base.id);
    put_http(&(Past){ transaction, &now, out, options });
    return true;
}

static bool write_file(const AppRecord *record, const RecordOptions *options G_GNUC_UNUSED, GString *out)
{
    const HttpTransaction *transaction = (const HttpTransaction *)record->transaction;
    const HttpFile *file = record->part;
    Snapshot now = present(transaction);
    const HttpSide *side = &transaction->sides[record->direction];
    const Body *body = &side->body;
    bool is_cut = body->cut && file->start + file->size == body_size(body);
    bool counts_gaps = body->has_gap && !body->cut && !body->is_form && body->layer_count == 0;
    now.has_gap = body->has_gap;
    now.last_file_state =
        file->state == FILE_CLOSED && !is_cut && !body->has_gap ? FILE_CLOSED : FILE_TRUNCATED;
    now.last_file_size = counts_gaps ? (uint32_t)MIN(side->length, UINT32_MAX) : file->size;
    const Past past = { transaction, &now, out };
    put_http(&past);
    json_put_text(out, "app_proto", app_proto_name(transaction->multiplexed ? APP_HTTP2 : APP_HTTP));
    put_file(&past, "fileinfo", record->direction, file, true);
    return true;
}

/* As in Suricata, a file is recorded once rules have seen its end, so that its flowbits show. */
static void record_files(HttpTransaction *transaction, Direction side, bool is_over, Scribe *scribe)
{
    Body *body = &transaction->sides[side].body;
    size_t count;
    const HttpFile *files = body_files(body, &count);
    if (transaction->base.due[side] && !is_over)
        return;
    while (body->files_recorded < count &&
           (is_over || body->cut || files[body->files_recorded].state != FILE_OPEN))
        scribe->take(scribe, (AppRecord){ RECORD_FILE, side, &transaction->base,
                                          &files[body->files_recorded++], write_file });
}

void http_record(Transaction *base, bool is_over, Scribe *scribe)
{
    HttpTransaction *transaction = (HttpTransaction *)base;
    bool is_complete = transaction->sides[TO_SERVER].stage == STAGE_COMPLETE &&
                       transaction->sides[TO_CLIENT].stage == STAGE_COMPLETE;
    record_files(transaction, TO_SERVER, is_over, scribe);
    if ((is_over || is_complete) && transaction_records_once(base))
        scribe->take(scribe, (AppRecord){ RECORD_HTTP, TO_SERVER, base, .write = write_http });
    record_files(transaction, TO_CLIENT, is_over, scribe);
}

Bytes http_request_field(const Transaction *base, Bytes name)
{
    const Message *request = &((const HttpTransaction *)base)->sides[TO_SERVER].message;
    size_t count;
    const HttpField *fields = message_fields(request, &count);
    for (size_t i = 0; i < count; i++)
        if (bytes_equal_nocase(message_bytes(request, fields[i].name), name))
            return message_bytes(request, fields[i].value);
    return BYTES("");
}
