#include "proto/batch.h"

static const char *check_header(const BatchHeader *batch, size_t size)
{
    if (size < sizeof *batch || size > BATCH_MAX_SIZE || batch->size != size)
        return "its size is wrong";
    if (batch->version != MATCHER_VERSION)
        return "it is for another version of the matcher";
    if (batch->unit_count > BATCH_MAX_UNITS || batch->span_count > BATCH_MAX_SPANS)
        return "it has too many units or spans";
    if (batch->units_offset % 16 != 0 || batch->units_offset < sizeof *batch + BATCH_PADDING ||
        batch->spans_offset != batch->units_offset + (uint64_t)batch->unit_count * sizeof(Unit) ||
        size != batch->spans_offset + (uint64_t)batch->span_count * sizeof(Span))
        return "its tables are out of place";
    return NULL;
}

static const char *check_spans(const BatchHeader *batch, uint32_t unit_index, uint64_t *sum)
{
    const Unit *unit = &batch_units(batch)[unit_index];
    const Span *spans = batch_spans(batch) + unit->first_span;
    BufferSet seen = { 0 };
    for (uint32_t i = 0; i < unit->span_count; i++) {
        const Span *span = &spans[i];
        if (span->unit != unit_index || span->buffer >= BUFFER_COUNT)
            return "a span names the wrong unit or no buffer";
        if (span->offset < sizeof *batch ||
            (uint64_t)span->offset + span->length > batch->units_offset - BATCH_PADDING)
            return "a span lies outside its bytes";
        if (buffer_set_has(&seen, span->buffer) && span->buffer != spans[i - 1].buffer)
            return "the spans of one buffer are apart";
        buffer_set_add(&seen, span->buffer);
        *sum += span->length;
    }
    return NULL;
}

const char *batch_check(const BatchHeader *batch, size_t size)
{
    const char *fault = check_header(batch, size);
    if (fault)
        return fault;
    uint32_t next_span = 0;
    uint64_t sum = 0;
    for (uint32_t i = 0; i < batch->unit_count; i++) {
        const Unit *unit = &batch_units(batch)[i];
        if (unit->app_proto >= APP_PROTO_COUNT)
            return "a unit names no protocol";
        if (unit->first_span != next_span || unit->span_count > batch->span_count - next_span)
            return "a unit's spans are out of place";
        fault = check_spans(batch, i, &sum);
        if (fault)
            return fault;
        next_span += unit->span_count;
    }
    if (next_span != batch->span_count)
        return "a span belongs to no unit";
    return sum > BATCH_MAX_SPAN_SUM ? "its spans are too long in all" : NULL;
}
