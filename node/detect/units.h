/* Turns a moment into what outlasts it: an occasion for the judge, and units for the matcher. */
#pragma once

#include "node/output/occasion.h"
#include "proto/batch_builder.h"

void occasion_fill(Occasion *occasion, const Moment *moment);

/* The header of the moment's first unit. */
Unit unit_of(const Moment *moment, const Occasion *occasion);

/*
 * The buffers of a moment that belong to no transaction: a payload, two headers, two addresses, the windows.
 */
enum { RAW_MAX_PARTS = 5 + MOMENT_MAX_WINDOWS };

typedef struct {
    uint32_t count;
    StepPart parts[RAW_MAX_PARTS];
} RawParts;

/* The parts borrow from `moment` and `unit`. */
void raw_parts_fill(RawParts *raw, const Moment *moment, const Unit *unit, const BufferSet *wanted);

/* The parts of one unit, in two runs. */
typedef struct {
    const RawParts *raw;
    const Step *step; /* or NULL */
} UnitParts;

/* The room that the parts take in a batch at most. */
size_t unit_parts_size(const UnitParts *parts);

/* Adds a unit to a batch that has room for it. Returns how many parts were cut to keep to UNIT_MAX_BYTES. */
unsigned unit_add(BatchBuilder *builder, const Unit *unit, const UnitParts *parts);
