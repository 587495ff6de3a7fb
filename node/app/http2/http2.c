/* Finds the frames in the two sides of a connection (RFC 9113 4, 6), and hands them to their streams. */
#include "node/app/http2/http2.h"

#include "node/app/http/eve.h"
#include "node/app/http2/buffers.h"
#include "node/app/http2/doh.h"
#include "node/app/http2/hpack.h"
#include "node/app/http2/streams.h"

#define PREFACE BYTES("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")

enum { HEADER_SIZE = 9, PRIORITY_SIZE = 5, STREAM_ID_SIZE = 4, STREAM_ID_MASK = INT32_MAX };

enum { MAX_SIZE_UPDATES = 2 }; /* RFC 7541, section 4.2; more must not crowd out the fields */

/* One byte can name a field of the table that is 256 KiB long. So fields may grow no more than a body may. */
enum { BOMB_SIZE = 1 << 20, BOMB_RATIO = 2048 };

typedef struct {
    uint32_t length, stream_id;
    uint8_t type, flags;
} Http2FrameHeader;

/* The fields of a HEADERS or PUSH_PROMISE frame and its CONTINUATIONs, still compressed. */
typedef struct {
    Store bytes;
    uint32_t stream_id; /* of a promise, the promised one */
    bool open, is_promise, ends_stream;
    bool cut; /* at MAX_FIELD_BYTES */
} Block;

/* A frame is read as its lead (the header, and the fixed fields after it), its content, and its padding. */
typedef struct {
    uint8_t lead[HEADER_SIZE + 1 + PRIORITY_SIZE];
    uint8_t lead_length;
    Http2FrameHeader frame;
    uint32_t content_left, padding_left;
    uint64_t frame_bytes, field_bytes; /* of all frames so far, and of the fields that were kept of them */
    Block block;
    Hpack hpack;
} Side;

typedef struct {
    Conversation *conversation;
    Direction direction;
    Side *side;
} Reader;

static Reader reader_for(Conversation *conversation, Direction direction)
{
    return (Reader){ conversation, direction, (Side *)conversation->state + direction };
}

static InHand open_stream(const Reader *reader, uint32_t id)
{
    return streams_open(reader->conversation, reader->direction, id);
}

static void count(const Reader *reader, Counter counter)
{
    counters_raise(reader->conversation->context->counters, counter, 1);
}

/* Field blocks */

static bool keep_field(const Reader *reader, InHand hand, Bytes name, Bytes value)
{
    Side *side = reader->side;
    uint64_t field_bytes = side->field_bytes + name.length + value.length;
    if (field_bytes > BOMB_SIZE + BOMB_RATIO * side->frame_bytes) {
        count(reader, COUNT_FIELD_LIMIT);
        return false;
    }
    side->field_bytes = field_bytes;
    return stream_add_field(hand, name, value);
}

/* Fields that are not kept are decoded all the same, since they change the table. */
static void decode_block(const Reader *reader, InHand hand)
{
    Side *side = reader->side;
    Pool *pool = reader->conversation->context->pool;
    Bytes rest = side->block.bytes.length ? store_bytes(&side->block.bytes) : BYTES(""), name, value;
    HpackStatus status;
    bool keeping = hand.transaction != NULL;
    /* In Suricata each is a field with no name, and the first response to a browser often has one. */
    for (unsigned updates = MIN(hpack_count_size_updates(rest), MAX_SIZE_UPDATES); updates > 0; updates--)
        keeping = keeping && stream_add_field(hand, BYTES(""), BYTES(""));
    while ((status = hpack_next(&side->hpack, pool, &rest, &name, &value)) == HPACK_FIELD)
        keeping = keeping && keep_field(reader, hand, name, value);

    if (side->block.cut)
        hpack_forget(&side->hpack);
    if (status == HPACK_NO_MEMORY)
        conversation_give_up(reader->conversation, COUNT_APP_MEMCAP);
    else if (status == HPACK_MALFORMED || side->block.cut)
        count(reader, COUNT_HTTP2_UNDECODED);
}

/* A further block with no field is no news. Else each empty frame would have all fields inspected again. */
static void read_block(const Reader *reader, InHand hand)
{
    const Block *block = &reader->side->block;
    const HttpSide *side = hand_side(hand);
    unsigned fields_before = message_field_count(&side->message);
    decode_block(reader, hand);
    if (!(side->known & (block->is_promise ? NEWS_FIELDS : NEWS_HEADER)) ||
        message_field_count(&side->message) > fields_before)
        (block->is_promise ? stream_end_promise : stream_end_fields)(hand);
    if (block->ends_stream)
        stream_end_side(hand, FILE_CLOSED);
}

