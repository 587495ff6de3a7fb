#include "node/series/time_merge.h"

#include "node/capture/source.h"
#include "proto/error.h"
#include "proto/eve_line.h"
#include "proto/fields.h"

enum { ALL_READS_SIZE = 16 << 20, LEAST_READ = 2 << 10, MOST_READ = 256 << 10, MAX_LINE_SIZE = 16 << 20 };

typedef struct {
    MergeInput *input;
    GError **failure; /* of any reader */
    size_t read_size;
    GByteArray *buffer;
    size_t used; /* of the buffer, up to the end of `line` */
    Bytes line;
    int64_t time_us; /* of `line`, or of the last before it that had one */
} Reader;

static bool read_more(Reader *reader)
{
    MergeInput *input = reader->input;
    FileExtent *left = &input->extent;
    if (input->spool) {
        spool_discard(input->spool, left->at);
        left->end = spool_await(input->spool, left->at);
    }
    g_byte_array_remove_range(reader->buffer, 0, reader->used);
    reader->used = 0;
    size_t held = reader->buffer->len, wanted = MIN(MAX(reader->read_size, held), left->end - left->at);
    g_byte_array_set_size(reader->buffer, held + wanted);
    size_t got = file_read_at(left->fd, left->at, reader->buffer->data + held, wanted, reader->failure);
    g_byte_array_set_size(reader->buffer, held + got);
    left->at += got;
    input->bad_lines += got == 0 && held + wanted > 0;
    return got > 0 && !*reader->failure;
}

/* Of a line that is too long only the end is kept, which is no sound record. */
static bool read_line(Reader *reader)
{
    for (;;) {
        Bytes unread = bytes_after(bytes_of_array(reader->buffer), reader->used);
        const uint8_t *end = unread.length > 0 ? memchr(unread.at, '\n', unread.length) : NULL;
        if (end) {
            reader->line = bytes_head(unread, (size_t)(end - unread.at));
            reader->used += reader->line.length + 1;
            return true;
        }
        if (unread.length > MAX_LINE_SIZE) {
            reader->used = reader->buffer->len - 1;
            reader->buffer->data[reader->used] = '?';
        }
        if (!read_more(reader))
            return false;
    }
}

static bool read_record(Reader *reader)
{
    for (; read_line(reader); reader->input->bad_lines++) {
        if (eve_line_is_sound(reader->line)) {
            eve_line_time(reader->line, &reader->time_us);
            return true;
        }
    }
    return false;
}

static int compare_readers(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const Reader *left = a, *right = b;
    if (left->time_us != right->time_us)
        return left->time_us < right->time_us ? -1 : 1;
    return (left > right) - (left < right);
}

bool merge_by_time(MergeInput *inputs, size_t count, LineTaker *take, void *context, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree Reader *readers = g_new(Reader, count);
    g_autoptr(GSequence) order = g_sequence_new(NULL);
    for (size_t i = 0; i < count; i++) {
        size_t read_size = CLAMP(ALL_READS_SIZE / count, LEAST_READ, MOST_READ);
        readers[i] = (Reader){ &inputs[i], &failure, read_size, g_byte_array_sized_new(LEAST_READ) };
        if (!failure && read_record(&readers[i]))
            g_sequence_insert_sorted(order, &readers[i], compare_readers, NULL);
    }
    while (!failure && !g_sequence_is_empty(order)) {
        GSequenceIter *first = g_sequence_get_begin_iter(order);
        Reader *reader = g_sequence_get(first);
        if (!take(context, reader->line))
            break;
        if (read_record(reader))
            g_sequence_sort_changed(first, compare_readers, NULL);
        else
            g_sequence_remove(first);
    }
    for (size_t i = 0; i < count; i++)
        g_byte_array_unref(readers[i].buffer);
    return !failure ||
           FAIL(error, "cannot read back the records that wait for the log: %s", failure->message);
}
