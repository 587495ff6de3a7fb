/*
 * Finds the messages in the two streams of a connection (RFC 9112). Where a stream breaks the rules, this
 * recovers as Suricata does, so that the same bytes end up in the same buffers.
 */
#include "node/app/http/http.h"

#include "node/app/http/content.h"
#include "node/app/http/eve.h"
#include "node/app/http/head.h"
#include "node/app/http/section.h"
#include "node/app/http/steps.h"
#include "node/base/prefetch.h"

static void take_body(const HttpReader *reader, Bytes bytes, uint64_t expected)
{
    const HttpSettings *settings = &reader->conversation->context->settings->http;
    const BodySettings *body =
        reader->direction == TO_SERVER ? &settings->request_body : &settings->response_body;
    HttpSide *side = hand_side(reader_hand(reader));
    side->length += bytes.length;
    /* Once a message is long enough for its body to be inspected, raw windows keep pace with it. */
    if (side->message.text.length + side->length >= body->minimal_size && !side->body.has_gap)
        reader->conversation->flush_stream[reader->direction] = true;
    content_take(reader_hand(reader), bytes, expected);
}

/* Single lines */

/* A line with no protocol is a request of HTTP/0.9, unless more than white space comes with it. */
static void read_request_line(const HttpReader *reader, Bytes line)
{
    InHand hand = reader_hand(reader);
    request_read_line(hand, line);
    if (!hand_side(hand)->protocol.present) {
        hand.transaction->simple = trim_start(reader->input).length == 0;
        if (hand.transaction->simple) {
            hand_announce(hand, NEWS_FIELDS | NEWS_HEADER);
            reader_enter(reader, EXPECT_NEXT_MESSAGE, STAGE_BODY);
            return;
        }
        hand_raise(hand, EVENT_HTTP_REQUEST_LINE_MISSING_PROTOCOL);
    }
    section_begin(reader, SECTION_HEADER);
}

/* A line that is no status line is body, unless it is only noise in front of one. */
static void read_status_line(const HttpReader *reader, Bytes line)
{
    if (starts_response(line)) {
        response_read_line(reader_hand(reader), line);
        section_begin(reader, SECTION_HEADER);
    } else if (!bytes_start_with(reader->input, BYTES("H"))) {
        take_body(reader, line, 0);
        if (reader->input.length == 0)
            reader_enter(reader, EXPECT_NEXT_MESSAGE, STAGE_BODY);
    }
}

static void read_start_line(const HttpReader *reader, Bytes line)
{
    if (without_line_break(line).length > 0)
        (reader->direction == TO_SERVER ? read_request_line : read_status_line)(reader, line);
}

/* RFC 9112 7.1. A response that is not chunked after all is a body until the connection closes. */
static void read_chunk_size(const HttpReader *reader, Bytes line)
{
    Bytes rest = trim_start(line);
    if (rest.length > 0 && !take_number(&rest, 16, &reader->stream->left)) {
        reader_raise(reader, EVENT_HTTP_INVALID_REQUEST_CHUNK_LEN, EVENT_HTTP_INVALID_RESPONSE_CHUNK_LEN);
        reader->stream->expecting = EXPECT_BODY_UNTIL_CLOSE;
        if (reader->direction == TO_SERVER)
            conversation_give_up(reader->conversation, COUNT_HTTP_MALFORMED);
        else
            take_body(reader, line, 0);
        return;
    }
    hand_side(reader_hand(reader))->length += line.length;
    if (find_byte(rest, ';') < rest.length)
        reader_raise(reader, EVENT_HTTP_REQUEST_CHUNK_EXTENSION, EVENT_HTTP_RESPONSE_CHUNK_EXTENSION);
    if (reader->stream->left > 0)
        reader->stream->expecting = EXPECT_CHUNK;
    else if (trim_start(line).length > 0)
        section_begin(reader, SECTION_TRAILER);
}

