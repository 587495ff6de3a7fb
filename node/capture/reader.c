#include "node/capture/reader.h"

#include <sys/stat.h>

#include "node/capture/source.h"
#include "proto/error.h"

struct Reader {
    const Input *input;
    Source *source;
    uint64_t file_size;
    bool is_plain_file, is_quick, is_done;

    uint64_t offset;   /* of the next chunk */
    GByteArray *carry; /* bytes from there on that were read already */
    uint64_t next;     /* the latest offset at which a record is known to start */
    Layout layout;     /* as it is there */
    Instant first_time;
};

static bool read_head(Reader *reader, Bytes *head, GError **error)
{
    g_byte_array_set_size(reader->carry, FORMAT_HEAD_SIZE);
    g_autoptr(GError) cause = NULL;
    size_t length = 0;
    for (size_t got = 1; got > 0 && length < FORMAT_HEAD_SIZE && !cause; length += got)
        got = source_read(reader->source, reader->carry->data + length, FORMAT_HEAD_SIZE - length, &cause);
    *head = (Bytes){ reader->carry->data, length };
    return !cause || FAIL(error, "cannot read %s: %s", reader->input->name, cause->message);
}

static bool recognise(Reader *reader, GError **error)
{
    const char *name = reader->input->name;
    Bytes head;
    if (!read_head(reader, &head, error))
        return false;
    if (head.length == 0)
        return FAIL(error, "%s is empty", name);
    if (!layout_begin(&reader->layout, head)) {
        reader->is_plain_file = false;
        if (!source_decompress(reader->source, head))
            return FAIL(error, "%s is not a capture: it is neither pcap nor pcapng, plain or compressed",
                        name);
        if (!read_head(reader, &head, error))
            return false;
        if (!layout_begin(&reader->layout, head))
            return FAIL(error, "%s is not a capture: it is compressed, but holds neither pcap nor pcapng",
                        name);
    }
    return head.length == FORMAT_HEAD_SIZE || FAIL(error, "%s ends inside its file header", name);
}

Reader *reader_open(const Input *input, int stop_fd, GError **error)
{
    if (!input_is_open(input, error))
        return NULL;
    struct stat status;
    bool is_file = fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode);

    g_autoptr(Reader) reader = g_new0(Reader, 1);
    reader->input = input;
    reader->file_size = is_file ? MAX((uint64_t)status.st_size, input->size) : 0;
    reader->source = source_new(input->fd, reader->file_size, is_file, stop_fd);
    reader->is_plain_file = is_file;
    reader->carry = g_byte_array_new();
    reader->first_time = END_OF_TIME;
    return recognise(reader, error) ? g_steal_pointer(&reader) : NULL;
}

void reader_free(Reader *reader)
{
    source_free(reader->source);
    g_byte_array_unref(reader->carry);
    g_free(reader);
}

uint64_t reader_file_size(const Reader *reader)
{
    return reader->file_size;
}

Instant reader_first_time(const Reader *reader)
{
    return reader->first_time;
}

bool reader_is_done(const Reader *reader)
{
    return reader->is_done;
}

bool reader_is_quick(const Reader *reader)
{
    return reader->is_quick;
}

bool reader_is_ready(const Reader *reader)
{
    return source_is_ready(reader->source);
}

static void cut_unread(Reader *reader, Chunk *chunk, size_t size)
{
    uint64_t limit = MIN(reader->offset + size, reader->file_size);
    reader->is_done = limit == reader->file_size;
    chunk_begin(chunk, (Cut){
                           .input = reader->input,
                           .offset = reader->offset,
                           .limit = limit,
                           .first = reader->next >= reader->offset ? reader->next : OFFSET_UNKNOWN,
                           .input_size = reader->file_size,
                           .progress = limit,
                           .unread = true,
                           .last = reader->is_done,
                       });
    reader->offset = limit;
}

/* Reads until the chunk is full or a pipe pauses. Returns false at the end of the input. */
static bool fill(Reader *reader, Chunk *chunk, size_t size)
{
    memcpy(chunk->bytes, reader->carry->data, reader->carry->len);
    chunk->length = reader->carry->len;
    size_t full = chunk->length + size;
    do {
        size_t got = source_read(reader->source, chunk->bytes + chunk->length, full - chunk->length,
                                 &chunk->read_error);
        chunk->length += got;
        if (got == 0 || chunk->read_error)
            return false;
        chunk->cut.paused = !source_is_ready(reader->source);
    } while (chunk->length < full && !chunk->cut.paused);
    return true;
}

/* Passes the whole records. Returns false at a damaged one. */
static bool skim(Reader *reader, const Chunk *chunk)
{
    for (;;) {
        Bytes rest = bytes_after((Bytes){ chunk->bytes, chunk->length }, reader->next - chunk->cut.offset);
        CaptureRecord record;
        RecordKind kind = reader->layout.format->read(&reader->layout, rest, &record);
        if (kind == RECORD_PARTIAL || kind == RECORD_DAMAGED)
            return kind == RECORD_PARTIAL;
        if (kind == RECORD_FRAME && reader->first_time == END_OF_TIME)
            reader->first_time = record.frame.time;
        reader->next += record.size;
    }
}

static void cut_in_order(Reader *reader, Chunk *chunk, size_t size)
{
    Cut *cut = &chunk->cut;
    chunk_begin(chunk, (Cut){ .input = reader->input, .offset = reader->offset, .first = reader->next });
    bool ended = !fill(reader, chunk, size), damaged = !skim(reader, chunk);
    uint64_t end = cut->offset + chunk->length;

    /* The last chunk keeps the record that cannot be read, so that decoding finds the fault. */
    cut->last = reader->is_done = ended || damaged;
    cut->limit = reader->offset = cut->last ? end : MIN(reader->next, end);
    cut->input_size = ended ? end : reader->is_plain_file ? reader->file_size : OFFSET_UNKNOWN;
    cut->progress = source_position(reader->source);

    g_byte_array_set_size(reader->carry, 0);
    g_byte_array_append(reader->carry, chunk->bytes + (cut->limit - cut->offset), end - cut->limit);
    reader->is_quick =
        reader->is_plain_file && reader->first_time != END_OF_TIME && reader->offset <= reader->file_size;
}

void reader_cut(Reader *reader, Chunk *chunk, size_t size)
{
    layout_copy(&chunk->layout, &reader->layout);
    (reader->is_quick ? cut_unread : cut_in_order)(reader, chunk, size);
}

void reader_learn(Reader *reader, const Chunk *chunk)
{
    if (chunk->cut.input != reader->input || !chunk->cut.unread || reader->is_done)
        return;
    reader->is_done = chunk->stopped;
    reader->next = chunk->next;
    layout_copy(&reader->layout, &chunk->layout);
}
