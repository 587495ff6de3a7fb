/* Cuts each side into records, and those of the handshake into messages (RFC 8446, sections 4 and 5). */
#include "node/app/tls/tls.h"

#include "node/app/tls/eve.h"
#include "node/app/tls/handshake.h"
#include "node/app/tls/messages.h"
#include "node/parse/pieces.h"

typedef struct {
    Partial record, message;
    size_t skip;    /* of application data, which is not held */
    Store revealed; /* decrypted messages that have come ahead of this side's hello */
    bool revealing; /* more of those are to come */
} TlsStream;

typedef struct {
    Handshake *handshake;
    TlsStream streams[2];
    bool ciphered; /* either side has sent ChangeCipherSpec */
    bool client_certificate_requested;
    bool heartbeat_open; /* a request has no answer yet */
    Direction heartbeat_direction;
    uint16_t heartbeat_size;
} TlsState;

/* One call of the parser. */
typedef struct {
    Conversation *conversation;
    TlsState *state;
    Handshake *handshake;
    Direction direction;
    TlsSide *side;
} Reading;

static void raise_event(Reading *reading, Event event)
{
    transaction_raise_for_both(&reading->handshake->base, event);
}

static void fail(Reading *reading, Event event)
{
    raise_event(reading, event);
    raise_event(reading, EVENT_TLS_INVALID_SSL_RECORD);
    conversation_give_up(reading->conversation, COUNT_APP_MALFORMED);
}

static void reach(TlsSide *side, TlsStage stage)
{
    side->stage = MAX(side->stage, stage);
    if (stage >= STAGE_HANDSHAKE_DONE && !(side->has & TLS_HAS_CERTIFICATE))
        side->has |= TLS_HAS_NO_CERTIFICATE;
}

static void reach_on_both_sides(Handshake *handshake, TlsStage stage)
{
    reach(&handshake->sides[TO_SERVER], stage);
    reach(&handshake->sides[TO_CLIENT], stage);
}

static void read_hello(Reading *reading, Bytes body)
{
    static const Event fault_events[] = {
        [HELLO_BAD_LENGTH] = EVENT_TLS_HANDSHAKE_INVALID_LENGTH,
        [HELLO_BAD_SNI_TYPE] = EVENT_TLS_INVALID_SNI_TYPE,
        [HELLO_BAD_SNI_LENGTH] = EVENT_TLS_INVALID_SNI_LENGTH,
    };
    TlsSide *side = reading->side;
    if (side->has & TLS_HAS_HELLO || !conversation_keep(reading->conversation, &side->hello_bytes, body))
        return;
    HelloFault fault = hello_read(&side->hello, reading->direction, store_bytes(&side->hello_bytes));
    side->version = side->hello.version;
    if (fault == HELLO_REPEATED_SNI) {
        raise_event(reading, EVENT_TLS_MULTIPLE_SNI_EXTENSIONS);
    } else if (fault != HELLO_SOUND) {
        fail(reading, fault_events[fault]);
        return;
    }
    side->has |= TLS_HAS_HELLO;
    reach(side, STAGE_HELLO);
}

/* Only the first certificate of a chain is read. */
static void read_certificates(Reading *reading, Bytes body)
{
    static const Event fault_events[] = {
        [CERTIFICATE_BAD_STRUCTURE] = EVENT_TLS_INVALID_CERTIFICATE,
        [CERTIFICATE_BAD_SERIAL] = EVENT_TLS_CERTIFICATE_INVALID_SERIAL,
        [CERTIFICATE_BAD_ALGORITHM] = EVENT_TLS_CERTIFICATE_INVALID_ALGORITHM,
        [CERTIFICATE_BAD_NAME] = EVENT_TLS_CERTIFICATE_INVALID_X509NAME,
        [CERTIFICATE_BAD_DATE] = EVENT_TLS_CERTIFICATE_INVALID_DATE,
        [CERTIFICATE_BAD_EXTENSIONS] = EVENT_TLS_CERTIFICATE_INVALID_EXTENSIONS,
    };
    TlsSide *side = reading->side;
    Cursor message = cursor_over(body);
    Bytes sent = cursor_counted(&message, TLS_CHAIN_LENGTH_SIZE);
    if (sent.length == 0 || side->chain.length > 0 ||
        !conversation_keep(reading->conversation, &side->chain, sent))
        return;
    Cursor chain = cursor_over(store_bytes(&side->chain));
    CertificateFault fault =
        certificate_read(&side->certificate, cursor_counted(&chain, TLS_CHAIN_LENGTH_SIZE));
    if (fault == CERTIFICATE_SOUND)
        side->has |= TLS_HAS_CERTIFICATE;
    else
        raise_event(reading, fault_events[fault]);
    reach(side, STAGE_CERTIFICATES);
}