static void read_line_after_message(const HttpReader *reader, Bytes line)
{
    if (reader->direction == TO_SERVER ? !starts_request(line) : !starts_response(line)) {
        if (reader->direction == TO_SERVER && trim_start(line).length > 0)
            hand_raise(reader_hand(reader), EVENT_HTTP_REQUEST_BODY_UNEXPECTED);
        take_body(reader, line, 0);
        return;
    }
    reader_end_message(reader, FILE_CLOSED);
    if (reader->stream->expecting == EXPECT_START_LINE && reader_begin_message(reader)) {
        if (reader->stream->expecting == EXPECT_START_LINE)
            read_start_line(reader, line);
        else
            take_body(reader, line, 0);
    }
}

static void dispatch_line(const HttpReader *reader, Bytes line)
{
    if (reader->stream->expecting == EXPECT_START_LINE)
        read_start_line(reader, line);
    else if (reader->stream->expecting == EXPECT_CHUNK_SIZE)
        read_chunk_size(reader, line);
    else
        read_line_after_message(reader, line);
}

static void dispatch_held_line(const HttpReader *reader)
{
    dispatch_line(reader, store_bytes(&reader->stream->line));
    store_clear(&reader->stream->line, reader->conversation->context->pool);
}

static void read_line(HttpReader *reader)
{
    Store *held = &reader->stream->line;
    Bytes line = take_line(&reader->input);
    if (held->length == 0 && ends_line(line))
        dispatch_line(reader, line);
    else if (held->length + line.length > (ends_line(line) ? MAX_HEAD : MAX_LINE) &&
             reader->stream->expecting == EXPECT_START_LINE)
        reader_refuse_long_line(reader);
    else if (conversation_keep(reader->conversation, held, line) &&
             (ends_line(line) || held->length > MAX_LINE))
        dispatch_held_line(reader);
}

/* Bodies */

static void read_counted(HttpReader *reader)
{
    HttpStream *stream = reader->stream;
    bool chunk = stream->expecting == EXPECT_CHUNK;
    Bytes bytes = take_bytes(&reader->input, stream->left);
    take_body(reader, bytes, chunk ? 0 : stream->left);
    stream->left -= bytes.length;
    if (stream->left == 0)
        stream->expecting = chunk ? EXPECT_CHUNK_END : EXPECT_NEXT_MESSAGE;
}

static void read_until_close(HttpReader *reader)
{
    take_body(reader, take_bytes(&reader->input, SIZE_MAX), 0);
}

static void read_chunk_end(HttpReader *reader)
{
    Bytes line = take_line(&reader->input);
    hand_side(reader_hand(reader))->length += line.length;
    if (ends_line(line))
        reader->stream->expecting = EXPECT_CHUNK_SIZE;
}

static void ignore(HttpReader *reader)
{
    counters_raise(reader->conversation->context->counters, COUNT_HTTP_STRAY_BYTES,
                   take_bytes(&reader->input, SIZE_MAX).length);
}

/* The parser */

static void http_close(Conversation *conversation, Direction direction)
{
    HttpReader reader = reader_for(conversation, direction);
    HttpStream *stream = reader.stream;
    stream->closed = true;
    if (stream->transaction && stream->line.length > 0 && !conversation->deaf)
        dispatch_held_line(&reader);
    if ((stream->expecting == EXPECT_HEADER || stream->expecting == EXPECT_TRAILER) && !conversation->deaf)
        section_end(&reader);
    if (stream->transaction) {
        bool whole =
            stream->expecting == EXPECT_NEXT_MESSAGE || (direction == TO_CLIENT && !conversation->deaf);
        hand_side(reader_hand(&reader))->ended_by_close = true;
        reader_end_message(&reader, whole ? FILE_CLOSED : FILE_TRUNCATED);
    }
    stream->expecting = EXPECT_NOTHING;
    for (Transaction *each = conversation->first; each; each = each->next)
        each->finished[direction] = true;
}

