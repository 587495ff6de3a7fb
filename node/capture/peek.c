#include "node/capture/peek.h"

#include "node/capture/format.h"
#include "node/capture/source.h"

enum { HEAD_SIZE = 1 << 20, BLOCK_START_SIZE = 16, MAX_TRAILING_BLOCKS = 1 << 16, PART_SIZE = 16 << 10 };

typedef struct {
    int fd;
    SecretsReader *read;
    void *context;
    Layout layout;
} Peek;

/* Whatever goes wrong here is met again, and told, when the file is read in earnest. */
static Bytes read_at(const Peek *peek, uint64_t offset, uint8_t *to, size_t size)
{
    return (Bytes){ to, file_read_at(peek->fd, offset, to, size, NULL) };
}

static void read_block(const Peek *peek, uint64_t offset, const CaptureRecord *record)
{
    uint8_t buffer[PART_SIZE];
    uint64_t at = offset + record->secrets_start, end = offset + record->secrets_end;
    for (Bytes part; at < end && (part = read_at(peek, at, buffer, MIN(end - at, PART_SIZE))).length > 0;
         at += part.length)
        peek->read(peek->context, part);
    peek->read(peek->context, BYTES(""));
    explicit_bzero(buffer, MIN(record->secrets_end, PART_SIZE));
}

/* Returns the offset that it got to. A block before the first packet needs no peeking. */
static uint64_t peek_at_head(Peek *peek, size_t size)
{
    g_autofree uint8_t *buffer = g_malloc(size);
    Bytes head = read_at(peek, 0, buffer, size);
    uint64_t offset = 0;
    bool is_late = false;
    for (CaptureRecord record; offset < head.length; offset += record.size) {
        RecordKind kind = pcapng_format.read(&peek->layout, bytes_after(head, offset), &record);
        if (kind == RECORD_PARTIAL || kind == RECORD_DAMAGED)
            break;
        is_late |= kind == RECORD_FRAME;
        if (kind == RECORD_SECRETS && is_late)
            read_block(peek, offset, &record);
    }
    explicit_bzero(buffer, head.length);
    return offset;
}

/* Each block ends with its length, so a file can be walked backwards. A packet's block stops that. */
static void peek_at_tail(Peek *peek, uint64_t start, uint64_t end)
{
    uint8_t buffer[BLOCK_START_SIZE];
    for (unsigned count = 0; count < MAX_TRAILING_BLOCKS && end >= start + BLOCK_START_SIZE; count++) {
        uint32_t size = read_at(peek, end - 4, buffer, 4).length == 4 ? layout_u32(&peek->layout, buffer) : 0;
        if (size < BLOCK_START_SIZE || size > end - start)
            return;
        end -= size;
        CaptureRecord record;
        RecordKind kind =
            pcapng_format.read(&peek->layout, read_at(peek, end, buffer, sizeof buffer), &record);
        if ((kind != RECORD_SECRETS && kind != RECORD_OTHER) || record.size != size)
            return;
        if (kind == RECORD_SECRETS)
            read_block(peek, end, &record);
    }
}

void peek_at_secrets(const Input *input, SecretsReader *read, void *context)
{
    struct stat status;
    uint8_t magic[FORMAT_HEAD_SIZE];
    Peek peek = { input->fd, read, context };
    if (fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode) &&
        layout_begin(&peek.layout, read_at(&peek, 0, magic, sizeof magic)) &&
        peek.layout.format == &pcapng_format)
        peek_at_tail(&peek, peek_at_head(&peek, MIN(status.st_size, HEAD_SIZE)), (uint64_t)status.st_size);
}
