#include "gpu/filter/overlaps.h"

enum {
    MIN_SHARED = 512, /* less is not worth finding */
    FLOW_SLOT_BITS = 8,
    ENDS_SIZE = offsetof(Unit, flags), /* a unit begins with its addresses and ports */
};

static const Unit *unit_of(const Sweep *sweep, const Span *span)
{
    return &batch_units(sweep->batch)[span->unit];
}

static uint32_t flow_slot(const Unit *unit)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < ENDS_SIZE; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, (const uint8_t *)unit + at, sizeof word);
        hash += (uint64_t)word << at % 32;
    }
    return (uint32_t)(hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FLOW_SLOT_BITS));
}

/* How many bytes at the start of `span` continue `earlier` of the same flow. */
static uint32_t shared_length(const Sweep *sweep, const Span *earlier, const Span *span)
{
    if (span->base < earlier->base || span->base - earlier->base > earlier->length - MIN_SHARED ||
        memcmp(unit_of(sweep, earlier), unit_of(sweep, span), ENDS_SIZE) != 0)
        return 0;
    uint32_t skipped = span->base - earlier->base, left = earlier->length - skipped;
    uint32_t length = left < span->length ? left : span->length;
    const uint8_t *before = batch_span_bytes(sweep->batch, earlier) + skipped;
    const uint8_t *again = batch_span_bytes(sweep->batch, span);
    return before == again || memcmp(before, again, length) == 0 ? length : 0;
}

void overlaps_find(const Sweep *sweep, const Filter *filter, const SpanList *spans,
                   Overlap overlaps[SWEEP_MAX_SPANS])
{
    uint8_t latest_windows[1 << FLOW_SLOT_BITS];
    memset(latest_windows, NO_SPAN, sizeof latest_windows);
    for (uint32_t i = 0; i < spans->count; i++) {
        uint8_t number = spans->numbers[i];
        const Span *span = &sweep->spans[number];
        overlaps[number] = (Overlap){ .next = NO_SPAN };
        if (span->length < MIN_SHARED || span->length > filter->reach)
            continue;
        uint8_t *latest = &latest_windows[flow_slot(unit_of(sweep, span))];
        if (*latest != NO_SPAN)
            overlaps[number].shared = shared_length(sweep, &sweep->spans[*latest], span);
        if (overlaps[number].shared > 0)
            overlaps[*latest].next = number;
        *latest = number;
    }
}