static void read_message(Reading *reading, uint8_t type, Bytes body)
{
    Handshake *handshake = reading->handshake;
    switch (type) {
    case CLIENT_HELLO:
    case SERVER_HELLO:
        handshake->state = type == CLIENT_HELLO ? TLS_STATE_CLIENT_HELLO : TLS_STATE_SERVER_HELLO;
        if ((type == CLIENT_HELLO) == (reading->direction == TO_SERVER))
            read_hello(reading, body);
        break;
    case CERTIFICATE:
        read_certificates(reading, body);
        break;
    case SERVER_KEY_EXCHANGE:
        handshake->state = TLS_STATE_SERVER_KEYX;
        break;
    case CLIENT_KEY_EXCHANGE:
        handshake->state = TLS_STATE_CLIENT_KEYX;
        break;
    case CERTIFICATE_REQUEST:
        reading->state->client_certificate_requested = true;
        break;
    case SERVER_HELLO_DONE:
        reach(&handshake->sides[TO_CLIENT], STAGE_HELLO_DONE);
        break;
    default:
        break;
    }
}

static bool is_known_message(uint8_t type)
{
    /*
     * From hello_request to server_hello, new_session_ticket, from certificate to client_key_exchange, and
     * from finished to certificate_status.
     */
    static const uint32_t known_types = 0x7U | 1U << 4 | 0x3fU << 11 | 0x7U << 20;
    return type < 32 && known_types >> type & 1;
}

static size_t message_size(Bytes header)
{
    Cursor cursor = cursor_over(header);
    uint8_t type = cursor_u8(&cursor);
    size_t size = cursor_be(&cursor, 3);
    return is_known_message(type) && size <= LONGEST_MESSAGE ? MESSAGE_HEADER_SIZE + size : 0;
}

/* In TLS 1.3 a ChangeCipherSpec means nothing (RFC 8446, appendix D.4), and may come before the hello. */
static bool handshake_is_readable(const Reading *reading)
{
    const TlsSide *sides = reading->handshake->sides;
    return !reading->state->ciphered ||
           (sides[TO_SERVER].version > TLS_1_2 && !(sides[TO_CLIENT].has & TLS_HAS_HELLO));
}

static void read_handshake(Reading *reading, Bytes fragment)
{
    static const Framing framing = { MESSAGE_HEADER_SIZE, message_size };
    Partial *partial = &reading->state->streams[reading->direction].message;
    while (handshake_is_readable(reading) && !reading->conversation->deaf) {
        Bytes message = partial_next_message(partial, reading->conversation, &framing, &fragment);
        if (message.length == 0)
            return;
        if (message_size(message) == 0) {
            app_count(reading->conversation->context, COUNT_FIELD_LIMIT, is_known_message(message.at[0]));
            raise_event(reading, EVENT_TLS_INVALID_HANDSHAKE_MESSAGE);
            return;
        }
        read_message(reading, message.at[0], bytes_after(message, MESSAGE_HEADER_SIZE));
    }
}

static void read_alert(Reading *reading, Bytes fragment)
{
    enum { WARNING = 1, FATAL = 2 };
    if (reading->state->ciphered)
        return;
    if (fragment.length < 2 || (fragment.at[0] != WARNING && fragment.at[0] != FATAL))
        raise_event(reading, EVENT_TLS_INVALID_ALERT_MESSAGE);
    else if (fragment.at[0] == FATAL)
        reach_on_both_sides(reading->handshake, STAGE_FINISHED);
}

