#include "node/app/http/coding.h"

#include <brotli/decode.h>
#include <glib.h>
#include <isa-l/igzip_lib.h>

#include "node/parse/blocks.h"

enum { MAX_WRAPPER = 70000, LONGEST_COPY = 258 /* RFC 1951 3.2.5 */ };

struct BodyDecoder {
    Pool *pool;
    BrotliDecoderState *brotli; /* one of these two */
    struct inflate_state *inflate;
    Store held;     /* the first bytes, while they are too few to show where the wrapper ends */
    bool unwrapped; /* the header of gzip, zlib or Brotli is behind */
    bool damaged;   /* `inflate` has failed */
    uint64_t reach;
};

BodyDecoder *decoder_new(Coding coding, uint64_t reach, Pool *pool)
{
    BodyDecoder *decoder = pool_alloc0(pool, sizeof *decoder);
    if (!decoder)
        return NULL;
    decoder->pool = pool;
    decoder->reach = reach;
    if (coding == CODING_BROTLI)
        decoder->brotli = BrotliDecoderCreateInstance(block_allocate, block_release, pool);
    else if ((decoder->inflate = pool_alloc(pool, sizeof *decoder->inflate)))
        isal_inflate_init(decoder->inflate);
    if (decoder->brotli || decoder->inflate)
        return decoder;
    decoder_free(decoder);
    return NULL;
}

void decoder_free(BodyDecoder *decoder)
{
    if (decoder->brotli)
        BrotliDecoderDestroyInstance(decoder->brotli);
    pool_release(decoder->pool, decoder->inflate, sizeof *decoder->inflate);
    store_clear(&decoder->held, decoder->pool);
    pool_release(decoder->pool, decoder, sizeof *decoder);
}

static DecoderStatus run_brotli(BodyDecoder *decoder, Bytes *input, uint8_t *out, size_t *size)
{
    size_t room = *size;
    BrotliDecoderResult result =
        BrotliDecoderDecompressStream(decoder->brotli, &input->length, &input->at, &room, &out, NULL);
    *size -= room;
    if (result == BROTLI_DECODER_RESULT_ERROR)
        return DECODER_FAILED;
    if (BrotliDecoderHasMoreOutput(decoder->brotli) || result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT)
        return DECODER_FULL;
    return result == BROTLI_DECODER_RESULT_SUCCESS ? DECODER_ENDED : DECODER_HUNGRY;
}

/*
 * A few bytes can make the decoder fill a window of 16 MiB before it gives any output. One that holds all the
 * output that is wanted gives the same, so the stream's first byte is made to ask for that (RFC 7932 9.1).
 */
static uint8_t narrow_window(uint8_t first, uint64_t reach)
{
    enum { IS_WIDE = 1, WIDTH_MASK = 7 << 1, WIDTH_BASE = 17, WINDOW_GAP = 16 };
    unsigned needed = MAX(g_bit_storage(reach + WINDOW_GAP), WIDTH_BASE + 1) - WIDTH_BASE;
    unsigned asked = (first & WIDTH_MASK) >> 1;
    bool is_too_wide = first & IS_WIDE && asked > needed;
    return is_too_wide ? (uint8_t)((first & ~WIDTH_MASK) | needed << 1) : first;
}

static DecoderStatus begin_brotli(BodyDecoder *decoder, Bytes *input, uint8_t *out, size_t *size)
{
    uint8_t first = narrow_window(input->at[0], decoder->reach);
    *input = bytes_after(*input, 1);
    decoder->unwrapped = true;
    DecoderStatus status = run_brotli(decoder, &(Bytes){ &first, 1 }, out, size);
    return status == DECODER_HUNGRY ? DECODER_FULL : status;
}

static void skip_string(Cursor *cursor)
{
    const uint8_t *end = cursor->left ? memchr(cursor->at, '\0', cursor->left) : NULL;
    cursor_take(cursor, end ? (size_t)(end - cursor->at) + 1 : SIZE_MAX);
}

/* RFC 1952 2.3, after the two bytes that identify it. Returns false if it is no such header after all. */
static bool skip_gzip_header(Cursor *cursor)
{
    enum { HAS_CHECKSUM = 1 << 1, HAS_EXTRA = 1 << 2, HAS_NAME = 1 << 3, HAS_COMMENT = 1 << 4 };
    enum { METHOD_DEFLATE = 8 };
    if (cursor_u8(cursor) != METHOD_DEFLATE)
        return false;
    uint8_t flags = cursor_u8(cursor);
    cursor_take(cursor, 6);
    if (flags & HAS_EXTRA)
        cursor_take(cursor, cursor_le(cursor, 2));
    if (flags & HAS_NAME)
        skip_string(cursor);
    if (flags & HAS_COMMENT)
        skip_string(cursor);
    if (flags & HAS_CHECKSUM)
        cursor_take(cursor, 2);
    return true;
}

