#include "proto/frame.h"

#include "proto/bundle.h"
#include "proto/work.h"

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    MAX_UNKNOWN_LENGTH = 16 * MIB,
    UNTRUSTED = CHANNEL_GREETING | CHANNEL_JOINING,
    TRUSTED = CHANNEL_CONTROL | CHANNEL_WORK | CHANNEL_LOCAL,
};

typedef struct {
    const char *name;
    unsigned channels;
    uint32_t max_length;
} FrameRow;

static const FrameRow kinds[UINT8_MAX + 1] = {
    [FRAME_HELLO] = { "hello", CHANNEL_GREETING, FRAME_MAX_GREETING },
    [FRAME_GOODBYE] = { "goodbye", UNTRUSTED | TRUSTED, FRAME_MAX_TEXT },
    [FRAME_REFUSAL] = { "refusal", TRUSTED, FRAME_MAX_TEXT },
    [FRAME_JOIN] = { "join", CHANNEL_GREETING, KIB },
    [FRAME_WELCOME] = { "welcome", CHANNEL_JOINING, 16 * MIB },
    [FRAME_DISMISSAL] = { "dismissal", CHANNEL_GREETING | CHANNEL_CONTROL, FRAME_MAX_GREETING },

    [FRAME_HEARTBEAT] = { "heartbeat", CHANNEL_CONTROL, 16 * KIB },
    [FRAME_RECORDS] = { "records", CHANNEL_CONTROL, 16 * MIB },
    [FRAME_FETCH] = { "fetch", CHANNEL_CONTROL, KIB },
    [FRAME_CHUNK] = { "chunk", CHANNEL_CONTROL, 256 * KIB },

    [FRAME_REQUEST] = { "request", CHANNEL_CONTROL | CHANNEL_LOCAL, 64 * KIB },
    [FRAME_REPLY] = { "reply", CHANNEL_CONTROL | CHANNEL_LOCAL, 16 * MIB },
    [FRAME_PROGRESS] = { "progress", CHANNEL_LOCAL, 64 * KIB },
    [FRAME_DESCRIPTOR] = { "descriptor", CHANNEL_LOCAL, 4 * KIB },
    [FRAME_BUNDLE] = { "bundle", CHANNEL_LOCAL, BUNDLE_MAX_SIZE },
    [FRAME_INTERRUPT] = { "interrupt", CHANNEL_LOCAL, KIB },

    [FRAME_CREDIT] = { "credit", CHANNEL_WORK, KIB },
    [FRAME_BATCH] = { "batch", CHANNEL_WORK, BATCH_MAX_SIZE },
    [FRAME_REPORT] = { "report", CHANNEL_WORK, REPORT_MAX_SIZE },
    [FRAME_CANCEL] = { "cancel", CHANNEL_WORK, KIB },
    [FRAME_BIND] = { "bind", CHANNEL_WORK, MIB },
    [FRAME_BOUND] = { "bound", CHANNEL_WORK, KIB },
    [FRAME_WANT_SOURCE] = { "want-source", CHANNEL_WORK, KIB },
    [FRAME_SOURCE] = { "source", CHANNEL_WORK, SOURCE_MAX_SIZE },
    [FRAME_ENGAGE] = { "engage", CHANNEL_WORK, SHARD_SETTINGS_MAX_SIZE },
    [FRAME_PACKETS] = { "packets", CHANNEL_WORK, PACKETS_MAX_SIZE },
    [FRAME_RESULT] = { "result", CHANNEL_WORK, RESULT_MAX_SIZE },
};

void frame_header_encode(const FrameHeader *header, uint8_t out[FRAME_HEADER_SIZE])
{
    out = bytes_put_be(out, header->version, 1);
    out = bytes_put_be(out, header->type, 1);
    out = bytes_put_be(out, header->flags, 2);
    out = bytes_put_be(out, header->length, 4);
    bytes_put_be(out, header->id, 8);
}

FrameHeader frame_header_decode(const uint8_t bytes[FRAME_HEADER_SIZE])
{
    Cursor cursor = cursor_over((Bytes){ bytes, FRAME_HEADER_SIZE });
    FrameHeader header;
    header.version = cursor_u8(&cursor);
    header.type = cursor_u8(&cursor);
    header.flags = cursor_be(&cursor, 2);
    header.length = cursor_be(&cursor, 4);
    header.id = cursor_be(&cursor, 8);
    return header;
}

FrameVerdict frame_check(const FrameHeader *header, Channel channel)
{
    const FrameRow *kind = &kinds[header->type];
    if (header->version < PROTOCOL_OLDEST || header->version > PROTOCOL_NEWEST)
        return FRAME_HAS_BAD_VERSION;
    if (!kind->name && (channel & TRUSTED))
        return header->length > MAX_UNKNOWN_LENGTH ? FRAME_IS_OVERSIZED : FRAME_IS_UNKNOWN;
    if (!(kind->channels & channel))
        return FRAME_IS_MISPLACED;
    return header->length > kind->max_length ? FRAME_IS_OVERSIZED : FRAME_IS_GOOD;
}

const char *frame_type_name(uint8_t type)
{
    return kinds[type].name ? kinds[type].name : "unknown";
}
