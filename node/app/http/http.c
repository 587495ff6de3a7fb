/*
 * Finds the messages in the two streams of a connection (RFC 9112). Where a stream breaks the rules, this
 * recovers as Suricata does, so that the same bytes end up in the same buffers.
 */
#include "node/app/http/http.h"

#include "node/app/http/content.h"
#include "node/app/http/eve.h"
#include "node/app/http/head.h"
#include "node/app/http/steps.h"

enum {
    MAX_LINE = 18000,    /* of a line that is still incomplete when the input runs out */
    MAX_HEAD = 1 << 20,  /* of a message's start line, fields and trailers */
    USUAL_HEAD = 768,
};

/* What comes next in a stream. */
typedef enum {
    EXPECT_START_LINE,
    EXPECT_HEADER,
    EXPECT_COUNTED_BODY,
    EXPECT_BODY_UNTIL_CLOSE,
    EXPECT_CHUNK_SIZE,
    EXPECT_CHUNK,
    EXPECT_CHUNK_END,
    EXPECT_TRAILER,
    EXPECT_NEXT_MESSAGE, /* the message is whole, but lines that start no other and come with it are more body */
    EXPECT_NOTHING,      /* after a request of HTTP/0.9, and after a CONNECT until it is answered */
} Expectation;

typedef struct {
    HttpTransaction *transaction; /* NULL between messages */
    Expectation expecting;
    uint64_t left;       /* of a counted body or a chunk */
    uint32_t section_at; /* where the header or trailer starts in the message's text */
    uint32_t line_at;    /* and where its unfinished line does */
    Store line;          /* any other line that is unfinished */
    bool closed;
} Stream;

typedef struct {
    Stream streams[2];
} Connection;

/* One stream during one call. */
typedef struct {
    Conversation *conversation;
    Direction direction;
    Stream *stream;
    Bytes input;
} Reader;

static Reader reader_for(Conversation *conversation, Direction direction)
{
    Connection *connection = conversation->state;
    return (Reader){ conversation, direction, &connection->streams[direction] };
}

static InHand in_hand(const Reader *reader)
{
    return (InHand){ reader->conversation, reader->stream->transaction, reader->direction };
}

static void raise_either(const Reader *reader, Event in_request, Event in_response)
{
    hand_raise(in_hand(reader), reader->direction == TO_SERVER ? in_request : in_response);
}

static void enter(const Reader *reader, Expectation expecting, Stage stage)
{
    reader->stream->expecting = expecting;
    hand_side(in_hand(reader))->stage = stage;
}

static void end_side(InHand hand, FileState state)
{
    content_end(hand, state);
    hand_side(hand)->stage = STAGE_COMPLETE;
    hand_announce(hand, NEWS_END);
    hand.transaction->base.finished[hand.direction] = true;
}

static void end_message(const Reader *reader, FileState state)
{
    const HttpTransaction *transaction = reader->stream->transaction;
    bool last = reader->direction == TO_SERVER &&
                (transaction->simple || (method_is(transaction, BYTES("CONNECT")) && !transaction->base.finished[TO_CLIENT]));
    end_side(in_hand(reader), state);
    reader->conversation->flush_stream[reader->direction] = true;
    reader->stream->transaction = NULL;
    reader->stream->expecting = last ? EXPECT_NOTHING : EXPECT_START_LINE;
}

static HttpTransaction *add_transaction(Conversation *conversation)
{
    HttpTransaction *transaction = conversation_add(conversation, &http_parser, sizeof *transaction);
    if (!transaction) {
        conversation->deaf = true;
        return NULL;
    }
    conversation->context->counters->of[COUNT_HTTP_TRANSACTIONS]++;
    transaction->base.finished[TO_CLIENT] = reader_for(conversation, TO_CLIENT).stream->closed;
    return transaction;
}