/* Gives the length of the header that precedes the DEFLATE data. Returns false if more bytes must tell. */
static bool measure_wrapper(Bytes start, size_t *length)
{
    Cursor cursor = cursor_over(start);
    uint64_t magic = cursor_be(&cursor, 2);
    bool gzip = magic == 0x1f8b && skip_gzip_header(&cursor);
    bool zlib = (magic & 0x8f20) == 0x0800 && magic % 31 == 0; /* RFC 1950 2.2 */
    *length = gzip || zlib ? start.length - cursor.left : 0;
    return !cursor.overrun;
}

/* ISA-L decodes up to 64 KiB ahead, and reports damage before it has handed all of that out. */
static DecoderStatus drain_inflate(struct inflate_state *state, uint8_t *out, size_t *size)
{
    Bytes decoded = { state->tmp_out_buffer, (size_t)MAX(state->tmp_out_valid, 0) };
    Bytes piece = bytes_head(bytes_after(decoded, (size_t)state->tmp_out_processed), *size);
    memcpy(out, piece.at, piece.length);
    state->tmp_out_processed += (int32_t)piece.length;
    *size = piece.length;
    return piece.length > 0 ? DECODER_FULL : DECODER_FAILED;
}

/* ISA-L can count a bad copy's bytes as written, though they hold whatever was in that memory before. */
static void drop_last_copy(struct inflate_state *state, size_t *size)
{
    int32_t ahead = CLAMP(state->tmp_out_valid - state->tmp_out_processed, 0, LONGEST_COPY);
    state->tmp_out_valid -= ahead;
    *size -= MIN(*size, (size_t)(LONGEST_COPY - ahead));
}

/* The checksum at the end is not verified: a body is inspected whether or not it is intact. */
static DecoderStatus run_inflate(BodyDecoder *decoder, Bytes *input, uint8_t *out, size_t *size)
{
    struct inflate_state *state = decoder->inflate;
    if (decoder->damaged)
        return drain_inflate(state, out, size);
    Bytes given = bytes_head(*input, INT32_MAX);
    state->next_in = (uint8_t *)given.at;
    state->avail_in = (uint32_t)given.length;
    state->next_out = out;
    state->avail_out = (uint32_t)*size;
    int result = isal_inflate(state);
    *input = bytes_after(*input, given.length - state->avail_in);
    *size -= state->avail_out;
    decoder->damaged = result != ISAL_DECOMP_OK;
    if (decoder->damaged && result != ISAL_INVALID_BLOCK)
        drop_last_copy(state, size);
    if (decoder->damaged)
        return state->avail_out == 0 ? DECODER_FULL : DECODER_FAILED;
    if (state->block_state == ISAL_BLOCK_FINISH)
        return DECODER_ENDED;
    return state->avail_out == 0 ? DECODER_FULL : DECODER_HUNGRY;
}

/* Takes the wrapper from `input`. Gives DECODER_FULL once it is behind. */
static DecoderStatus unwrap(BodyDecoder *decoder, Bytes *input)
{
    size_t length, earlier = decoder->held.length;
    if (earlier > 0 || !measure_wrapper(*input, &length)) {
        if (earlier > MAX_WRAPPER || !store_append(&decoder->held, decoder->pool, *input))
            return DECODER_FAILED;
        if (!measure_wrapper(store_bytes(&decoder->held), &length)) {
            *input = bytes_after(*input, input->length);
            return DECODER_HUNGRY;
        }
    }
    decoder->unwrapped = true;
    if (length >= earlier) {
        *input = bytes_after(*input, length - earlier);
        return DECODER_FULL;
    }
    /* There is no wrapper, and a byte or two were held back. That is too little to give any output. */
    uint8_t none;
    Bytes first = bytes_head(store_bytes(&decoder->held), earlier);
    return run_inflate(decoder, &first, &none, &(size_t){ 1 }) == DECODER_FAILED ? DECODER_FAILED
                                                                                 : DECODER_FULL;
}

DecoderStatus decoder_run(BodyDecoder *decoder, Bytes *input, uint8_t *out, size_t *size)
{
    if (decoder->brotli && !decoder->unwrapped && input->length > 0)
        return begin_brotli(decoder, input, out, size);
    if (decoder->brotli)
        return run_brotli(decoder, input, out, size);
    DecoderStatus status = decoder->unwrapped ? DECODER_FULL : unwrap(decoder, input);
    if (status == DECODER_FULL)
        return run_inflate(decoder, input, out, size);
    *size = 0;
    return status;
}
