#include "node/app/http/section.h"

#include "node/app/http/head.h"

void section_begin(const HttpReader *reader, Section section)
{
    bool header = section == SECTION_HEADER;
    reader_enter(reader, header ? EXPECT_HEADER : EXPECT_TRAILER, header ? STAGE_HEADERS : STAGE_TRAILER);
    reader->stream->section_at = reader->stream->line_at =
        hand_side(reader_hand(reader))->message.text.length;
}

static void report_faults(const HttpReader *reader, unsigned faults)
{
    static const struct {
        unsigned fault;
        Event in_request, in_response;
    } events[] = {
        { FAULT_NO_COLON, EVENT_HTTP_REQUEST_FIELD_MISSING_COLON, EVENT_HTTP_RESPONSE_FIELD_MISSING_COLON },
        { FAULT_NAME, EVENT_HTTP_REQUEST_HEADER_INVALID, EVENT_HTTP_RESPONSE_HEADER_INVALID },
        { FAULT_FOLDING, EVENT_HTTP_INVALID_REQUEST_FIELD_FOLDING,
          EVENT_HTTP_INVALID_RESPONSE_FIELD_FOLDING },
        { FAULT_REPEATED, EVENT_HTTP_REQUEST_HEADER_REPETITION, EVENT_HTTP_RESPONSE_HEADER_REPETITION },
        { FAULT_TWO_LENGTHS, EVENT_HTTP_DUPLICATE_CONTENT_LENGTH_FIELD_IN_REQUEST,
          EVENT_HTTP_DUPLICATE_CONTENT_LENGTH_FIELD_IN_RESPONSE },
        { FAULT_TOO_MANY, EVENT_HTTP_REQUEST_TOO_MANY_HEADERS, EVENT_HTTP_RESPONSE_TOO_MANY_HEADERS },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        if (faults & events[i].fault)
            reader_raise(reader, events[i].in_request, events[i].in_response);
    app_count(reader->conversation->context, COUNT_FIELD_LIMIT, faults & FAULT_VALUE_DROPPED);
    if (faults & (FAULT_TOO_MANY | FAULT_NO_MEMORY))
        conversation_give_up(reader->conversation,
                             faults & FAULT_NO_MEMORY ? COUNT_APP_MEMCAP : COUNT_HTTP_MALFORMED);
}

static void read_fields(const HttpReader *reader, Section section)
{
    unsigned faults =
        message_read_fields(&hand_side(reader_hand(reader))->message, reader->stream->section_at, section,
                            reader->direction, reader->conversation->context->pool);
    if (faults)
        report_faults(reader, faults);
}

/* The final response takes the place of a 100 (RFC 9110 15.2.1). */
static void forget_interim(const HttpReader *reader)
{
    HttpTransaction *transaction = reader->stream->transaction;
    Message *response = &transaction->sides[TO_CLIENT].message;
    if (transaction->interim_fields.present)
        hand_raise(reader_hand(reader), EVENT_HTTP_100_CONTINUE_ALREADY_SEEN);
    transaction->interim_fields =
        message_slice(response, bytes_after(store_bytes(&response->text), response->fields_at));
    memset(response->known, 0, sizeof response->known);
    response->fields.length = 0;
    response->irregular = false;
    reader_enter(reader, EXPECT_START_LINE, STAGE_LINE);
}

static AppProto announced_protocol(const HttpTransaction *transaction)
{
    Bytes name = message_value(&transaction->sides[TO_CLIENT].message, FIELD_UPGRADE);
    if (bytes_equal_nocase(name, BYTES("websocket")))
        return APP_WEBSOCKET;
    return bytes_equal_nocase(name, BYTES("h2c")) ? APP_HTTP2 : APP_NONE;
}

/* What runs through a CONNECT is recognised anew. After an upgrade to something unknown, parsing ends. */
static void leave_http(const HttpReader *reader)
{
    Conversation *conversation = reader->conversation;
    bool tunnel = reader->stream->transaction->status != 101;
    AppProto next = tunnel ? APP_NONE : announced_protocol(reader->stream->transaction);
    bool switching = next != APP_NONE && conversation->context->settings->modes[next] != PROTOCOL_OFF;
    hand_announce(reader_hand(reader), switching ? NEWS_FIELDS : NEWS_FIELDS | NEWS_HEADER);
    if (switching && next == APP_HTTP2)
        request_hand_over(reader_hand(reader));
    reader_end_message(reader, FILE_TRUNCATED);
    if (tunnel || switching) {
        conversation->upgrade = true;
        conversation->upgrade_to = next;
    } else {
        conversation->deaf = true;
    }
}

/* A client that was refused goes on with its next request, without the tunnel or the body that it offered. */
static void release_client(const HttpReader *reader)
{
    const HttpTransaction *transaction = reader->stream->transaction;
    const HttpSide *request = &transaction->sides[TO_SERVER];
    HttpReader client = reader_for(reader->conversation, TO_SERVER);
    if (client.stream->transaction != transaction)
        return;
    if (client.stream->expecting == EXPECT_NOTHING) {
        hand_announce(reader_hand(&client), NEWS_HEADER);
        reader_end_message(&client, FILE_CLOSED);
    } else if (client.stream->expecting == EXPECT_COUNTED_BODY && request->length == 0 &&
               transaction->status / 100 == 4 &&
               bytes_equal_nocase(message_value(&request->message, FIELD_EXPECT), BYTES("100-continue"))) {
        reader_end_message(&client, FILE_CLOSED);
    }
}

static void begin_body(const HttpReader *reader, Expectation expecting, uint64_t length)
{
    hand_announce(reader_hand(reader), NEWS_FIELDS | NEWS_HEADER);
    reader->stream->left = length;
    reader_enter(reader, expecting, STAGE_BODY);
    if (reader->direction == TO_CLIENT)
        release_client(reader);
}

/* The header does not count as whole, so only its single fields are inspected. */
static void halt(const HttpReader *reader)
{
    hand_announce(reader_hand(reader), NEWS_FIELDS);
    reader->stream->expecting = EXPECT_NOTHING;
}

static void end_header(const HttpReader *reader)
{
    read_fields(reader, SECTION_HEADER);
    BodyFraming frame = reader->direction == TO_SERVER
                            ? request_read_header(reader_hand(reader), reader->stream->closed)
                            : response_read_header(reader_hand(reader));
    switch (frame.kind) {
    case FRAMING_LENGTH:
        begin_body(reader, frame.length ? EXPECT_COUNTED_BODY : EXPECT_NEXT_MESSAGE, frame.length);
        break;
    case FRAMING_CHUNKS:
        begin_body(reader, EXPECT_CHUNK_SIZE, 0);
        break;
    case FRAMING_UNTIL_CLOSE:
        begin_body(reader, EXPECT_BODY_UNTIL_CLOSE, 0);
        break;
    case FRAMING_INTERIM:
        forget_interim(reader);
        break;
    case FRAMING_AWAITING:
        halt(reader);
        break;
    case FRAMING_TUNNEL:
        leave_http(reader);
        break;
    case FRAMING_INVALID:
        halt(reader);
        conversation_give_up(reader->conversation, COUNT_HTTP_MALFORMED);
        break;
    }
}

static void end_trailer(const HttpReader *reader)
{
    Bytes text = store_bytes(&hand_side(reader_hand(reader))->message.text);
    if (without_line_break(bytes_after(text, reader->stream->section_at)).length > 0) {
        read_fields(reader, SECTION_TRAILER);
        hand_announce(reader_hand(reader), NEWS_TRAILER_FIELDS);
    }
    hand_announce(reader_hand(reader), NEWS_TRAILER);
    reader->stream->expecting = EXPECT_NEXT_MESSAGE;
}

void section_end(const HttpReader *reader)
{
    (reader->stream->expecting == EXPECT_HEADER ? end_header : end_trailer)(reader);
}

/* How much of the input belongs to the section. `ended` tells whether that has its empty line. */
static size_t section_length(const HttpReader *reader, Bytes text, bool *ended)
{
    HttpStream *stream = reader->stream;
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

void section_read(HttpReader *reader)
{
    Store *text = &hand_side(reader_hand(reader))->message.text;
    bool ended;
    Bytes taken = take_bytes(&reader->input, section_length(reader, store_bytes(text), &ended));
    size_t length = text->length + taken.length;
    if (length > MAX_HEAD || length - reader->stream->line_at > MAX_LINE)
        reader_refuse_long_line(reader);
    else if (conversation_keep(reader->conversation, text, taken) && ended)
        section_end(reader);
}