/* Responses come in the order of the requests (RFC 9112 9.3.2). */
static HttpTransaction *first_unanswered(Conversation *conversation)
{
    for (Transaction *each = conversation->first; each; each = each->next)
        if (!each->finished[TO_CLIENT])
            return (HttpTransaction *)each;
    HttpTransaction *transaction = add_transaction(conversation);
    if (transaction) {
        InHand request = { conversation, transaction, TO_SERVER };
        request_make_up(request);
        end_side(request, FILE_CLOSED);
    }
    return transaction;
}

static bool begin_message(const Reader *reader)
{
    Conversation *conversation = reader->conversation;
    HttpTransaction *transaction = reader->direction == TO_SERVER ? add_transaction(conversation) : first_unanswered(conversation);
    reader->stream->transaction = transaction;
    if (!transaction)
        return false;
    if (transaction->simple)
        enter(reader, EXPECT_BODY_UNTIL_CLOSE, STAGE_BODY);
    else
        enter(reader, EXPECT_START_LINE, STAGE_LINE);
    store_reserve(&hand_side(in_hand(reader))->message.text, conversation->context->pool, USUAL_HEAD);
    return true;
}

static void take_body(const Reader *reader, Bytes bytes, uint64_t expected)
{
    hand_side(in_hand(reader))->length += bytes.length;
    content_take(in_hand(reader), bytes, expected);
}

/* The header and the trailer */

static void begin_section(const Reader *reader, Expectation expecting, Stage stage)
{
    enter(reader, expecting, stage);
    reader->stream->section_at = reader->stream->line_at = hand_side(in_hand(reader))->message.text.length;
}

