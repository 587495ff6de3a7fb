#include "node/app/http/steps.h"

/* libmagic gets a file once it has so many bytes, or has ended. */
enum { MAGIC_MINIMAL_SIZE = 512 };

/* A shorter message is in one raw window. Of a response's body, only so much is recalled as raw stream. */
enum { RAW_WINDOW_SIZE = 2560, RAW_RESPONSE_BODY = 4096 };

/* The buffers of a file. */
enum { GIVEN_NAME = 1 << 0, GIVEN_HEAD = 1 << 1, GIVEN_SIZE = 1 << 2, GIVEN_DATA = 1 << 3 };

typedef struct {
    InHand hand;
    const HttpSide *side;
    const Message *message;
    Step *step;
    unsigned fresh; /* NEWS_* */
    Writer *scratch;
} Filling;

typedef struct {
    Buffer buffer;
    KnownField field;
} FieldBuffer;

static const FieldBuffer request_fields[] = {
    { BUF_HTTP_USER_AGENT, FIELD_USER_AGENT },
    { BUF_HTTP_COOKIE, FIELD_COOKIE },
    { BUF_HTTP_REFERER, FIELD_REFERER },
    { BUF_HTTP_ACCEPT, FIELD_ACCEPT },
    { BUF_HTTP_ACCEPT_ENC, FIELD_ACCEPT_ENCODING },
    { BUF_HTTP_ACCEPT_LANG, FIELD_ACCEPT_LANGUAGE },
    { BUF_HTTP_CONNECTION, FIELD_CONNECTION },
    { BUF_HTTP_CONTENT_TYPE, FIELD_CONTENT_TYPE },
    { BUF_HTTP_CONTENT_LEN, FIELD_CONTENT_LENGTH },
};

static const FieldBuffer response_fields[] = {
    { BUF_HTTP_COOKIE, FIELD_SET_COOKIE },
    { BUF_HTTP_LOCATION, FIELD_LOCATION },
    { BUF_HTTP_SERVER, FIELD_SERVER },
    { BUF_HTTP_CONNECTION, FIELD_CONNECTION },
    { BUF_HTTP_CONTENT_TYPE, FIELD_CONTENT_TYPE },
    { BUF_HTTP_CONTENT_LEN, FIELD_CONTENT_LENGTH },
};

static uint8_t flags_for(const Filling *filling, unsigned news)
{
    return filling->fresh & news ? SPAN_FRESH : 0;
}

static void add_slice(const Filling *filling, Buffer buffer, Slice slice, uint8_t flags)
{
    if (slice.present)
        step_add(filling->step, buffer, message_bytes(filling->message, slice), flags);
    else
        step_add_absent(filling->step, buffer, flags);
}

static void add_line(const Filling *filling)
{
    const HttpTransaction *transaction = filling->hand.transaction;
    uint8_t flags = flags_for(filling, NEWS_LINE);
    add_slice(filling, BUF_HTTP_PROTOCOL, filling->side->protocol, flags);
    if (filling->hand.direction == TO_CLIENT) {
        add_slice(filling, BUF_HTTP_RESPONSE_LINE, filling->message->line, flags);
        add_slice(filling, BUF_HTTP_STAT_CODE, transaction->status_text, flags);
        add_slice(filling, BUF_HTTP_STAT_MSG, transaction->reason, flags);
        return;
    }
    add_slice(filling, BUF_HTTP_REQUEST_LINE, filling->message->line, flags);
    add_slice(filling, BUF_HTTP_METHOD, transaction->method, flags);
    add_slice(filling, BUF_HTTP_URI_RAW, transaction->target, flags);
    add_slice(filling, BUF_HTTP_URI, transaction->uri, flags);
}

/* A field is known to be missing only once the header is whole. */
static void add_field(const Filling *filling, Buffer buffer, Slice value)
{
    if (value.present || filling->side->known & NEWS_HEADER)
        add_slice(filling, buffer, value, flags_for(filling, value.present ? NEWS_FIELDS : NEWS_HEADER));
}

static void add_single_fields(const Filling *filling)
{
    bool request = filling->hand.direction == TO_SERVER;
    const FieldBuffer *rows = request ? request_fields : response_fields;
    size_t count = request ? G_N_ELEMENTS(request_fields) : G_N_ELEMENTS(response_fields);
    for (size_t i = 0; i < count; i++)
        add_field(filling, rows[i].buffer, filling->message->known[rows[i].field]);
    if (request) {
        add_field(filling, BUF_HTTP_HOST, filling->hand.transaction->host);
        add_field(filling, BUF_HTTP_HOST_RAW, filling->hand.transaction->host_raw);
    }
}

