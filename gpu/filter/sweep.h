/* A CPU's search of many spans that share a plan. Each way of finding keys takes all of them in turn. */
#pragma once

#include "gpu/filter/vector.h"

enum { SWEEP_MAX_SPANS = 255, NO_SPAN = SWEEP_MAX_SPANS };

/* Some of a sweep's spans, by their numbers in it. */
typedef struct {
    uint32_t count;
    uint8_t numbers[SWEEP_MAX_SPANS];
} SpanList;

typedef struct {
    const Index *index;
    const BatchHeader *batch;
    const Span *spans;
    uint32_t count;      /* at most SWEEP_MAX_SPANS */
    QgramKernel *kernel; /* NULL to search span by span, in plain C */

    /* Told of each key that is in a span, at least once. */
    void (*found)(void *context, uint32_t span_number, uint32_t key);
    void *context;
} Sweep;

static inline SpanScan sweep_scan(const Sweep *sweep, uint32_t number)
{
    const Span *span = &sweep->spans[number];
    return (SpanScan){ sweep->index, batch_span_bytes(sweep->batch, span),
                       span->length, number,
                       sweep->found, sweep->context };
}

/* Finds the keys behind the plan's gates, probes and filters, but for the waking ones. */
void sweep_plan(const Sweep *sweep, const KeyPlan *plan);