/* Empty lines between messages are dropped (RFC 9112 2.2). Returns whether a message begins after them. */
static bool find_message(HttpReader *reader)
{
    while (reader->input.length > 0 && (reader->input.at[0] == '\r' || reader->input.at[0] == '\n'))
        take_bytes(&reader->input, 1);
    return reader->input.length > 0 && reader_begin_message(reader);
}

static size_t http_parse(Conversation *conversation, Direction direction, Bytes bytes)
{
    static void (*const readers[])(HttpReader *) = {
        [EXPECT_START_LINE] = read_line,      [EXPECT_HEADER] = section_read,
        [EXPECT_COUNTED_BODY] = read_counted, [EXPECT_BODY_UNTIL_CLOSE] = read_until_close,
        [EXPECT_CHUNK_SIZE] = read_line,      [EXPECT_CHUNK] = read_counted,
        [EXPECT_CHUNK_END] = read_chunk_end,  [EXPECT_TRAILER] = section_read,
        [EXPECT_NEXT_MESSAGE] = read_line,    [EXPECT_NOTHING] = ignore,
    };
    HttpReader reader = reader_for(conversation, direction);
    HttpStream *stream = reader.stream;
    reader.input = bytes;
    while (reader.input.length > 0 && !conversation->deaf && !conversation->upgrade)
        if (stream->transaction || stream->expecting == EXPECT_NOTHING || find_message(&reader))
            readers[stream->expecting](&reader);

    if (stream->expecting == EXPECT_NEXT_MESSAGE && stream->line.length == 0)
        reader_end_message(&reader, FILE_CLOSED);
    if (conversation->deaf || conversation->upgrade) {
        http_close(conversation, TO_SERVER);
        http_close(conversation, TO_CLIENT);
    }
    return conversation->upgrade ? bytes.length - reader.input.length : bytes.length;
}

/*
 * Only a counted body says where its message ends. Anywhere else, reading goes on as if nothing were missing.
 */
static void http_gap(Conversation *conversation, Direction direction, size_t missing)
{
    HttpReader reader = reader_for(conversation, direction);
    HttpStream *stream = reader.stream;
    if (!stream->transaction)
        return;
    HttpSide *side = hand_side(reader_hand(&reader));
    side->body.has_gap = true;
    if (stream->expecting != EXPECT_COUNTED_BODY)
        return;
    side->length += MIN(missing, stream->left);
    stream->left -= MIN(missing, stream->left);
    if (stream->left == 0)
        reader_end_message(&reader, FILE_TRUNCATED);
}

/* What a step reads again, long after it was parsed. */
static void http_prefetch(const Transaction *base)
{
    enum { USUAL_HEAD = 512, USUAL_FIELDS = 256, BODY_START = 256 };
    const HttpTransaction *transaction = (const HttpTransaction *)base;
    const HttpSide *side = &transaction->sides[base->due[TO_SERVER] ? TO_SERVER : TO_CLIENT];
    prefetch_head(store_bytes(&side->message.text), USUAL_HEAD);
    prefetch_head(store_bytes(&side->message.fields), USUAL_FIELDS);
    prefetch_head(store_bytes(&side->body.bytes), BODY_START);
    prefetch_head(store_bytes(&side->body.files), CACHE_LINE);
    prefetch_head(store_bytes(&transaction->snapshots), CACHE_LINE);
}

void http_transaction_free(Transaction *base, Pool *pool)
{
    HttpTransaction *transaction = (HttpTransaction *)base;
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++) {
        message_clear(&transaction->sides[side].message, pool);
        body_clear(&transaction->sides[side].body, pool);
        store_clear(&transaction->sides[side].dns, pool);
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
    .state_size = sizeof(HttpConnection),
    .parse = http_parse,
    .gap = http_gap,
    .close = http_close,
    .take_step = steps_take,
    .describe = http_describe,
    .record = http_record,
    .request_field = http_request_field,
    .prefetched_size = sizeof(HttpTransaction),
    .prefetch = http_prefetch,
    .free_transaction = http_transaction_free,
    .free_state = http_free_state,
};