/*
 * RFC 6520, section 4. Of a ciphered heartbeat only the size shows: an answer is no longer than its request.
 */
static void read_heartbeat(Reading *reading, Bytes fragment)
{
    enum { REQUEST = 1, RESPONSE = 2, LEAST_PADDING = 16 };
    TlsState *state = reading->state;
    Cursor cursor = cursor_over(fragment);
    uint8_t type = cursor_u8(&cursor);
    cursor_counted(&cursor, 2);
    bool clear = !state->ciphered, answer = state->heartbeat_open;

    if (clear && !answer && cursor.overrun)
        fail(reading, EVENT_TLS_OVERFLOW_HEARTBEAT_MESSAGE);
    else if (!clear && answer && fragment.length > state->heartbeat_size)
        fail(reading, EVENT_TLS_DATALEAK_HEARTBEAT_MISMATCH);
    else if ((clear && type != REQUEST && type != RESPONSE) ||
             (clear && !answer && cursor.left < LEAST_PADDING) ||
             (answer && reading->direction == state->heartbeat_direction))
        fail(reading, EVENT_TLS_INVALID_HEARTBEAT_MESSAGE);
    state->heartbeat_open = !answer;
    state->heartbeat_direction = reading->direction;
    state->heartbeat_size = (uint16_t)fragment.length;
}

/* Data that is sent early (RFC 8446, section 2.3) does not end the handshake. */
static void note_application_data(Reading *reading)
{
    const TlsSide *sides = reading->handshake->sides;
    if (sides[TO_SERVER].hello.early_data && !(sides[TO_CLIENT].has & TLS_HAS_HELLO))
        return;
    if (!reading->state->streams[reading->direction].revealing)
        reach(reading->side, STAGE_HANDSHAKE_DONE);
    reading->conversation->encrypted = true;
}

/* RFC 6101, appendix E. No record type of SSL 3 or TLS has either of the top bits. */
static bool is_ssl2_record(Bytes header)
{
    return header.at[0] & 0xc0;
}

static size_t ssl2_header_size(Bytes header)
{
    return header.at[0] & 0x80 ? 2 : 3;
}

static size_t ssl2_record_size(Bytes header)
{
    unsigned length_mask = header.at[0] & 0x80 ? 0x7fff : 0x3fff;
    return ssl2_header_size(header) + ((header.at[0] << 8 | header.at[1]) & length_mask);
}

static void read_ssl2_record(Reading *reading, Bytes record)
{
    enum { SSL2_CLIENT_HELLO = 1, SSL2_CLIENT_MASTER_KEY = 2, SSL2_SERVER_HELLO = 4 };
    Handshake *handshake = reading->handshake;
    Cursor body = cursor_over(bytes_after(record, ssl2_header_size(record)));
    uint8_t type = cursor_u8(&body);
    bool opening = reading->side->stage == STAGE_OPENING, client = reading->direction == TO_SERVER;

    if (opening && type == (client ? SSL2_CLIENT_HELLO : SSL2_SERVER_HELLO)) {
        handshake->state = client ? TLS_STATE_CLIENT_HELLO : TLS_STATE_SERVER_HELLO;
        reading->side->version = client ? (uint16_t)cursor_be(&body, 2) : SSL_2;
        reach(reading->side, STAGE_HELLO);
    } else if (handshake->sides[TO_CLIENT].version == SSL_2) {
        if (client && type == SSL2_CLIENT_MASTER_KEY)
            handshake->state = TLS_STATE_CLIENT_KEYX;
        else
            note_application_data(reading);
    }
}

/* Returns whether the header is invalid, and then why. */
static bool find_record_fault(RecordHeader header, Event *fault)
{
    unsigned major = header.version >> 8;
    if (header.type < CHANGE_CIPHER_SPEC || header.type > HEARTBEAT)
        *fault = EVENT_TLS_INVALID_RECORD_TYPE;
    else if ((header.version < SSL_3 || header.version > TLS_1_3) && major != 0x7f && major != 0xfb)
        *fault = EVENT_TLS_INVALID_RECORD_VERSION;
    else
        return false;
    return true;
}

