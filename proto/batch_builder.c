#include "proto/batch_builder.h"

#include <glib.h>

void batch_builder_init(BatchBuilder *builder)
{
    *builder = (BatchBuilder){ .units = g_new(Unit, BATCH_MAX_UNITS), .spans = g_new(Span, BATCH_MAX_SPANS) };
}

void batch_builder_clear(BatchBuilder *builder)
{
    g_free(builder->units);
    g_free(builder->spans);
}

void batch_begin(BatchBuilder *builder, uint8_t *buffer)
{
    builder->buffer = buffer;
    builder->end = sizeof(BatchHeader);
    builder->unit_count = builder->span_count = builder->span_sum = 0;
}

const BatchHeader *batch_finish(BatchBuilder *builder)
{
    size_t units_size = builder->unit_count * sizeof(Unit), spans_size = builder->span_count * sizeof(Span);
    uint32_t units_offset = (builder->end + BATCH_PADDING + 15) / 16 * 16;

    BatchHeader *header = (BatchHeader *)builder->buffer;
    *header = (BatchHeader){
        .version = MATCHER_VERSION,
        .size = (uint32_t)(units_offset + units_size + spans_size),
        .unit_count = builder->unit_count,
        .units_offset = units_offset,
        .span_count = builder->span_count,
        .spans_offset = (uint32_t)(units_offset + units_size),
    };
    memset(builder->buffer + builder->end, 0, units_offset - builder->end);
    memcpy(builder->buffer + header->units_offset, builder->units, units_size);
    memcpy(builder->buffer + header->spans_offset, builder->spans, spans_size);
    return header;
}
