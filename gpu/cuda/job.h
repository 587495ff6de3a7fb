/* One batch's work on a device, as host and kernels both see it. */
#pragma once

#include "gpu/filter/index.h"
#include "proto/report.h"

enum {
    WARP_LANES = 32,
    TILE_SIZE = 1024, /* the bytes that one warp filters at a time */
    MAX_TILES = PLAN_FILTERS * (BATCH_MAX_SPANS + BATCH_MAX_SPAN_SUM / TILE_SIZE),
    SLOTS_PER_PAIR = 4, /* the set holds two lists, and stays half empty */
};

/* Set in a result's `unit` if a CPU must decide the pair. */
#define RESULT_NEEDS_HOST UINT32_C(0x80000000)

/* In the order that they run. Each is one kernel, in which a warp takes one item at a time. */
typedef enum {
    STAGE_PLAN,     /* a unit: its spans' gates and probes give hits, and its filters tiles */
    STAGE_FILTER,   /* a tile gives hits */
    STAGE_EXPAND,   /* a hit gives candidates */
    STAGE_EVALUATE, /* a candidate gives a result, or nothing */
    STAGE_COUNT,
} Stage;

typedef struct {
    uint32_t span;
    uint32_t filter; /* its offset in the index */
    uint32_t from;
} Tile;

/* A unit with a key that is in it (a hit), or with a rule that may match it (a candidate). */
typedef struct {
    uint32_t unit, number;
} Pair;

/* Zero at the start. */
typedef struct {
    uint32_t tiles, hits, candidates, results;
    uint64_t overflowed; /* the results are incomplete: run the job again with more capacity */
} Totals;

/* Every pointer is to the device's memory. */
typedef struct {
    const Program *program;
    const Index *index;
    const BatchHeader *batch;
    Totals *totals;
    Tile *tiles;
    uint64_t *listed; /* the set of pairs that are in a list; zero at the start */
    Pair *hits, *candidates;
    Match *results;
    uint32_t capacity; /* of each of the last three: a power of two */
} Job;

static_assert(sizeof(Job) == 80 && offsetof(Job, capacity) == 72 && sizeof(Totals) == 24 &&
                  sizeof(Tile) == 12,
              "the layout is the same on host and device");
