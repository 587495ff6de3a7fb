/*
 * Builds a batch in place, unit by unit. It belongs to one thread, and is used for one batch after another.
 */
#pragma once

#include "proto/batch.h"
#include "proto/bytes.h"

typedef struct {
    uint8_t *buffer;
    Unit *units; /* the two tables are kept aside until the bytes are all in */
    Span *spans;
    uint32_t end; /* of the bytes so far */
    uint32_t unit_count, span_count, span_sum;
} BatchBuilder;

/* An empty batch has room for any one unit within these. */
enum { UNIT_MAX_BYTES = BATCH_MAX_SIZE - (64 << 10), UNIT_MAX_SPANS = 1024 };

void batch_builder_init(BatchBuilder *builder);
void batch_builder_clear(BatchBuilder *builder);

/* Starts a batch in `buffer`, which has BATCH_MAX_SIZE bytes and is aligned to 16. */
void batch_begin(BatchBuilder *builder, uint8_t *buffer);
const BatchHeader *batch_finish(BatchBuilder *builder);

/* No less than the size that batch_finish() would give now. */
static inline size_t batch_size(const BatchBuilder *builder)
{
    return builder->end + BATCH_PADDING + 16 + builder->unit_count * sizeof(Unit) +
           builder->span_count * sizeof(Span);
}

/*
 * Whether one more unit fits, with `spans` spans of `bytes` bytes in all. The adding functions do not check.
 */
static inline bool batch_has_room(const BatchBuilder *builder, size_t spans, size_t bytes)
{
    return batch_size(builder) + sizeof(Unit) + spans * sizeof(Span) + bytes <= BATCH_MAX_SIZE &&
           builder->unit_count < BATCH_MAX_UNITS && builder->span_count + spans <= BATCH_MAX_SPANS &&
           builder->span_sum + bytes <= BATCH_MAX_SPAN_SUM;
}

/* Takes all but the span fields from `unit`, and returns the new unit's index. */
static inline uint32_t batch_add_unit(BatchBuilder *builder, const Unit *unit)
{
    Unit *added = &builder->units[builder->unit_count];
    *added = *unit;
    added->first_span = builder->span_count;
    added->span_count = 0;
    return builder->unit_count++;
}

/* Copies bytes into the batch, and returns their offset. */
static inline uint32_t batch_add_bytes(BatchBuilder *builder, Bytes bytes)
{
    uint32_t offset = builder->end;
    if (bytes.length > 0)
        memcpy(builder->buffer + offset, bytes.at, bytes.length);
    builder->end += (uint32_t)bytes.length;
    return offset;
}

/* Gives the newest unit a span over bytes that were added. `span.unit` is filled in. */
static inline void batch_add_span(BatchBuilder *builder, Span span)
{
    span.unit = (uint16_t)(builder->unit_count - 1);
    builder->spans[builder->span_count++] = span;
    builder->units[span.unit].span_count++;
    builder->span_sum += span.length;
}