Writer steps_scratch(InHand hand, size_t more)
{
    AppContext *context = hand.conversation->context;
    const Message *message = &hand_side(hand)->message;
    size_t size =
        more + 4 * ((size_t)message->text.length + message->derived.length + message->fields.length);
    Writer writer = app_scratch(context, size);
    app_count(context, COUNT_APP_MEMCAP, writer.capacity < size);
    return writer;
}

static size_t field_line_length(const HttpField *field)
{
    return (size_t)field->name.length + 2 + field->value.length + 2;
}

/* The start line, "Name: value" CRLF for each field, and CRLF. Most messages are sent just so. */
static Bytes regular_head(const Message *message, Writer *out)
{
    size_t count, start = out->length;
    const HttpField *fields = message_fields(message, &count);
    Bytes text = bytes_after(store_bytes(&message->text), message->line.at);
    size_t line_length = message->line.length + 2;
    if (!message->irregular) {
        size_t length = line_length + (count ? 2 : 0);
        for (size_t i = 0; i < count; i++)
            length += field_line_length(&fields[i]);
        return bytes_head(text, length);
    }
    write_bytes(out, bytes_head(text, line_length));
    for (size_t i = 0; i < count; i++) {
        write_bytes(out, message_bytes(message, fields[i].name));
        write_bytes(out, BYTES(": "));
        write_bytes(out, message_bytes(message, fields[i].value));
        write_bytes(out, BYTES("\r\n"));
    }
    write_bytes(out, count ? BYTES("\r\n") : BYTES(""));
    return written_since(out, start);
}

/* `lines` are those of the fields in the regular head. */
static void add_each_field(const Filling *filling, Bytes lines, uint8_t flags)
{
    Buffer buffer = filling->hand.direction == TO_SERVER ? BUF_HTTP_REQUEST_HEADER : BUF_HTTP_RESPONSE_HEADER;
    size_t count;
    const HttpField *fields = message_fields(filling->message, &count);
    for (size_t i = 0; i < count && step_wants(filling->step, buffer); i++) {
        Bytes line = take_bytes(&lines, field_line_length(&fields[i]));
        step_add(filling->step, buffer, bytes_head(line, line.length - 2), flags);
    }
    if (count == 0)
        step_add_absent(filling->step, buffer, flags);
}

static Bytes without_cookie(const Filling *filling, Bytes lines, Writer *out)
{
    bool request = filling->hand.direction == TO_SERVER;
    if (!message_has(filling->message, request ? FIELD_COOKIE : FIELD_SET_COOKIE))
        return lines;
    size_t count, before = 0, start = out->length;
    const HttpField *field = message_fields(filling->message, &count);
    for (; !bytes_equal_nocase(message_bytes(filling->message, field->name),
                               request ? BYTES("cookie") : BYTES("set-cookie"));
         field++)
        before += field_line_length(field);
    Bytes after = bytes_after(lines, before + field_line_length(field));
    if (after.length == 0)
        return bytes_head(lines, before);
    write_bytes(out, bytes_head(lines, before));
    write_bytes(out, after);
    return written_since(out, start);
}

/* The fields of an interim response stay in front of those of the final one. */
static Bytes raw_header(const Filling *filling, Writer *out)
{
    const Message *message = filling->message;
    Bytes raw = bytes_after(store_bytes(&message->text), message->fields_at);
    Bytes earlier = filling->hand.direction == TO_CLIENT
                        ? message_bytes(message, filling->hand.transaction->interim_fields)
                        : BYTES("");
    if (earlier.length == 0)
        return raw;
    size_t start = out->length;
    write_bytes(out, earlier);
    write_bytes(out, raw);
    return written_since(out, start);
}

static void add_header(const Filling *filling)
{
    const Message *message = filling->message;
    Step *step = filling->step;
    Bytes head = regular_head(message, filling->scratch), lines = bytes_after(head, message->line.length + 2);
    lines = bytes_head(lines, lines.length - MIN(lines.length, 2));
    add_each_field(filling, lines, flags_for(filling, NEWS_FIELDS | NEWS_TRAILER_FIELDS));
    if (!(filling->side->known & NEWS_HEADER))
        return;

    uint8_t flags = flags_for(filling, NEWS_HEADER);
    step_add_unless_empty(filling->step, BUF_HTTP_START, head, flags);
    if (step_wants(step, BUF_HTTP_HEADER_RAW))
        step_add_unless_empty(filling->step, BUF_HTTP_HEADER_RAW, raw_header(filling, filling->scratch),
                              flags_for(filling, NEWS_HEADER | NEWS_TRAILER));
    if (step_wants(step, BUF_HTTP_HEADER_NAMES))
        step_add_unless_empty(filling->step, BUF_HTTP_HEADER_NAMES,
                              message_field_names(message, filling->scratch), flags);
    if (step_wants(step, BUF_HTTP_HEADER))
        step_add_unless_empty(filling->step, BUF_HTTP_HEADER,
                              without_cookie(filling, lines, filling->scratch),
                              flags_for(filling, NEWS_HEADER | NEWS_TRAILER_FIELDS));
}

