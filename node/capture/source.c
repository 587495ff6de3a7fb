#include "node/capture/source.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "proto/error.h"

enum { COMPRESSED_BLOCK_SIZE = 64 * 1024, PIPE_SIZE = 1024 * 1024 };

struct Source {
    int fd, stop_fd;
    bool is_file;
    uint64_t position;

    struct archive *archive; /* NULL unless it is compressed */
    size_t replayed_size;    /* of the head that waits in `compressed` */
    Bytes decompressed;      /* what is left of the decompressor's latest block */
    uint8_t compressed[COMPRESSED_BLOCK_SIZE];
};

static void set_read_error(GError **error, const char *cause)
{
    g_set_error_literal(error, PICKET_ERROR, ERROR_FAILED, cause);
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

Source *source_new(int fd, bool is_file, int stop_fd)
{
    Source *source = g_new0(Source, 1);
    source->fd = fd;
    source->is_file = is_file;
    source->stop_fd = stop_fd;
    if (!is_file)
        fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE); /* fewer, larger chunks; it does no harm if this is refused */
    return source;
}

void source_free(Source *source)
{
    archive_read_free(source->archive);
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
    size_t got = source->is_file ? file_read_at(source->fd, source->position, to, size, error)
                                 : read_pipe(source, to, size, error);
    source->position += got;
    return got;
}

static la_ssize_t supply_archive(struct archive *archive, void *context, const void **block)
{
    Source *source = context;
    *block = source->compressed;
    size_t size = source->replayed_size;
    source->replayed_size = 0;

    g_autoptr(GError) error = NULL;
    if (size == 0)
        size = read_plain(source, source->compressed, sizeof source->compressed, &error);
    if (error)
        archive_set_error(archive, EIO, "%s", error->message);
    return error ? -1 : (la_ssize_t)size;
}

bool source_decompress(Source *source, Bytes head)
{
    /* Not all of libarchive's filters, since some of the others run a program. */
    static const int filters[] = { ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_XZ,
                                   ARCHIVE_FILTER_ZSTD, ARCHIVE_FILTER_LZ4 };
    memcpy(source->compressed, head.at, head.length);
    source->replayed_size = head.length;
    source->archive = archive_read_new();
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        archive_read_support_filter_by_code(source->archive, filters[i]);
    archive_read_support_format_raw(source->archive);

    struct archive_entry *entry;
    return archive_read_open(source->archive, source, NULL, supply_archive, NULL) == ARCHIVE_OK &&
           archive_read_next_header(source->archive, &entry) == ARCHIVE_OK &&
           archive_filter_code(source->archive, 0) != ARCHIVE_FILTER_NONE;
}

static size_t read_decompressed(Source *source, uint8_t *to, size_t size, GError **error)
{
    while (source->decompressed.length == 0) {
        const void *block;
        size_t block_size;
        la_int64_t offset;
        int status = archive_read_data_block(source->archive, &block, &block_size, &offset);
        if (status != ARCHIVE_OK) {
            const char *cause = archive_error_string(source->archive);
            if (status != ARCHIVE_EOF)
                set_read_error(error, cause ? cause : "it cannot be decompressed");
            return 0;
        }
        source->decompressed = (Bytes){ block, block_size };
    }
    Bytes taken = bytes_head(source->decompressed, size);
    memcpy(to, taken.at, taken.length);
    source->decompressed = bytes_after(source->decompressed, taken.length);
    return taken.length;
}

size_t source_read(Source *source, uint8_t *to, size_t size, GError **error)
{
    return (source->archive ? read_decompressed : read_plain)(source, to, size, error);
}

bool source_is_ready(const Source *source)
{
    return source->is_file || source->decompressed.length > 0 ||
           poll(&(struct pollfd){ source->fd, POLLIN }, 1, 0) > 0;
}

uint64_t source_position(const Source *source)
{
    return source->position;
}