/* Of application data, only the header is wanted. */
static size_t record_size(Bytes start)
{
    if (is_ssl2_record(start))
        return ssl2_record_size(start);
    RecordHeader header = record_header(start);
    Event fault;
    if (find_record_fault(header, &fault))
        return 0;
    return RECORD_HEADER_SIZE + (header.type == APPLICATION_DATA ? 0 : header.length);
}

static void read_record(Reading *reading, Bytes record)
{
    RecordHeader header = record_header(record);
    Bytes fragment = bytes_after(record, RECORD_HEADER_SIZE);
    Event fault;
    if (find_record_fault(header, &fault)) {
        raise_event(reading, fault);
        conversation_give_up(reading->conversation, COUNT_APP_MALFORMED);
        return;
    }
    if (header.length > LONGEST_RECORD || header.length == 0)
        raise_event(reading, EVENT_TLS_INVALID_RECORD_LENGTH);
    if (!(reading->side->has & TLS_HAS_HELLO))
        reading->side->version = header.version;

    switch (header.type) {
    case CHANGE_CIPHER_SPEC:
        reading->state->ciphered = true;
        break;
    case ALERT:
        read_alert(reading, fragment);
        break;
    case HANDSHAKE:
        read_handshake(reading, fragment);
        break;
    case HEARTBEAT:
        read_heartbeat(reading, fragment);
        break;
    default:
        reading->state->streams[reading->direction].skip = header.length;
        if (header.length > 0)
            note_application_data(reading);
        break;
    }
}

static void read_records(Reading *reading, Bytes bytes)
{
    static const Framing framing = { RECORD_HEADER_SIZE, record_size };
    TlsStream *stream = &reading->state->streams[reading->direction];
    while (!reading->conversation->deaf) {
        size_t skipped = MIN(stream->skip, bytes.length);
        stream->skip -= skipped;
        bytes = bytes_after(bytes, skipped);
        Bytes record = partial_next_message(&stream->record, reading->conversation, &framing, &bytes);
        if (record.length == 0)
            return;
        if (is_ssl2_record(record))
            read_ssl2_record(reading, record);
        else
            read_record(reading, record);
        reading->conversation->flush_stream[reading->direction] |= !is_ssl2_record(record);
    }
}

/* Decryption is ahead of this parser, which reads only what has been acknowledged. */
static void read_revealed(Reading *reading)
{
    TlsStream *stream = &reading->state->streams[reading->direction];
    if (stream->revealed.length == 0 || !(reading->side->has & TLS_HAS_HELLO))
        return;
    for (Cursor messages = cursor_over(store_bytes(&stream->revealed)); messages.left > 0;) {
        uint8_t type = cursor_u8(&messages);
        read_message(reading, type, cursor_counted(&messages, 3));
        reading->side->decrypted |= type == CERTIFICATE;
        if (type == FINISHED) {
            stream->revealing = false;
            reach(reading->side, STAGE_HANDSHAKE_DONE);
        }
    }
    store_clear(&stream->revealed, reading->conversation->context->pool);
}

static void mark_due(Reading *reading)
{
    for (Direction direction = TO_SERVER; direction <= TO_CLIENT; direction++) {
        const TlsSide *side = &reading->handshake->sides[direction];
        bool touched =
            direction == reading->direction || conversation_wants(reading->conversation, BUF_TLS_STATE);
        reading->handshake->base.due[direction] |= side->has != side->shown || (touched && !side->settled);
    }
}

static void free_state(Conversation *conversation)
{
    TlsState *state = conversation->state;
    for (Direction direction = TO_SERVER; direction <= TO_CLIENT; direction++) {
        partial_clear(&state->streams[direction].record, conversation->context->pool);
        partial_clear(&state->streams[direction].message, conversation->context->pool);
        store_clear(&state->streams[direction].revealed, conversation->context->pool);
    }
}

