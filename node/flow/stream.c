#include "node/flow/stream.h"

#include <glib.h>

enum {
    MAX_LEAP = 4 << 20, /* the widest hole that one segment may open */
    MAX_HOLES = 2048,
    MAX_BORDERS = 64,
    FULL_SEGMENT = 1024, /* more is likely to follow a segment of this size */
};

typedef struct Disorder {
    Store holes;                  /* of Extent: in order and apart */
    size_t segment_count;         /* of all since the first hole */
    Extent segments[MAX_BORDERS]; /* a ring of the latest */
} Disorder;

static Extent *holes_of(const Disorder *disorder)
{
    return (Extent *)disorder->holes.at;
}

static size_t hole_count(const Disorder *disorder)
{
    return disorder->holes.length / sizeof(Extent);
}

/* The index of the first hole that ends after `offset`. */
static size_t hole_after(const Disorder *disorder, uint64_t offset)
{
    size_t low = 0, high = hole_count(disorder);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (holes_of(disorder)[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Puts `count` new holes in the place of those from `first` to before `last`. The room must be there. */
static void replace_holes(Disorder *disorder, size_t first, size_t last, const Extent *holes, size_t count)
{
    Extent *all = holes_of(disorder);
    size_t tail = hole_count(disorder) - last;
    if (first + count != last)
        memmove(all + first + count, all + last, tail * sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[first + i] = holes[i];
    disorder->holes.length = (uint32_t)((first + count + tail) * sizeof *all);
}

/* Takes `filled` out of the holes. There must be room for one more, unless it starts before all. */
static void close_holes(Disorder *disorder, Extent filled)
{
    const Extent *holes = holes_of(disorder);
    size_t first = hole_after(disorder, filled.start), last = first;
    while (last < hole_count(disorder) && holes[last].start < filled.end)
        last++;
    if (first == last)
        return;
    Extent left[2];
    size_t count = 0;
    if (holes[first].start < filled.start)
        left[count++] = (Extent){ holes[first].start, filled.start };
    if (holes[last - 1].end > filled.end)
        left[count++] = (Extent){ filled.end, holes[last - 1].end };
    replace_holes(disorder, first, last, left, count);
}

static void forget_disorder_if_whole(Stream *stream, Pool *pool)
{
    if (!stream->disorder || hole_count(stream->disorder) > 0)
        return;
    store_clear(&stream->disorder->holes, pool);
    pool_release(pool, stream->disorder, sizeof *stream->disorder);
    stream->disorder = NULL;
}

static bool reserve_hole(Stream *stream, Pool *pool)
{
    if (!stream->disorder) {
        stream->disorder = pool_alloc(pool, sizeof *stream->disorder);
        if (!stream->disorder)
            return false;
        stream->disorder->holes = (Store){ 0 };
        stream->disorder->segment_count = 0;
    }
    return store_reserve(&stream->disorder->holes, pool, sizeof(Extent));
}

/* Moves the bytes that were not released to a new block. */
static bool move_to_block(Stream *stream, Pool *pool, size_t size)
{
    Store block = { 0 };
    if (!store_reserve(&block, pool, size))
        return false;
    if (stream->block.at)
        store_append(&block, pool, bytes_after(store_bytes(&stream->block), stream->kept - stream->origin));
    store_clear(&stream->block, pool);
    stream->block = block;
    stream->origin = stream->kept;
    return true;
}

/* Makes room up to `end`. Released bytes are dropped only here, where the others have to move anyway. */
static bool reserve_bytes(Stream *stream, Pool *pool, uint64_t end)
{
    Store *block = &stream->block;
    if (end - stream->origin <= block->capacity)
        return true;
    size_t needed = end - stream->kept;
    if (needed > block->capacity / 2) {
        size_t growth = needed < FULL_SEGMENT ? 1 + (block->at != NULL) : needed < 4 * FULL_SEGMENT ? 4 : 2;
        return move_to_block(stream, pool, needed * growth);
    }
    store_drop(block, stream->kept - stream->origin);
    stream->origin = stream->kept;
    return true;
}

static uint8_t *place_of(const Stream *stream, uint64_t offset)
{
    return stream->block.at + (offset - stream->origin);
}

/* Copies a segment to wherever nothing is held. Returns whether it agrees with the rest. */
static bool fill(Stream *stream, Extent segment, const uint8_t *bytes)
{
    bool agrees = true;
    for (uint64_t at = segment.start; at < segment.end;) {
        Extent run = stream_run(stream, at);
        uint64_t start = run.start == run.end ? segment.end : MIN(run.start, segment.end);
        uint64_t end = MAX(start, MIN(run.end, segment.end));
        memcpy(place_of(stream, at), bytes + (at - segment.start), start - at);
        agrees &= memcmp(place_of(stream, start), bytes + (start - segment.start), end - start) == 0;
        at = end;
    }
    return agrees;
}

/* Whether the segment would add to the holes. */
static bool makes_hole(const Stream *stream, Extent segment)
{
    if (segment.start > stream_end(stream))
        return true;
    if (!stream->disorder)
        return false;
    size_t index = hole_after(stream->disorder, segment.start);
    const Extent *hole = holes_of(stream->disorder) + index;
    return index < hole_count(stream->disorder) && hole->start < segment.start && hole->end > segment.end;
}

static StreamResult add_out_of_order(Stream *stream, Pool *pool, Extent segment, const uint8_t *bytes)
{
    uint64_t end = stream_end(stream);
    bool new_hole = makes_hole(stream, segment);
    if (segment.start > end + MAX_LEAP ||
        (new_hole && stream->disorder && hole_count(stream->disorder) == MAX_HOLES))
        return STREAM_SCATTERED;
    if (!reserve_bytes(stream, pool, MAX(end, segment.end)) || (new_hole && !reserve_hole(stream, pool))) {
        forget_disorder_if_whole(stream, pool);
        return STREAM_NO_MEMORY;
    }

    bool agrees = fill(stream, segment, bytes);
    stream->block.length = (uint32_t)(MAX(end, segment.end) - stream->origin);
    Disorder *disorder = stream->disorder;
    if (disorder) {
        size_t count = hole_count(disorder);
        if (segment.start > end)
            replace_holes(disorder, count, count, &(Extent){ end, segment.start }, 1);
        else
            close_holes(disorder, segment);
        disorder->segments[disorder->segment_count++ % MAX_BORDERS] = segment;
    }
    if (!agrees)
        return STREAM_CONFLICT; /* the borders stay for stream_resolve(), until the next release */
    forget_disorder_if_whole(stream, pool);
    return STREAM_STORED;
}

/* What is left of a segment without the released bytes. */
static Extent trim(const Stream *stream, uint64_t offset, Bytes *bytes)
{
    uint64_t start = MAX(offset, stream->kept);
    *bytes = bytes_after(*bytes, start - offset);
    return (Extent){ start, start + bytes->length };
}

StreamResult stream_add(Stream *stream, Pool *pool, uint64_t offset, Bytes bytes)
{
    Extent segment = trim(stream, offset, &bytes);
    if (bytes.length == 0)
        return STREAM_STORED;
    if (segment.start != stream_end(stream) || stream->disorder)
        return add_out_of_order(stream, pool, segment, bytes.at);
    if (!reserve_bytes(stream, pool, segment.end))
        return STREAM_NO_MEMORY;
    store_append(&stream->block, pool, bytes);
    return STREAM_STORED;
}

/* How a segment lies to an earlier one: where it starts, then where it ends. */
enum {
    BEFORE_BEFORE = 1 << 0,
    BEFORE_SAME = 1 << 1,
    BEFORE_AFTER = 1 << 2,
    SAME_BEFORE = 1 << 3,
    SAME_SAME = 1 << 4,
    SAME_AFTER = 1 << 5,
    AFTER_BEFORE = 1 << 6,
    AFTER_SAME = 1 << 7,
    AFTER_AFTER = 1 << 8,
    STARTS_BEFORE = BEFORE_BEFORE | BEFORE_SAME | BEFORE_AFTER,
};

/* The cases in which a system prefers the later segment. */
static unsigned preference_of(HostSystem system)
{
    switch (system) {
    case HOST_FIRST:
    case HOST_VISTA:
        return 0;
    case HOST_LAST:
        return ~0U;
    case HOST_LINUX:
        return STARTS_BEFORE | SAME_AFTER;
    case HOST_OLD_LINUX:
        return STARTS_BEFORE | SAME_SAME | SAME_AFTER;
    case HOST_SOLARIS:
    case HOST_OLD_SOLARIS:
    case HOST_HPUX11:
        return BEFORE_SAME | BEFORE_AFTER | SAME_SAME | SAME_AFTER | AFTER_AFTER;
    default:
        return STARTS_BEFORE;
    }
}

static unsigned order_of(uint64_t a, uint64_t b)
{
    return (a >= b) + (a > b);
}

static void overlay(Stream *stream, Extent segment, const uint8_t *bytes, Extent earlier, unsigned preference)
{
    uint64_t start = MAX(segment.start, earlier.start), end = MIN(segment.end, earlier.end);
    unsigned lie = 1U << (3 * order_of(segment.start, earlier.start) + order_of(segment.end, earlier.end));
    if (start < end && preference & lie)
        memcpy(place_of(stream, start), bytes + (start - segment.start), end - start);
}

void stream_resolve(Stream *stream, uint64_t offset, Bytes bytes, HostSystem receiver)
{
    Extent segment = trim(stream, offset, &bytes);
    unsigned preference = preference_of(receiver);
    const Disorder *disorder = stream->disorder;
    if (!disorder) { /* the borders are gone: take the earlier segment to have been of the same extent */
        overlay(stream, segment, bytes.at, segment, preference);
        return;
    }
    size_t latest = disorder->segment_count - 1; /* the segment itself */
    for (size_t i = latest - MIN(latest, MAX_BORDERS - 1); i < latest; i++)
        overlay(stream, segment, bytes.at, disorder->segments[i % MAX_BORDERS], preference);
}

Extent stream_run_among_holes(const Stream *stream, uint64_t from)
{
    const Extent *holes = holes_of(stream->disorder);
    size_t count = hole_count(stream->disorder), index = hole_after(stream->disorder, from);
    if (index < count && holes[index].start <= from)
        from = holes[index++].end;
    return (Extent){ from, index < count ? holes[index].start : stream_end(stream) };
}

void stream_release(Stream *stream, Pool *pool, uint64_t offset)
{
    if (stream->disorder) {
        close_holes(stream->disorder, (Extent){ 0, offset });
        forget_disorder_if_whole(stream, pool);
    }
    if (offset <= stream->kept)
        return;
    stream->kept = offset;
    if (offset >= stream_end(stream)) {
        store_clear(&stream->block, pool);
        stream->origin = offset;
    }
}

void stream_shrink(Stream *stream, Pool *pool)
{
    size_t held = stream_end(stream) - stream->kept;
    if (stream->block.capacity > FULL_SEGMENT && held < stream->block.capacity / 2)
        move_to_block(stream, pool, held);
}
