/* The first step of matching on a CPU: which keys are in each unit of a batch. */
#pragma once

#include "gpu/filter/index.h"
#include "gpu/matcher/matcher.h"

#define NO_HIT UINT32_MAX

/* A key that is in a unit. No two are the same. */
typedef struct {
    uint32_t key, unit;
    uint32_t next; /* the unit's next hit, or NO_HIT */
} Hit;

typedef struct {
    UnitBuffers buffers;
    uint32_t first_hit;
} UnitHits;

typedef struct {
    const UnitHits *units;
    const Hit *hits;
} BatchHits;

/* One thread's scratch. It borrows the index. */
typedef struct KeyFinder KeyFinder;

KeyFinder *key_finder_new(const Index *index);
void key_finder_free(KeyFinder *finder);

/* Searches a valid batch. False if that was given up. The findings last until the next call. */
bool key_finder_run(KeyFinder *finder, const BatchHeader *batch, MatchBounds bounds, BatchHits *findings);