/* Past the handshake, records can only raise events. */
static bool has_all_it_needs(const Reading *reading)
{
    const TlsSide *sides = reading->handshake->sides;
    const TlsStream *streams = reading->state->streams;
    return reading->conversation->encrypted && !streams[TO_SERVER].revealing &&
           !streams[TO_CLIENT].revealing && sides[TO_SERVER].stage > STAGE_OPENING &&
           sides[TO_CLIENT].stage > STAGE_OPENING &&
           !(reading->conversation->context->event_protos >> APP_TLS & 1);
}

/* The handshake counts as done with the last certificate that is to come, once no record is half read. */
static void conclude(Reading *reading)
{
    Handshake *handshake = reading->handshake;
    Conversation *conversation = reading->conversation;
    read_revealed(reading);
    Direction last = reading->state->client_certificate_requested ? TO_SERVER : TO_CLIENT;
    if (handshake->sides[last].has & TLS_HAS_CERTIFICATE &&
        reading->state->streams[reading->direction].record.held.length == 0)
        reach_on_both_sides(handshake, STAGE_HANDSHAKE_DONE);
    mark_due(reading);

    conversation->deaf |= has_all_it_needs(reading);
    if (conversation->deaf) {
        transaction_finish(&handshake->base);
        reading->state->handshake = NULL;
        free_state(conversation);
    }
}

static Handshake *begin(Conversation *conversation)
{
    Handshake *handshake = conversation_add(conversation, &tls_parser, sizeof *handshake);
    if (!handshake) {
        conversation->deaf = true;
        return NULL;
    }
    handshake->upgraded_from = conversation->upgraded_from;
    for (Buffer buffer = BUF_JA3_HASH; buffer <= BUF_JA3S_STRING; buffer++)
        handshake->with_ja3 |= conversation_wants(conversation, buffer);
    return handshake;
}

static size_t parse(Conversation *conversation, Direction direction, Bytes bytes)
{
    TlsState *state = conversation->state;
    if (!state->handshake)
        state->handshake = begin(conversation);
    if (state->handshake) {
        Reading reading = { conversation, state, state->handshake, direction,
                            &state->handshake->sides[direction] };
        state->handshake->state = 0;
        read_records(&reading, bytes);
        conclude(&reading);
    }
    return bytes.length;
}

static void reveal(Conversation *conversation, Direction direction, Bytes message)
{
    TlsState *state = conversation->state;
    TlsStream *stream = &state->streams[direction];
    if (!state->handshake)
        return;
    if (message.at[0] == SERVER_HELLO)
        state->streams[TO_SERVER].revealing = state->streams[TO_CLIENT].revealing = true;
    else if (stream->revealing && conversation_keep(conversation, &stream->revealed, message))
        conclude(&(Reading){ conversation, state, state->handshake, direction,
                             &state->handshake->sides[direction] });
}

static void close_side(Conversation *conversation, Direction direction)
{
    TlsState *state = conversation->state;
    if (!state->handshake || state->streams[direction].revealing)
        return;
    state->handshake->base.finished[direction] = true;
    if (state->handshake->base.finished[direction_opposite(direction)])
        state->handshake = NULL; /* the session takes it away, while decryption may still reveal messages */
}

static void free_transaction(Transaction *transaction, Pool *pool)
{
    Handshake *handshake = (Handshake *)transaction;
    for (Direction direction = TO_SERVER; direction <= TO_CLIENT; direction++) {
        store_clear(&handshake->sides[direction].hello_bytes, pool);
        store_clear(&handshake->sides[direction].chain, pool);
    }
    pool_release(pool, handshake, sizeof *handshake);
}

const Parser tls_parser = {
    .state_size = sizeof(TlsState),
    .parse = parse,
    .reveal = reveal,
    .close = close_side,
    .take_step = handshake_take_step,
    .describe = tls_describe,
    .record = tls_record,
    .free_transaction = free_transaction,
    .free_state = free_state,
};