static void end_block(const Reader *reader)
{
    Block *block = &reader->side->block;
    if (!block->open)
        return;
    InHand hand = open_stream(reader, block->stream_id);
    (hand.transaction ? read_block : decode_block)(reader, hand);
    store_clear(&block->bytes, reader->conversation->context->pool);
    *block = (Block){ 0 };
}

static void extend_block(const Reader *reader, Bytes bytes)
{
    Block *block = &reader->side->block;
    size_t room = MAX_FIELD_BYTES - block->bytes.length;
    block->cut |= bytes.length > room;
    conversation_keep(reader->conversation, &block->bytes, bytes_head(bytes, room));
}

/* `fixed` is at the frame's fixed fields, after the length of its padding. */
static void begin_block(const Reader *reader, Cursor fixed)
{
    const Http2FrameHeader *frame = &reader->side->frame;
    if (frame->type == NGHTTP2_CONTINUATION && reader->side->block.open)
        return;
    end_block(reader);
    bool is_promise = frame->type == NGHTTP2_PUSH_PROMISE;
    reader->side->block = (Block){
        .stream_id = is_promise ? cursor_be(&fixed, STREAM_ID_SIZE) & STREAM_ID_MASK : frame->stream_id,
        .open = true,
        .is_promise = is_promise && reader->direction == TO_CLIENT,
        .ends_stream = frame->type == NGHTTP2_HEADERS && frame->flags & NGHTTP2_FLAG_END_STREAM,
    };
}

/* Frames */

static bool has_fields(const Http2FrameHeader *frame)
{
    return frame->type == NGHTTP2_HEADERS || frame->type == NGHTTP2_PUSH_PROMISE ||
           frame->type == NGHTTP2_CONTINUATION;
}

static bool is_padded(const Http2FrameHeader *frame)
{
    return frame->flags & NGHTTP2_FLAG_PADDED &&
           (frame->type == NGHTTP2_DATA || frame->type == NGHTTP2_HEADERS ||
            frame->type == NGHTTP2_PUSH_PROMISE);
}

static size_t fixed_size(const Http2FrameHeader *frame)
{
    bool has_priority = frame->type == NGHTTP2_HEADERS && frame->flags & NGHTTP2_FLAG_PRIORITY;
    return is_padded(frame) + (has_priority ? PRIORITY_SIZE : 0) +
           (frame->type == NGHTTP2_PUSH_PROMISE ? STREAM_ID_SIZE : 0);
}

/* A frame with neither fields nor data. Suricata passes over an empty one. */
static void end_other_frame(const Reader *reader)
{
    const Http2FrameHeader *frame = &reader->side->frame;
    HttpTransaction *stream = NULL;
    for (Direction side = TO_SERVER; side <= TO_CLIENT && frame->stream_id != 0 && !stream; side++)
        stream = streams_find(reader->conversation, side, frame->stream_id);
    if (stream && frame->type == NGHTTP2_RST_STREAM)
        stream_reset(reader->conversation, stream);
    else if (!stream && frame->length > 0)
        streams_add_control(reader->conversation);
}

static void end_data(const Reader *reader)
{
    const Http2FrameHeader *frame = &reader->side->frame;
    if (!(frame->flags & NGHTTP2_FLAG_END_STREAM))
        return;
    HttpTransaction *stream = streams_find(reader->conversation, reader->direction, frame->stream_id);
    if (stream)
        stream_end_side((InHand){ reader->conversation, stream, reader->direction }, FILE_CLOSED);
}

static void end_content(const Reader *reader)
{
    const Http2FrameHeader *frame = &reader->side->frame;
    if (frame->type == NGHTTP2_DATA)
        end_data(reader);
    else if (!has_fields(frame))
        end_other_frame(reader);
    else if (frame->flags & NGHTTP2_FLAG_END_HEADERS)
        end_block(reader);
}

static void read_content(const Reader *reader, Bytes *input)
{
    Side *side = reader->side;
    Bytes bytes = take_bytes(input, side->content_left);
    side->content_left -= (uint32_t)bytes.length;
    if (has_fields(&side->frame)) {
        extend_block(reader, bytes);
    } else if (side->frame.type == NGHTTP2_DATA) {
        InHand hand = open_stream(reader, side->frame.stream_id);
        if (hand.transaction)
            stream_add_data(hand, bytes);
    }
    if (side->content_left == 0)
        end_content(reader);
}

