/*
 * The bytes that one side of a TCP connection has sent and that are still needed. They lie in one block, each
 * at its offset, so a run of them is read in place. Segments that come in order are appended and forgotten.
 * Only while there is a hole are their borders noted, for the overlap policy.
 */
#pragma once

#include "node/base/memory.h"
#include "node/decode/host_policy.h"

typedef struct {
    uint64_t start, end;
} Extent;

/* All zeros is an empty stream. */
typedef struct {
    Store block;
    uint64_t origin;           /* the offset of the block's first byte */
    uint64_t kept;             /* the bytes before this offset were released */
    struct Disorder *disorder; /* NULL while there is no hole */
} Stream;

typedef enum {
    STREAM_STORED,
    STREAM_CONFLICT,  /* stored, but for the part where other bytes are held: see stream_resolve() */
    STREAM_SCATTERED, /* refused: too far ahead, or one hole too many */
    STREAM_NO_MEMORY,
} StreamResult;

StreamResult stream_add(Stream *stream, Pool *pool, uint64_t offset, Bytes bytes);

/* After STREAM_CONFLICT: lets the same bytes replace those held, wherever that system would. */
void stream_resolve(Stream *stream, uint64_t offset, Bytes bytes, HostSystem receiver);

/* The offset after the last byte that was added. */
static inline uint64_t stream_end(const Stream *stream)
{
    return stream->origin + stream->block.length;
}

Extent stream_run_among_holes(const Stream *stream, uint64_t from);

/* The first unbroken run of bytes at or after `from`. It is empty if there is none. */
static inline Extent stream_run(const Stream *stream, uint64_t from)
{
    from = from > stream->kept ? from : stream->kept;
    if (from >= stream_end(stream))
        return (Extent){ from, from };
    return stream->disorder ? stream_run_among_holes(stream, from) : (Extent){ from, stream_end(stream) };
}

/* A part of a run. The bytes are valid until the stream next changes. */
static inline Bytes stream_bytes(const Stream *stream, Extent extent)
{
    return (Bytes){ stream->block.at + (extent.start - stream->origin), extent.end - extent.start };
}

/* Lets go of the bytes before `offset`, and of the memory once none is left. */
void stream_release(Stream *stream, Pool *pool, uint64_t offset);

/* Gives back the room to grow, for a stream that may now rest for long. */
void stream_shrink(Stream *stream, Pool *pool);
