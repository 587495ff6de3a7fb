/* Turns a moment into what outlasts it: an occasion for the judge, and units for the matcher. */
#pragma once

#include "node/output/occasion.h"
#include "proto/batch_builder.h"

void occasion_fill(Occasion *occasion, const Moment *moment);

/* The header of the moment's first unit. */
Unit unit_of(const Moment *moment, const Occasion *occasion);

/* The buffers of a moment that belong to no transaction: a payload, two headers and the windows. */
typedef struct {
    uint32_t count;
    StepPart parts[3 + MOMENT_MAX_WINDOWS];
} RawParts;

void raw_parts_fill(RawParts *raw, const Moment *moment, const BufferSet *wanted);

/* The parts of one unit, in two runs. */
typedef struct {
    const StepPart *raw, *step;
    uint32_t raw_count, step_count;
} UnitParts;

/* The room that the parts take in a batch at most. */
size_t unit_parts_size(const UnitParts *parts);

/* Adds a unit to a batch that has room for it. Returns how many parts were cut to keep to UNIT_MAX_BYTES. */
unsigned unit_add(BatchBuilder *builder, const Unit *unit, const UnitParts *parts);