static void report_faults(const Reader *reader, unsigned faults)
{
    static const struct {
        unsigned fault;
        Event in_request, in_response;
    } events[] = {
        { FAULT_NO_COLON, EVENT_HTTP_REQUEST_FIELD_MISSING_COLON, EVENT_HTTP_RESPONSE_FIELD_MISSING_COLON },
        { FAULT_NAME, EVENT_HTTP_REQUEST_HEADER_INVALID, EVENT_HTTP_RESPONSE_HEADER_INVALID },
        { FAULT_FOLDING, EVENT_HTTP_INVALID_REQUEST_FIELD_FOLDING, EVENT_HTTP_INVALID_RESPONSE_FIELD_FOLDING },
        { FAULT_REPEATED, EVENT_HTTP_REQUEST_HEADER_REPETITION, EVENT_HTTP_RESPONSE_HEADER_REPETITION },
        { FAULT_TWO_LENGTHS, EVENT_HTTP_DUPLICATE_CONTENT_LENGTH_FIELD_IN_REQUEST, EVENT_HTTP_DUPLICATE_CONTENT_LENGTH_FIELD_IN_RESPONSE },
        { FAULT_TOO_MANY, EVENT_HTTP_REQUEST_TOO_MANY_HEADERS, EVENT_HTTP_RESPONSE_TOO_MANY_HEADERS },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        if (faults & events[i].fault)
            raise_either(reader, events[i].in_request, events[i].in_response);
    if (faults & (FAULT_TOO_MANY | FAULT_NO_MEMORY))
        conversation_give_up(reader->conversation, faults & FAULT_NO_MEMORY ? COUNT_APP_MEMCAP : COUNT_HTTP_MALFORMED);
}

static void read_fields(const Reader *reader, Section section)
{
    unsigned faults = message_read_fields(&hand_side(in_hand(reader))->message, reader->stream->section_at, section,
                                          reader->direction, reader->conversation->context->pool);
    if (faults)
        report_faults(reader, faults);
}

/* The final response takes the place of a 100 (RFC 9110 15.2.1). */
static void forget_interim(const Reader *reader)
{
    HttpTransaction *transaction = reader->stream->transaction;
    Message *response = &transaction->sides[TO_CLIENT].message;
    if (transaction->interim_fields.present)
        hand_raise(in_hand(reader), EVENT_HTTP_100_CONTINUE_ALREADY_SEEN);
    transaction->interim_fields = message_slice(response, bytes_after(store_bytes(&response->text), response->fields_at));
    memset(response->known, 0, sizeof response->known);
    response->fields.length = 0;
    response->irregular = false;
    enter(reader, EXPECT_START_LINE, STAGE_LINE);
}

static AppProto announced_protocol(const HttpTransaction *transaction)
{
    Bytes name = message_value(&transaction->sides[TO_CLIENT].message, FIELD_UPGRADE);
    if (bytes_equal_nocase(name, BYTES("websocket")))
        return APP_WEBSOCKET;
    return bytes_equal_nocase(name, BYTES("h2c")) ? APP_HTTP2 : APP_NONE;
}

/* What runs through a CONNECT is recognised anew. After an upgrade to something unknown, parsing ends. */
static void leave_http(const Reader *reader)
{
    Conversation *conversation = reader->conversation;
    bool tunnel = reader->stream->transaction->status != 101;
    AppProto next = tunnel ? APP_NONE : announced_protocol(reader->stream->transaction);
    end_message(reader, FILE_CLOSED);
    if (tunnel || (next != APP_NONE && conversation->context->settings->modes[next] != PROTOCOL_OFF)) {
        conversation->upgrade = true;
        conversation->upgrade_to = next;
    } else {
        conversation->deaf = true;
    }
}

/* A client that was refused goes on with its next request, without the tunnel or the body that it offered. */
static void release_client(const Reader *reader)
{
    const HttpTransaction *transaction = reader->stream->transaction;
    const HttpSide *request = &transaction->sides[TO_SERVER];
    Reader client = reader_for(reader->conversation, TO_SERVER);
    if (client.stream->expecting == EXPECT_NOTHING && method_is(transaction, BYTES("CONNECT")))
        client.stream->expecting = EXPECT_START_LINE;
    else if (client.stream->transaction == transaction && client.stream->expecting == EXPECT_COUNTED_BODY &&
             request->length == 0 && transaction->status / 100 == 4 &&
             bytes_equal_nocase(message_value(&request->message, FIELD_EXPECT), BYTES("100-continue")))
        end_message(&client, FILE_CLOSED);
}

static void end_header(const Reader *reader)
{
    static const Expectation body_expectations[] = {
        [FRAME_NONE] = EXPECT_NEXT_MESSAGE, [FRAME_LENGTH] = EXPECT_COUNTED_BODY, [FRAME_CHUNKS] = EXPECT_CHUNK_SIZE,
        [FRAME_UNTIL_CLOSE] = EXPECT_BODY_UNTIL_CLOSE,
    };
    InHand hand = in_hand(reader);
    read_fields(reader, SECTION_HEADER);
    Frame frame = reader->direction == TO_SERVER ? request_read_header(hand) : response_read_header(hand);
    if (frame.kind == FRAME_INTERIM) {
        forget_interim(reader);
        return;
    }
    hand_announce(hand, frame.kind == FRAME_INVALID ? NEWS_FIELDS : NEWS_FIELDS | NEWS_HEADER);
    if (frame.kind == FRAME_INVALID) {
        enter(reader, EXPECT_NOTHING, STAGE_HEADERS);
        conversation_give_up(reader->conversation, COUNT_HTTP_MALFORMED);
    } else if (frame.kind == FRAME_TUNNEL) {
        leave_http(reader);
    } else {
        bool empty = frame.kind == FRAME_LENGTH && frame.length == 0;
        reader->stream->left = frame.length;
        enter(reader, body_expectations[empty ? FRAME_NONE : frame.kind], STAGE_BODY);
        if (reader->direction == TO_CLIENT)
            release_client(reader);
        else if (method_is(hand.transaction, BYTES("CONNECT")))
            end_message(reader, FILE_CLOSED);
    }
}

static void end_trailer(const Reader *reader)
{
    Bytes text = store_bytes(&hand_side(in_hand(reader))->message.text);
    if (without_line_break(bytes_after(text, reader->stream->section_at)).length > 0) {
        read_fields(reader, SECTION_TRAILER);
        hand_announce(in_hand(reader), NEWS_TRAILER);
    }
    reader->stream->expecting = EXPECT_NEXT_MESSAGE;
}

/* How much of the input belongs to the section. `ended` tells whether that has its empty line. */
static size_t section_length(const Reader *reader, Bytes text, bool *ended)
{
    Stream *stream = reader->stream;
    Bytes rest = reader->input, begun = bytes_after(text, stream->line_at);
    for (*ended = false; !*ended && rest.length > 0; begun.length = 0) {
        Bytes line = take_line(&rest);
        if (!ends_line(line))
            break;
        size_t length = begun.length + line.length;
        *ended = length == 1 || (length == 2 && (begun.length ? begun : line).at[0] == '\r');
        stream->line_at += (uint32_t)length;
    }
    return reader->input.length - rest.length;
}

static void refuse_long_line(const Reader *reader)
{
    raise_either(reader, EVENT_HTTP_REQUEST_FIELD_TOO_LONG, EVENT_HTTP_RESPONSE_FIELD_TOO_LONG);
    conversation_give_up(reader->conversation, COUNT_HTTP_MALFORMED);
}

static void read_section(Reader *reader)
{
    Store *text = &hand_side(in_hand(reader))->message.text;
    bool ended;
    Bytes taken = take_bytes(&reader->input, section_length(reader, store_bytes(text), &ended));
    size_t length = text->length + taken.length;
    if (length > MAX_HEAD || length - reader->stream->line_at > MAX_LINE)
        refuse_long_line(reader);
    else if (conversation_keep(reader->conversation, text, taken) && ended)
        (reader->stream->expecting == EXPECT_HEADER ? end_header : end_trailer)(reader);
}

/* Single lines */

/* A line with no protocol is a request of HTTP/0.9, unless more than white space comes with it. */
static void read_request_line(const Reader *reader, Bytes line)
{
    InHand hand = in_hand(reader);
    request_read_line(hand, line);
    if (!hand_side(hand)->protocol.present) {
        hand.transaction->simple = trim_start(reader->input).length == 0;
        if (hand.transaction->simple) {
            hand_announce(hand, NEWS_FIELDS | NEWS_HEADER);
            enter(reader, EXPECT_NEXT_MESSAGE, STAGE_BODY);
            return;
        }
        hand_raise(hand, EVENT_HTTP_REQUEST_LINE_MISSING_PROTOCOL);
    }
    begin_section(reader, EXPECT_HEADER, STAGE_HEADERS);
}

/* A line that is no status line is body, unless it is only noise in front of one. */
static void read_status_line(const Reader *reader, Bytes line)
{
    if (starts_response(line)) {
        response_read_line(in_hand(reader), line);
        begin_section(reader, EXPECT_HEADER, STAGE_HEADERS);
    } else if (!bytes_start_with(reader->input, BYTES("H"))) {
        take_body(reader, line, 0);
        if (reader->input.length == 0)
            enter(reader, EXPECT_NEXT_MESSAGE, STAGE_BODY);
    }
}

static void read_start_line(const Reader *reader, Bytes line)
{
    if (without_line_break(line).length > 0)
        (reader->direction == TO_SERVER ? read_request_line : read_status_line)(reader, line);
}

/* RFC 9112 7.1. A response that is not chunked after all is a body until the connection closes. */
static void read_chunk_size(const Reader *reader, Bytes line)
{
    Bytes rest = trim_start(line);
    if (rest.length > 0 && !take_number(&rest, 16, &reader->stream->left)) {
        raise_either(reader, EVENT_HTTP_INVALID_REQUEST_CHUNK_LEN, EVENT_HTTP_INVALID_RESPONSE_CHUNK_LEN);
        reader->stream->expecting = EXPECT_BODY_UNTIL_CLOSE;
        if (reader->direction == TO_SERVER)
            conversation_give_up(reader->conversation, COUNT_HTTP_MALFORMED);
        else
            take_body(reader, line, 0);
        return;
    }
    hand_side(in_hand(reader))->length += line.length;
    if (find_byte(rest, ';') < rest.length)
        raise_either(reader, EVENT_HTTP_REQUEST_CHUNK_EXTENSION, EVENT_HTTP_RESPONSE_CHUNK_EXTENSION);
    if (reader->stream->left > 0)
        reader->stream->expecting = EXPECT_CHUNK;
    else if (trim_start(line).length > 0)
        begin_section(reader, EXPECT_TRAILER, STAGE_TRAILER);
}

static void read_line_after_message(const Reader *reader, Bytes line)
{
    if (reader->direction == TO_SERVER ? !starts_request(line) : !starts_response(line)) {
        if (reader->direction == TO_SERVER && trim_start(line).length > 0)
            hand_raise(in_hand(reader), EVENT_HTTP_REQUEST_BODY_UNEXPECTED);
        take_body(reader, line, 0);
        return;
    }
    end_message(reader, FILE_CLOSED);
    if (reader->stream->expecting == EXPECT_START_LINE && begin_message(reader)) {
        if (reader->stream->expecting == EXPECT_START_LINE)
            read_start_line(reader, line);
        else
            take_body(reader, line, 0);
    }
}

static void dispatch_line(const Reader *reader, Bytes line)
{
    if (reader->stream->expecting == EXPECT_START_LINE)
        read_start_line(reader, line);
    else if (reader->stream->expecting == EXPECT_CHUNK_SIZE)
        read_chunk_size(reader, line);
    else
        read_line_after_message(reader, line);
}

static void dispatch_held_line(const Reader *reader)
{
    dispatch_line(reader, store_bytes(&reader->stream->line));
    store_clear(&reader->stream->line, reader->conversation->context->pool);
}

static void read_line(Reader *reader)
{
    Store *held = &reader->stream->line;
    Bytes line = take_line(&reader->input);
    if (held->length == 0 && ends_line(line))
        dispatch_line(reader, line);
    else if (held->length + line.length > (ends_line(line) ? MAX_HEAD : MAX_LINE) && reader->stream->expecting == EXPECT_START_LINE)
        refuse_long_line(reader);
    else if (conversation_keep(reader->conversation, held, line) && (ends_line(line) || held->length > MAX_LINE))
        dispatch_held_line(reader);
}

/* Bodies */

static void read_counted(Reader *reader)
{
    Stream *stream = reader->stream;
    bool chunk = stream->expecting == EXPECT_CHUNK;
    Bytes bytes = take_bytes(&reader->input, stream->left);
    take_body(reader, bytes, chunk ? 0 : stream->left);
    stream->left -= bytes.length;
    if (stream->left == 0)
        stream->expecting = chunk ? EXPECT_CHUNK_END : EXPECT_NEXT_MESSAGE;
}

static void read_until_close(Reader *reader)
{
    take_body(reader, take_bytes(&reader->input, SIZE_MAX), 0);
}

static void read_chunk_end(Reader *reader)
{
    Bytes line = take_line(&reader->input);
    hand_side(in_hand(reader))->length += line.length;
    if (ends_line(line))
        reader->stream->expecting = EXPECT_CHUNK_SIZE;
}

static void ignore(Reader *reader)
{
    reader->conversation->context->counters->of[COUNT_HTTP_STRAY_BYTES] += take_bytes(&reader->input, SIZE_MAX).length;
}

/* The parser */

static void http_close(Conversation *conversation, Direction direction)
{
    Reader reader = reader_for(conversation, direction);
    Stream *stream = reader.stream;
    stream->closed = true;
    if (stream->transaction && stream->line.length > 0 && !conversation->deaf)
        dispatch_held_line(&reader);
    if (stream->expecting == EXPECT_HEADER && !conversation->deaf)
        end_header(&reader);
    if (stream->expecting == EXPECT_TRAILER && !conversation->deaf)
        end_trailer(&reader);
    if (stream->transaction) {
        bool whole = stream->expecting == EXPECT_NEXT_MESSAGE || stream->expecting == EXPECT_BODY_UNTIL_CLOSE;
        end_message(&reader, whole ? FILE_CLOSED : FILE_TRUNCATED);
    }
    stream->expecting = EXPECT_NOTHING;
    for (Transaction *each = conversation->first; each; each = each->next)
        each->finished[direction] = true;
}

/* Empty lines between messages are dropped (RFC 9112 2.2). Returns whether a message begins after them. */
static bool find_message(Reader *reader)
{
    while (reader->input.length > 0 && (reader->input.at[0] == '\r' || reader->input.at[0] == '\n'))
        take_bytes(&reader->input, 1);
    return reader->input.length > 0 && begin_message(reader);
}

static size_t http_parse(Conversation *conversation, Direction direction, Bytes bytes)
{
    static void (*const readers[])(Reader *) = {
        [EXPECT_START_LINE] = read_line,   [EXPECT_HEADER] = read_section,
        [EXPECT_COUNTED_BODY] = read_counted, [EXPECT_BODY_UNTIL_CLOSE] = read_until_close,
        [EXPECT_CHUNK_SIZE] = read_line,   [EXPECT_CHUNK] = read_counted,
        [EXPECT_CHUNK_END] = read_chunk_end, [EXPECT_TRAILER] = read_section,
        [EXPECT_NEXT_MESSAGE] = read_line, [EXPECT_NOTHING] = ignore,
    };
    Reader reader = reader_for(conversation, direction);
    Stream *stream = reader.stream;
    reader.input = bytes;
    while (reader.input.length > 0 && !conversation->deaf && !conversation->upgrade)
        if (stream->transaction || stream->expecting == EXPECT_NOTHING || find_message(&reader))
            readers[stream->expecting](&reader);

    if (stream->expecting == EXPECT_NEXT_MESSAGE && stream->line.length == 0)
        end_message(&reader, FILE_CLOSED);
    if (conversation->deaf || conversation->upgrade) {
        http_close(conversation, TO_SERVER);
        http_close(conversation, TO_CLIENT);
    }
    return conversation->upgrade ? bytes.length - reader.input.length : bytes.length;
}

/* Only a counted body says where its message ends. Anywhere else, reading goes on as if nothing were missing. */
static void http_gap(Conversation *conversation, Direction direction, size_t missing)
{
    Reader reader = reader_for(conversation, direction);
    Stream *stream = reader.stream;
    if (!stream->transaction)
        return;
    HttpSide *side = hand_side(in_hand(&reader));
    side->body.has_gap = true;
    if (stream->expecting != EXPECT_COUNTED_BODY)
        return;
    side->length += MIN(missing, stream->left);
    stream->left -= MIN(missing, stream->left);
    if (stream->left == 0)
        end_message(&reader, FILE_TRUNCATED);
}

static void http_free_transaction(Transaction *base, Pool *pool)
{
    HttpTransaction *transaction = (HttpTransaction *)base;
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++) {
        message_clear(&transaction->sides[side].message, pool);
        body_clear(&transaction->sides[side].body, pool);
    }
    store_clear(&transaction->snapshots, pool);
    pool_release(pool, transaction, sizeof *transaction);
}

static void http_free_state(Conversation *conversation)
{
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        store_clear(&reader_for(conversation, side).stream->line, conversation->context->pool);
}

const Parser http_parser = {
    .state_size = sizeof(Connection),
    .parse = http_parse,
    .gap = http_gap,
    .close = http_close,
    .take_step = steps_take,
    .describe = http_describe,
    .free_transaction = http_free_transaction,
    .free_state = http_free_state,
};
