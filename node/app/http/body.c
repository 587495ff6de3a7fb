#include "node/app/http/body.h"

enum {
    DECODE_STRIDE = 32 << 10, /* the room that a decoder gets at least, within the limit */
    LAYER_STRIDE = 4 << 10,   /* and what passes from one layer to the next at a time */
    MAX_EXPECTED = 16 << 10,  /* a length that is only claimed reserves no more */
    RESTING_SIZE = 4 << 10,   /* a smaller block is not worth moving out of */
    DROP_STRIDE = 48 << 10,
    FORM_DROP_STRIDE = 128 << 10, /* each of a form's files has a head that may be read again */
    BOMB_SIZE = 1 << 20,
    BOMB_RATIO = 2048,
    MAX_FILES = 1024,
    TELLING_SIZE = 512,  /* text that is taken for DEFLATE or Brotli fails within so many bytes */
    LONGEST_TRAILER = 8, /* gzip's (RFC 1952 2.3) */
};

static void count(BodyInHand hand, Counter counter)
{
    counters_raise(hand.context->counters, counter, 1);
}

HttpFile *body_open_file(const Body *body)
{
    size_t count;
    HttpFile *files = body_files(body, &count);
    return count > 0 && files[count - 1].state == FILE_OPEN ? &files[count - 1] : NULL;
}

void body_add_file(BodyInHand hand, HttpFile file)
{
    Store *files = &hand.body->files;
    if (files->length == MAX_FILES * sizeof file)
        count(hand, COUNT_HTTP_TOO_MANY_FILES);
    else if (!store_append(files, hand.context->pool, (Bytes){ (const uint8_t *)&file, sizeof file }))
        count(hand, COUNT_APP_MEMCAP);
}

/* Coded bytes are never many more than those that they stand for. */
static uint64_t outer_reach(BodyInHand hand)
{
    return (uint64_t)body_limit(hand.settings) + BOMB_SIZE;
}

void body_add_layer(BodyInHand hand, Coding coding, bool is_innermost)
{
    uint64_t reach = is_innermost ? body_limit(hand.settings) : outer_reach(hand);
    BodyDecoder *decoder = decoder_new(coding, reach, hand.context->pool);
    if (decoder)
        hand.body->layers[hand.body->layer_count++].decoder = decoder;
    else
        count(hand, COUNT_APP_MEMCAP);
}

void body_expect(BodyInHand hand, uint64_t length)
{
    if (hand.body->layer_count == 0)
        store_reserve(&hand.body->bytes, hand.context->pool, MIN(length, MAX_EXPECTED));
}

static void free_decoders(Body *body)
{
    for (unsigned i = 0; i < body->layer_count; i++)
        g_clear_pointer(&body->layers[i].decoder, decoder_free);
}

void body_clear(Body *body, Pool *pool)
{
    free_decoders(body);
    store_clear(&body->bytes, pool);
    store_clear(&body->files, pool);
    store_clear(&body->undecided, pool);
}

/* The first offset that a step or the reading of a form may still need. */
static uint32_t first_needed(const Body *body)
{
    uint32_t needed = body->window.start;
    if (body->is_form && body->scanned <= needed)
        needed = body->scanned - (body->scanned > 0);

    size_t count;
    const HttpFile *files = body_files(body, &count);
    if (count > 0)
        needed = MIN(needed, files[body->files_done].start + files[body->files_done].window.start);
    return needed;
}

static void drop_unneeded(Body *body)
{
    uint32_t held_from = FILE_HEAD_SIZE + body->dropped, needed = first_needed(body);
    if (needed <= held_from || (body->is_form && body->bytes.length < FORM_DROP_STRIDE))
        return;
    uint8_t *after_head = body->bytes.at + FILE_HEAD_SIZE;
    memmove(after_head, after_head + (needed - held_from), body_size(body) - needed);
    body->bytes.length -= needed - held_from;
    body->dropped += needed - held_from;
}

/* The last window waits for the sender's next packet, which on an idle connection is far off. */
void body_complete(BodyInHand hand)
{
    hand.body->complete = true;
    free_decoders(hand.body);
    if (hand.body->bytes.capacity < RESTING_SIZE)
        return;
    drop_unneeded(hand.body);
    store_shrink(&hand.body->bytes, hand.context->pool);
}

/* Makes room for up to `wanted` more bytes, and returns how many the limit and the memory cap allow. */
static size_t make_room(BodyInHand hand, size_t wanted)
{
    Body *body = hand.body;
    size_t allowed = MIN(wanted, body_limit(hand.settings) - body_size(body));
    if (allowed > body->bytes.capacity - body->bytes.length && body->bytes.length >= DROP_STRIDE)
        drop_unneeded(body);
    if (store_reserve(&body->bytes, hand.context->pool, allowed))
        return allowed;
    count(hand, COUNT_APP_MEMCAP);
    body->cut = body->complete = true;
    return 0;
}

static void note_cut(BodyInHand hand)
{
    if (!hand.body->cut)
        count(hand, COUNT_HTTP_BODY_LIMIT);
    hand.body->cut = hand.body->complete = true;
}