static bool body_window_is_due(BodyInHand hand)
{
    return window_is_due(hand.body->window, body_size(hand.body), hand.body->complete, hand.settings);
}

/* GIVEN_* bits for what a file has that is new. */
static unsigned file_news(BodyInHand hand, const HttpFile *file)
{
    bool ended = file->state != FILE_OPEN, complete = ended || hand.body->complete;
    unsigned ready = GIVEN_NAME | (ended ? GIVEN_SIZE : 0) |
                     (file->size >= MAGIC_MINIMAL_SIZE || (complete && file->size > 0) ? GIVEN_HEAD : 0);
    return (ready & ~file->given) |
           (window_is_due(file->window, file->size, complete, hand.settings) ? GIVEN_DATA : 0);
}

/* The first file with news, or else the last. NULL if there is none. */
static HttpFile *next_file(BodyInHand hand)
{
    size_t count;
    HttpFile *files = body_files(hand.body, &count);
    while (hand.body->files_done + 1 < count && !file_news(hand, &files[hand.body->files_done]))
        hand.body->files_done++;
    return count ? &files[hand.body->files_done] : NULL;
}

bool steps_body_is_due(InHand hand)
{
    const HttpFile *file = next_file(hand_body(hand));
    return body_window_is_due(hand_body(hand)) || (file && file_news(hand_body(hand), file));
}

/* `offset` is where in the body the window's file starts. */
static void add_window(const Filling *filling, Buffer buffer, uint32_t offset, BodyWindow window,
                       uint8_t flags)
{
    const Body *body = &filling->side->body;
    if (window.end > 0 && body_holds(body, offset + window.start, offset + window.end))
        step_add_window(filling->step, buffer, body_bytes(body, offset + window.start, offset + window.end),
                        window.start, flags);
}

/* Whether the body's first window falls due now, after the raw stream has gone past the message's start. */
static bool outran_stream(InHand hand)
{
    const HttpSide *side = hand_side(hand);
    bool outran = side->ended_by_close || side->message.text.length + side->length > RAW_WINDOW_SIZE;
    return side->body.window.end == 0 && outran && body_window_is_due(hand_body(hand));
}

/* The start of the body, if it is kept as it was sent. */
static Bytes raw_body(InHand hand)
{
    const Body *body = &hand_side(hand)->body;
    bool as_sent = body->layer_count == 0 && body->encoded_size == hand_side(hand)->length;
    size_t size = hand.direction == TO_SERVER ? hand_body(hand).settings->minimal_size : RAW_RESPONSE_BODY;
    return bytes_head(store_bytes(&body->bytes), as_sent ? size : 0);
}

static void add_stream(const Filling *filling, Bytes body)
{
    const Message *message = filling->message;
    write_bytes(filling->scratch, message_bytes(message, message->line));
    write_bytes(filling->scratch, filling->hand.direction == TO_SERVER ? BYTES("\r\n") : BYTES(""));
    write_bytes(filling->scratch, bytes_after(store_bytes(&message->text), message->fields_at));
    write_bytes(filling->scratch, body);
    step_add(filling->step, BUF_STREAM, written_since(filling->scratch, 0), SPAN_CONTEXT);
}

static void add_body(const Filling *filling)
{
    BodyInHand hand = hand_body(filling->hand);
    Body *body = hand.body;
    bool due = body_window_is_due(hand);
    if (due)
        body->window = window_next(body->window, body_size(body), hand.settings);
    if (filling->hand.direction == TO_CLIENT)
        return;
    add_window(filling, BUF_HTTP_REQUEST_BODY, 0, body->window,
               (due ? SPAN_FRESH : 0) | (body->complete ? 0 : SPAN_UNFINISHED));
    if (body_size(body) == 0 && filling->side->known & NEWS_END)
        step_add_absent(filling->step, BUF_HTTP_REQUEST_BODY, flags_for(filling, NEWS_END));
}

