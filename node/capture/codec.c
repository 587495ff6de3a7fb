#include "node/capture/codec.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <glib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, XZ_MEMORY_LIMIT = 1 << 30 };

static void leave(CodecWindow *window, size_t in_left, size_t room_left)
{
    window->in = bytes_after(window->in, window->in.length - in_left);
    window->out += window->room - room_left;
    window->room = room_left;
}

static CodecOutcome outcome(bool goes_on, bool has_ended)
{
    return has_ended ? CODEC_ENDED : goes_on ? CODEC_GOES_ON : CODEC_DAMAGED;
}

static void *gzip_open(void)
{
    g_autofree z_stream *stream = g_new0(z_stream, 1);
    return inflateInit2(stream, GZIP_WINDOW_BITS) == Z_OK ? g_steal_pointer(&stream) : NULL;
}

static CodecOutcome gzip_step(void *state, CodecWindow *window)
{
    z_stream *stream = state;
    stream->next_in = window->in.at;
    stream->avail_in = window->in.length;
    stream->next_out = window->out;
    stream->avail_out = window->room;
    int status = inflate(stream, Z_NO_FLUSH);
    leave(window, stream->avail_in, stream->avail_out);
    return outcome(status == Z_OK || status == Z_BUF_ERROR, status == Z_STREAM_END);
}

static void gzip_close(void *state)
{
    inflateEnd(state);
    g_free(state);
}

static void *bzip2_open(void)
{
    g_autofree bz_stream *stream = g_new0(bz_stream, 1);
    return BZ2_bzDecompressInit(stream, 0, false) == BZ_OK ? g_steal_pointer(&stream) : NULL;
}

static CodecOutcome bzip2_step(void *state, CodecWindow *window)
{
    bz_stream *stream = state;
    stream->next_in = (char *)window->in.at;
    stream->avail_in = window->in.length;
    stream->next_out = (char *)window->out;
    stream->avail_out = window->room;
    int status = BZ2_bzDecompress(stream);
    leave(window, stream->avail_in, stream->avail_out);
    return outcome(status == BZ_OK, status == BZ_STREAM_END);
}

static void bzip2_close(void *state)
{
    BZ2_bzDecompressEnd(state);
    g_free(state);
}

static void *xz_open(void)
{
    g_autofree lzma_stream *stream = g_new0(lzma_stream, 1);
    return lzma_stream_decoder(stream, XZ_MEMORY_LIMIT, 0) == LZMA_OK ? g_steal_pointer(&stream) : NULL;
}

static CodecOutcome xz_step(void *state, CodecWindow *window)
{
    lzma_stream *stream = state;
    stream->next_in = window->in.at;
    stream->avail_in = window->in.length;
    stream->next_out = window->out;
    stream->avail_out = window->room;
    lzma_ret status = lzma_code(stream, LZMA_RUN);
    leave(window, stream->avail_in, stream->avail_out);
    return outcome(status == LZMA_OK || status == LZMA_BUF_ERROR, status == LZMA_STREAM_END);
}

static void xz_close(void *state)
{
    lzma_end(state);
    g_free(state);
}

static void *zstd_open(void)
{
    return ZSTD_createDStream();
}

static CodecOutcome zstd_step(void *state, CodecWindow *window)
{
    ZSTD_inBuffer in = { window->in.at, window->in.length, 0 };
    ZSTD_outBuffer out = { window->out, window->room, 0 };
    size_t hint = ZSTD_decompressStream(state, &out, &in);
    leave(window, in.size - in.pos, out.size - out.pos);
    return outcome(!ZSTD_isError(hint), hint == 0);
}

static void zstd_close(void *state)
{
    ZSTD_freeDStream(state);
}

static void *lz4_open(void)
{
    LZ4F_dctx *context = NULL;
    return LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) ? NULL : context;
}

static CodecOutcome lz4_step(void *state, CodecWindow *window)
{
    size_t taken = window->in.length, given = window->room;
    size_t hint = LZ4F_decompress(state, window->out, &given, window->in.at, &taken, NULL);
    leave(window, window->in.length - taken, window->room - given);
    return outcome(!LZ4F_isError(hint), hint == 0);
}

static void lz4_close(void *state)
{
    LZ4F_freeDecompressionContext(state);
}

const Codec *codec_recognise(Bytes head)
{
    static const struct {
        const char *magic;
        Codec codec;
    } rows[] = {
        { "\x1f\x8b\x08", { "gzip", gzip_open, gzip_step, gzip_close } },
        { "BZh", { "bzip2", bzip2_open, bzip2_step, bzip2_close } },
        { "\xfd\x37zXZ", { "xz", xz_open, xz_step, xz_close } },
        { "\x28\xb5\x2f\xfd", { "zstd", zstd_open, zstd_step, zstd_close } },
        { "\x50\x2a\x4d\x18", { "zstd", zstd_open, zstd_step, zstd_close } }, /* pzstd's skippable frame */
        { "\x04\x22\x4d\x18", { "lz4", lz4_open, lz4_step, lz4_close } },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (bytes_equal(bytes_head(head, strlen(rows[i].magic)), bytes_of_text(rows[i].magic)))
            return &rows[i].codec;
    return NULL;
}
