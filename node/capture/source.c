#include "node/capture/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "node/capture/codec.h"
#include "proto/error.h"

enum { COMPRESSED_BLOCK_SIZE = 64 * 1024, PIPE_SIZE = 1024 * 1024 };

struct Source {
    int fd, stop_fd;
    bool is_file;
    uint64_t position, file_size;

    const Codec *codec; /* NULL unless it is compressed */
    void *stream;       /* the codec's state; NULL between two streams */
    bool has_backlog;   /* the latest read ran out of room, not of input */
    Bytes undecoded;    /* what is left of `compressed` */
    uint8_t compressed[COMPRESSED_BLOCK_SIZE];
};

static void set_read_error(GError **error, const char *cause)
{
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_IO, cause);
}

size_t file_read_at(int fd, uint64_t offset, uint8_t *to, size_t size, GError **error)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(fd, to + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            set_read_error(error, g_strerror(errno));
        if (got <= 0)
            break;
        done += got;
    }
    return done;
}

size_t file_read_sized(int fd, uint64_t file_size, uint64_t offset, uint8_t *to, size_t size, GError **error)
{
    size_t got = file_read_at(fd, offset, to, size, error);
    if (got < size && offset + got < file_size && !*error)
        set_read_error(error, "it has shrunk since it was opened");
    return got;
}

Source *source_new(int fd, uint64_t file_size, bool is_file, int stop_fd)
{
    Source *source = g_new0(Source, 1);
    source->fd = fd;
    source->file_size = file_size;
    source->is_file = is_file;
    source->stop_fd = stop_fd;
    if (!is_file)
        fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE); /* fewer, larger chunks; it does no harm if this is refused */
    return source;
}

void source_free(Source *source)
{
    if (source->stream)
        source->codec->close(source->stream);
    g_free(source);
}

static size_t read_pipe(const Source *source, uint8_t *to, size_t size, GError **error)
{
    for (;;) {
        struct pollfd watched[] = { { source->fd, POLLIN }, { source->stop_fd, POLLIN } };
        int ready = poll(watched, G_N_ELEMENTS(watched), -1);
        if (ready > 0 && watched[1].revents)
            return 0;
        ssize_t got = ready > 0 ? read(source->fd, to, size) : -1;
        if (got >= 0)
            return got;
        if (errno != EINTR && errno != EAGAIN) {
            set_read_error(error, g_strerror(errno));
            return 0;
        }
    }
}

static size_t read_plain(Source *source, uint8_t *to, size_t size, GError **error)
{
    size_t got = source->is_file
                     ? file_read_sized(source->fd, source->file_size, source->position, to, size, error)
                     : read_pipe(source, to, size, error);
    source->position += got;
    return got;
}

bool source_decompress(Source *source, Bytes head)
{
    source->codec = codec_recognise(head);
    source->undecoded = (Bytes){ memcpy(source->compressed, head.at, head.length), head.length };
    return source->codec != NULL;
}

/* Decodes stream after stream, and the zeros that may pad them, until the input or the room runs out. */
static bool decode(Source *source, CodecWindow *window, GError **error)
{
    const Codec *codec = source->codec;
    for (bool moves = true; moves && window->room > 0;) {
        while (!source->stream && window->in.length > 0 && window->in.at[0] == 0)
            window->in = bytes_after(window->in, 1);
        if (!source->stream && window->in.length == 0)
            break;
        errno = 0;
        if (!source->stream)
            source->stream = codec->open();
        size_t before = window->in.length + window->room;
        CodecOutcome outcome = source->stream ? codec->step(source->stream, window) : CODEC_DAMAGED;
        moves = window->in.length + window->room < before || outcome == CODEC_ENDED;
        if (outcome == CODEC_DAMAGED && errno == ENOMEM) {
            set_read_error(error, "there is no memory to decompress it");
            return false;
        }
        if (outcome == CODEC_DAMAGED || (!moves && window->in.length > 0))
            return FAIL(error, "its %s data cannot be decompressed", codec->name);
        if (outcome == CODEC_ENDED)
            codec->close(g_steal_pointer(&source->stream));
    }
    return true;
}

static bool refill(Source *source, Bytes *in, GError **error)
{
    g_autoptr(GError) cause = NULL;
    *in = (Bytes){ source->compressed,
                   read_plain(source, source->compressed, sizeof source->compressed, &cause) };
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    return in->length > 0 || (source->stream && FAIL(error, "its %s data is cut short", source->codec->name));
}

static size_t read_decompressed(Source *source, uint8_t *to, size_t size, GError **error)
{
    CodecWindow window = { .in = source->undecoded, .room = size };
    window.out = to;
    while (decode(source, &window, error) && window.room == size && refill(source, &window.in, error))
        ;
    source->undecoded = window.in;
    source->has_backlog = window.room == 0;
    return size - window.room;
}

size_t source_read(Source *source, uint8_t *to, size_t size, GError **error)
{
    return (source->codec ? read_decompressed : read_plain)(source, to, size, error);
}

bool source_is_ready(const Source *source)
{
    return source->is_file || source->has_backlog || poll(&(struct pollfd){ source->fd, POLLIN }, 1, 0) > 0;
}

uint64_t source_position(const Source *source)
{
    return source->position;
}