static void begin_content(const Reader *reader, Cursor fixed)
{
    Side *side = reader->side;
    size_t padding = is_padded(&side->frame) ? cursor_u8(&fixed) : 0;
    size_t around = fixed_size(&side->frame) + padding;
    if (around > side->frame.length) {
        conversation_give_up(reader->conversation, COUNT_HTTP_MALFORMED);
        return;
    }
    side->content_left = side->frame.length - (uint32_t)around;
    side->padding_left = (uint32_t)padding;
    side->frame_bytes += HEADER_SIZE + side->frame.length;
    if (has_fields(&side->frame))
        begin_block(reader, fixed);
    if (side->content_left == 0)
        end_content(reader);
}

/* Returns whether the lead has `size` bytes now. */
static bool fill_lead(Side *side, Bytes *input, size_t size)
{
    Writer lead = { side->lead, side->lead_length, size };
    if (lead.length < size)
        write_bytes(&lead, take_bytes(input, size - lead.length));
    side->lead_length = (uint8_t)lead.length;
    return lead.length >= size;
}

/* The start of the client's preface is no frame's header, and the rest of it is skipped like padding. */
static void read_lead(const Reader *reader, Bytes *input)
{
    Side *side = reader->side;
    if (!fill_lead(side, input, HEADER_SIZE))
        return;
    if (bytes_start_with(PREFACE, (Bytes){ side->lead, HEADER_SIZE })) {
        side->lead_length = 0;
        side->padding_left = (uint32_t)PREFACE.length - HEADER_SIZE;
        return;
    }
    Cursor lead = cursor_over((Bytes){ side->lead, sizeof side->lead });
    side->frame.length = (uint32_t)cursor_be(&lead, 3);
    side->frame.type = cursor_u8(&lead);
    side->frame.flags = cursor_u8(&lead);
    side->frame.stream_id = cursor_be(&lead, STREAM_ID_SIZE) & STREAM_ID_MASK;
    if (!fill_lead(side, input, HEADER_SIZE + fixed_size(&side->frame)))
        return;
    side->lead_length = 0;
    begin_content(reader, lead);
}

/* The parser */

static void http2_close(Conversation *conversation, Direction direction)
{
    Reader reader = reader_for(conversation, direction);
    end_block(&reader);
    for (Transaction *each = conversation->first; each; each = each->next)
        stream_end_side((InHand){ conversation, (HttpTransaction *)each, direction }, FILE_TRUNCATED);
}

static void close_both(Conversation *conversation)
{
    http2_close(conversation, TO_SERVER);
    http2_close(conversation, TO_CLIENT);
}

static size_t http2_parse(Conversation *conversation, Direction direction, Bytes bytes)
{
    Reader reader = reader_for(conversation, direction);
    Side *side = reader.side;
    if (conversation->handover.length > 0)
        streams_adopt_upgrade(conversation);
    for (Bytes input = bytes; input.length > 0 && !conversation->deaf;) {
        if (side->content_left > 0)
            read_content(&reader, &input);
        else if (side->padding_left > 0)
            side->padding_left -= (uint32_t)take_bytes(&input, side->padding_left).length;
        else
            read_lead(&reader, &input);
    }
    if (conversation->deaf)
        close_both(conversation);
    return bytes.length;
}

/* Nothing marks the start of a frame, so only a gap within a frame's data can be stepped over. */
static void http2_gap(Conversation *conversation, Direction direction, size_t missing)
{
    Reader reader = reader_for(conversation, direction);
    Side *side = reader.side;
    if (side->frame.type != NGHTTP2_DATA || missing > side->content_left) {
        conversation_give_up(conversation, COUNT_APP_GAP);
        close_both(conversation);
        return;
    }
    HttpTransaction *stream = streams_find(conversation, direction, side->frame.stream_id);
    if (stream) {
        stream->sides[direction].body.has_gap = true;
        stream->sides[direction].length += missing;
    }
    side->content_left -= (uint32_t)missing;
    if (side->content_left == 0)
        end_content(&reader);
}

static void http2_describe(const Transaction *transaction, Direction direction, uint32_t progress,
                           GString *out)
{
    http_describe(transaction, direction, progress, out);
    doh_describe((const HttpTransaction *)transaction, direction, progress, out);
}

static void http2_free_state(Conversation *conversation)
{
    for (Direction direction = TO_SERVER; direction <= TO_CLIENT; direction++) {
        Side *side = reader_for(conversation, direction).side;
        store_clear(&side->block.bytes, conversation->context->pool);
        hpack_forget(&side->hpack);
    }
}

const Parser http2_parser = {
    .state_size = 2 * sizeof(Side),
    .parse = http2_parse,
    .gap = http2_gap,
    .close = http2_close,
    .take_step = http2_take_step,
    .describe = http2_describe,
    .record = http_record,
    .request_field = http_request_field,
    .free_transaction = http_transaction_free,
    .free_state = http2_free_state,
};
