/*
 * Windows of one body overlap. Where two are in one sweep, the bytes that
 * they share are searched in the first, and what turns up there is tried in both.
 */
#pragma once

#include "gpu/filter/sweep.h"

typedef struct {
    uint32_t shared; /* how many bytes at its start are also in the window before it */
    uint8_t next;    /* the window that begins within this one, as its `base` says, or NO_SPAN */
} Overlap;

/* Fills in the overlap of each of `spans` that the filter reads whole, and none for the others. The bytes are
 * compared, so no batch can mislead it. */
void overlaps_find(const Sweep *sweep, const Filter *filter, const SpanList *spans,
                   Overlap overlaps[SWEEP_MAX_SPANS]);