static void keep(BodyInHand hand, Bytes bytes)
{
    size_t room = make_room(hand, bytes.length);
    store_append(&hand.body->bytes, hand.context->pool, bytes_head(bytes, room));
    if (room < bytes.length)
        note_cut(hand);
}

static bool is_bomb(BodyInHand hand, const CodingLayer *layer)
{
    return layer->produced > BOMB_SIZE &&
           (layer->produced / BOMB_RATIO > hand.body->encoded_size || layer->produced > outer_reach(hand));
}

static void pass(BodyInHand hand, unsigned depth, Bytes bytes);

/* The innermost layer writes straight into the body. */
static DecoderStatus decode_into_body(BodyInHand hand, CodingLayer *layer, Bytes *input)
{
    Store *kept = &hand.body->bytes;
    size_t spare = kept->capacity - kept->length;
    size_t size = make_room(hand, spare >= LAYER_STRIDE ? spare : DECODE_STRIDE);
    if (size == 0) {
        note_cut(hand);
        return DECODER_ENDED;
    }
    DecoderStatus status = decoder_run(layer->decoder, input, kept->at + kept->length, &size);
    kept->length += (uint32_t)size;
    layer->produced += size;
    return status;
}

static DecoderStatus decode_into_layer(BodyInHand hand, unsigned depth, Bytes *input)
{
    CodingLayer *layer = &hand.body->layers[depth];
    uint8_t out[LAYER_STRIDE];
    size_t size = sizeof out;
    DecoderStatus status = decoder_run(layer->decoder, input, out, &size);
    layer->produced += size;
    pass(hand, depth + 1, (Bytes){ out, size });
    return status;
}

/* Bytes that do not decode are inspected as they are, after any that did, since a label may be wrong. */
static void pass_undecoded(BodyInHand hand, unsigned depth, Bytes bytes)
{
    CodingLayer *layer = &hand.body->layers[depth];
    if (layer->decoder)
        count(hand, COUNT_HTTP_UNDECODED);
    g_clear_pointer(&layer->decoder, decoder_free);
    pass(hand, depth + 1, bytes);
}

/* As in Suricata, what follows a stream is not inspected, though it be another member of gzip. */
static void end_layer(BodyInHand hand, CodingLayer *layer, size_t surplus)
{
    if (layer->surplus <= LONGEST_TRAILER && layer->surplus + surplus > LONGEST_TRAILER)
        count(hand, COUNT_HTTP_UNDECODED);
    layer->surplus += surplus;
    layer->ended = true;
}

static void pass(BodyInHand hand, unsigned depth, Bytes bytes)
{
    Body *body = hand.body;
    if (body->complete || bytes.length == 0)
        return;
    if (depth == body->layer_count) {
        keep(hand, bytes);
        return;
    }
    CodingLayer *layer = &body->layers[depth];
    DecoderStatus status = layer->decoder ? DECODER_FULL : DECODER_FAILED;
    Bytes input = bytes;
    while (status == DECODER_FULL && !body->complete && !is_bomb(hand, layer))
        status = depth + 1 == body->layer_count ? decode_into_body(hand, layer, &input)
                                                : decode_into_layer(hand, depth, &input);
    if (status == DECODER_FAILED)
        pass_undecoded(hand, depth, bytes);
    else if (status == DECODER_ENDED && !body->complete)
        end_layer(hand, layer, input.length);
}

/* Returns false for a bomb. */
static bool decode(BodyInHand hand, Bytes bytes)
{
    Body *body = hand.body;
    pass(hand, 0, bytes);

    bool bomb = false;
    for (unsigned i = 0; i < body->layer_count; i++)
        bomb |= is_bomb(hand, &body->layers[i]);
    if (bomb)
        note_cut(hand);
    if (body->complete || body_size(body) == body_limit(hand.settings))
        body_complete(hand);
    return !bomb;
}

bool body_flush(BodyInHand hand, bool is_whole)
{
    Body *body = hand.body;
    const CodingLayer *outermost = body->layers;
    Bytes bytes = store_bytes(&body->undecided);
    if (bytes.length == 0)
        return true;
    bool is_harmless = decode(hand, bytes);
    if (is_whole && outermost->decoder && !outermost->ended && outermost->produced == 0)
        pass_undecoded(hand, 0, bytes);
    store_clear(&body->undecided, hand.context->pool);
    return is_harmless;
}

/* A decoder would swallow a shorter start of a text whose label is wrong, and fail only on the next piece. */
static bool is_telling(Bytes start)
{
    return start.length >= TELLING_SIZE || bytes_start_with(start, BYTES("\x1f\x8b"));
}

bool body_append(BodyInHand hand, Bytes bytes)
{
    Body *body = hand.body;
    if (body->complete) {
        note_cut(hand);
        return true;
    }
    bool waits = body->undecided.length > 0 ||
                 (body->layer_count > 0 && body->encoded_size == 0 && !is_telling(bytes));
    body->encoded_size += bytes.length;
    if (!waits)
        return decode(hand, bytes);
    if (!store_append(&body->undecided, hand.context->pool, bytes))
        return body_flush(hand, false) && decode(hand, bytes);
    return !is_telling(store_bytes(&body->undecided)) || body_flush(hand, false);
}