static void add_file(const Filling *filling, HttpFile *file)
{
    BodyInHand hand = hand_body(filling->hand);
    unsigned news = file_news(hand, file);
    file->given |= news & ~GIVEN_DATA;
    if (news & GIVEN_DATA)
        file->window = window_next(file->window, file->size, hand.settings);

    uint8_t unfinished = file->state == FILE_CLOSED ? 0 : SPAN_UNFINISHED;
    Bytes name = message_bytes(&filling->hand.transaction->sides[file->named_by].message, file->name);
    filling->step->file = hand.body->files_done;
    step_add(filling->step, BUF_FILE_NAME, name, news & GIVEN_NAME ? SPAN_FRESH : 0);
    /* Suricata has the body of a request of HTTP/2 only as `http.request_body`. */
    if (!filling->hand.transaction->multiplexed || filling->hand.direction == TO_CLIENT)
        add_window(filling, BUF_FILE_DATA, file->start, file->window,
                   (news & GIVEN_DATA ? SPAN_FRESH : 0) | unfinished);
    if (file->given & GIVEN_HEAD)
        add_window(filling, BUF_FILE_HEAD, file->start, (BodyWindow){ 0, MIN(file->size, FILE_HEAD_SIZE) },
                   news & GIVEN_HEAD ? SPAN_FRESH : 0);
    if (file->given & GIVEN_SIZE)
        step_add_number(filling->step, BUF_FILE_SIZE, file->size,
                        (news & GIVEN_SIZE ? SPAN_FRESH : 0) | unfinished);
}

/* A step has one file, so a form with several asks for further steps. */
static void add_files(const Filling *filling)
{
    HttpFile *file = next_file(hand_body(filling->hand));
    if (file) {
        add_file(filling, file);
        filling->hand.transaction->base.due[filling->hand.direction] |= steps_body_is_due(filling->hand);
    } else if (filling->side->known & NEWS_END) {
        step_add_absent(filling->step, BUF_FILE_DATA, flags_for(filling, NEWS_END));
        step_add_absent(filling->step, BUF_FILE_NAME, flags_for(filling, NEWS_END));
    }
}

void steps_add_content(InHand hand, Step *step)
{
    const HttpSide *side = hand_side(hand);
    const Filling filling = { hand, side, &side->message, step, side->fresh };
    add_body(&filling);
    add_files(&filling);
}

uint32_t steps_take_snapshot(InHand hand)
{
    HttpTransaction *transaction = hand.transaction;
    const HttpSide *request = &transaction->sides[TO_SERVER], *response = &transaction->sides[TO_CLIENT];
    size_t count;
    const HttpFile *files = body_files(&hand_side(hand)->body, &count);
    Snapshot snapshot = {
        .response_length = response->length,
        .file_count = (uint32_t)count,
        .last_file_size = count ? files[count - 1].size : 0,
        .status = transaction->status,
        .field_counts = { message_field_count(&request->message), message_field_count(&response->message) },
        .stages = { request->stage, response->stage },
        .known = { request->known, response->known },
        .last_file_state = count ? files[count - 1].state : FILE_OPEN,
        .has_gap = hand_side(hand)->body.has_gap,
    };
    Bytes bytes = { (const uint8_t *)&snapshot, sizeof snapshot };
    return store_append(&transaction->snapshots, hand.conversation->context->pool, bytes)
               ? transaction->snapshots.length / sizeof snapshot
               : 0;
}

void steps_take(Conversation *conversation, Direction direction, bool recall, Step *step)
{
    InHand hand = { conversation, (HttpTransaction *)step->transaction, direction };
    HttpSide *side = hand_side(hand);
    bool with_stream = !recall && step_wants(step, BUF_STREAM) && outran_stream(hand);
    Bytes body = with_stream ? raw_body(hand) : BYTES("");
    Writer scratch = steps_scratch(hand, body.length);
    const Filling filling = { hand, side, &side->message, step, recall ? 0 : side->fresh, &scratch };
    step->progress = steps_take_snapshot(hand);
    if (with_stream)
        add_stream(&filling, body);
    if (side->known & NEWS_LINE)
        add_line(&filling);
    if (side->known & NEWS_FIELDS) {
        if (step_wants(step, BUF_HTTP_HEADER) || step_wants(step, BUF_HTTP_HEADER_RAW))
            step->backdrop = store_bytes(&side->message.text);
        add_single_fields(&filling);
        add_header(&filling);
    }
    if (recall)
        return;
    steps_add_content(hand, step);
    side->fresh = 0;
}
