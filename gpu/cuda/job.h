/* The work of one launch, which is several batches under one matcher, as host and kernels both see it. */
#pragma once

#include "gpu/cuda/threads.h"
#include "gpu/filter/index.h"
#include "proto/report.h"

enum {
    JOB_MAX_BATCHES = 32,
    JOB_MEMORY_SIZE = 72 << 20, /* for its batches, each followed by its notes */

    TILE_SIZE = 128,
    LANE_BYTES = 32, /* the part of a tile that one thread takes */
    TILE_LANES = TILE_SIZE / LANE_BYTES,
    JOB_MAX_TILES = 3 << 19,

    /* Tiles are sorted by filter, so that a block can keep one filter's table in shared memory. */
    SHELF_COUNT = 32,
    SHELF_MIXED = 0, /* for the filters that read too little, or whose table is too large */
    SHELF_TABLE_SIZE = 32 << 10,

    SLOTS_PER_PAIR = 4, /* the set holds two lists, and stays half empty */
};

static_assert(JOB_MAX_TILES >= PLAN_FILTERS * (2 * BATCH_MAX_SPANS + BATCH_MAX_SPAN_SUM / TILE_SIZE),
              "the tiles of any one batch fit");

/*
 * The kernels, in the order that they run: the stage, its name in gpu/cuda/stages/, the type of its shared
 * memory, the threads of a block, and about how many bytes of batches give a block one item of work.
 */
/* clang-format off */
#define STAGES(ROW) \
    ROW(STAGE_SURVEY, survey, SurveyRoom, SURVEY_THREADS, 32 << 10) \
    ROW(STAGE_SHELVE, shelve, ShelveRoom, SURVEY_THREADS, 32 << 10) \
    ROW(STAGE_MARK, mark, MarkRoom, MARK_THREADS, 32 << 10) \
    ROW(STAGE_FOLLOW, follow, FollowRoom, FOLLOW_THREADS, 8 << 10) \
    ROW(STAGE_EXPAND, expand, NoRoom, EXPAND_THREADS, 16 << 10) \
    ROW(STAGE_EVALUATE, evaluate, NoRoom, WARP_LANES, 2 << 10)
/* clang-format on */

#define AS_ENUMERATOR(id, name, Room, threads, bytes) id,
typedef enum { STAGES(AS_ENUMERATOR) STAGE_COUNT } Stage;
#undef AS_ENUMERATOR

/* What the survey leaves of a span. */
typedef struct {
    uint32_t plan;                /* its offset in the index, or 0 */
    uint32_t ranks[PLAN_FILTERS]; /* of its first tile on each filter's shelf */
} SpanNote;

/* Part of a span, for one filter. */
typedef struct {
    alignas(sizeof(Wide)) uint32_t at; /* of its bytes, in the job's memory */
    uint32_t span;                     /* likewise, of its Span */
    uint32_t filter;                   /* its offset in the index */
    uint8_t batch;
    uint8_t first, end; /* the places in it that belong to the span */
    uint8_t unused;
} Tile;

/* A bit for each place of a tile that its filter could not rule out. */
typedef struct {
    alignas(sizeof(Wide)) uint32_t of[TILE_LANES];
} Marks;

/* A unit with a key that is in it (a hit), or with a rule (a candidate or a result). */
typedef struct {
    alignas(uint64_t) uint32_t number;
    uint16_t unit;
    uint8_t batch;
    bool needs_host; /* a result that a CPU must decide */
} Pair;

/* Zero at the start. */
typedef struct {
    uint32_t shelved[SHELF_COUNT]; /* tiles */
    uint32_t taken[STAGE_COUNT];   /* items, beyond each block's first */
    uint32_t tiles, hits, candidates, results;
    uint64_t overflowed; /* the results are incomplete: run the job again with more capacity */
} Totals;

/* A matcher's tables on a device. */
typedef struct {
    const Program *program;
    const Index *index;
    uint32_t
        shelves[SHELF_COUNT]; /* the offset of each one's filter; 0 for SHELF_MIXED, and after the last */
} DeviceTables;

/* Every pointer is to the device's memory. */
typedef struct {
    DeviceTables tables;
    uint8_t *memory;
    Totals *totals;
    Tile *tiles;
    Marks *marks;
    uint64_t *listed; /* the set of pairs that are in a list; zero at the start */
    Pair *hits, *candidates, *results;
    uint32_t capacity; /* of each of the last three: a power of two */

    uint32_t batch_count, most_spans;
    uint32_t size;                     /* of the memory that is in use */
    uint32_t batches[JOB_MAX_BATCHES]; /* offsets in the memory */
} Job;

static_assert(sizeof(Job) == 352 && offsetof(Job, capacity) == 208 && sizeof(Totals) == 176 &&
                  sizeof(Tile) == sizeof(Wide) && sizeof(Marks) == sizeof(Wide) && sizeof(Pair) == 8 &&
                  sizeof(SpanNote) == 12,
              "the layout is the same on host and device");

/* In a job's memory a batch is followed by a UnitBuffers for each unit, and a SpanNote for each span. */
PORTABLE uint32_t batch_buffers_offset(const BatchHeader *batch)
{
    return parts_of(batch->size, sizeof(UnitBuffers)) * sizeof(UnitBuffers);
}

PORTABLE uint32_t batch_notes_offset(const BatchHeader *batch)
{
    return batch_buffers_offset(batch) + batch->unit_count * sizeof(UnitBuffers);
}

PORTABLE uint32_t batch_footprint(const BatchHeader *batch)
{
    enum { ALIGNMENT = 256 };
    return parts_of(batch_notes_offset(batch) + batch->span_count * sizeof(SpanNote), ALIGNMENT) * ALIGNMENT;
}

PORTABLE const BatchHeader *job_batch(const Job *job, uint32_t batch)
{
    return (const BatchHeader *)(job->memory + job->batches[batch]);
}

PORTABLE UnitBuffers *job_buffers(const Job *job, uint32_t batch)
{
    return (UnitBuffers *)(job->memory + job->batches[batch] + batch_buffers_offset(job_batch(job, batch)));
}

PORTABLE SpanNote *job_notes(const Job *job, uint32_t batch)
{
    return (SpanNote *)(job->memory + job->batches[batch] + batch_notes_offset(job_batch(job, batch)));
}
