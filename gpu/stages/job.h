/* The work of one launch, which is several batches under one matcher, as host and kernels both see it. */
#pragma once

#include "gpu/base/threads.h"
#include "gpu/filter/index.h"
#include "proto/report.h"

enum {
    JOB_MAX_BATCHES = 32,
    JOB_MEMORY_SIZE = 72 << 20, /* for its batches, each followed by its notes */

    TILE_SIZE = 128,
    LANE_BYTES = 32, /* the part of a tile that one thread takes */
    TILE_LANES = TILE_SIZE / LANE_BYTES,
    JOB_MAX_TILES = 3 << 19,
    JOB_MAX_MARKS = JOB_MAX_TILES * TILE_LANES,

    /* Tiles are sorted by filter, so that a block can keep one filter's table in shared memory. */
    SHELF_COUNT = 256,
    SHELF_MIXED = 0, /* for the filters that have no such table, or one that is too large */
    SHELF_TABLE_SIZE = 32 << 10,
    RUN_TILES = 1024,      /* the most that a block takes at once: enough to pay for copying the table */
    MIXED_RUN_TILES = 256, /* where nothing is copied, and a look-up takes longer */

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
    ROW(STAGE_SURVEY, survey, SurveyRoom, SPAN_THREADS, 32 << 10) \
    ROW(STAGE_LAY_OUT, lay_out, LayoutRoom, SHELF_COUNT, JOB_MEMORY_SIZE) \
    ROW(STAGE_SHELVE, shelve, NoRoom, SPAN_THREADS, 32 << 10) \
    ROW(STAGE_MARK, mark, MarkRoom, MARK_THREADS, 16 << 10) \
    ROW(STAGE_FOLLOW, follow, FollowRoom, FOLLOW_THREADS, 16 << 10) \
    ROW(STAGE_EXPAND, expand, NoRoom, EXPAND_THREADS, 16 << 10) \
    ROW(STAGE_EVALUATE, evaluate, NoRoom, WARP_LANES, 2 << 10)
/* clang-format on */

#define AS_ENUMERATOR(id, name, Room, threads, bytes) id,
typedef enum { STAGES(AS_ENUMERATOR) STAGE_COUNT } Stage;
#undef AS_ENUMERATOR

typedef struct {
    char unused;
} NoRoom;

/* What the survey leaves of a span. */
typedef struct {
    uint32_t plan;                /* its offset in the index, or 0 */
    uint32_t ranks[PLAN_FILTERS]; /* of its first tile on each filter's shelf */
    uint8_t shelves[PLAN_FILTERS];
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

/* Tiles from one shelf, which one block marks. */
typedef struct {
    alignas(sizeof(Wide)) uint32_t first;
    uint32_t count;
    uint32_t filter; /* its offset in the index; 0 for SHELF_MIXED */
} TileRun;

/* Where the tiles go. If they do not fit, there is no run, and the host matches the batches one by one. */
typedef struct {
    uint32_t starts[SHELF_COUNT];
    uint32_t run_count;
    TileRun runs[JOB_MAX_TILES / MIXED_RUN_TILES + SHELF_COUNT];
} TileLayout;

/* A place that its filter could not rule out, counted through all the job's tiles. */
typedef uint32_t FilterMark;

/* A unit with a key that is in it (a hit), or with a rule (a candidate or a result). */
typedef struct {
    alignas(uint64_t) uint32_t number;
    uint16_t unit;
    uint8_t batch;
    bool needs_host; /* a result that a CPU must decide */
} UnitPair;

/* Zero at the start. */
typedef struct {
    uint32_t taken[STAGE_COUNT];   /* items, beyond each block's first */
    uint32_t shelved[SHELF_COUNT]; /* tiles */
    uint32_t tiles, marks, hits, candidates, results;
    uint64_t overflowed; /* the results are incomplete: run the job again with more capacity */
} JobTotals;

/* Which shelf each of an index's filters has. */
typedef struct {
    uint32_t filters[SHELF_COUNT]; /* offsets in the index; 0 for SHELF_MIXED */
    uint8_t of[VIEW_COUNT][BUFFER_COUNT][PLAN_FILTERS];
} Shelves;

/* A matcher's tables on a device. */
typedef struct {
    const Program *program;
    const Index *index;
    const Shelves *shelves;
} DeviceTables;

/* Every pointer is to the device's memory. */
typedef struct {
    DeviceTables tables;
    uint8_t *memory;
    JobTotals *totals;
    TileLayout *layout;
    Tile *tiles;
    FilterMark *marks;
    uint64_t *listed; /* the set of pairs that are in a list; zero at the start */
    UnitPair *hits, *candidates, *results;
    uint32_t capacity; /* of each of the last three: a power of two */

    uint32_t batch_count, most_spans;
    uint32_t size;                     /* of the memory that is in use */
    uint32_t batches[JOB_MAX_BATCHES]; /* offsets in the memory */
} DeviceJob;

static_assert(sizeof(DeviceJob) == 240 && offsetof(DeviceJob, capacity) == 96 && sizeof(JobTotals) == 1080 &&
                  offsetof(TileLayout, runs) == 1040 && sizeof(Tile) == sizeof(Wide) &&
                  sizeof(TileRun) == sizeof(Wide) && sizeof(UnitPair) == 8 && sizeof(SpanNote) == 16,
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

PORTABLE const BatchHeader *job_batch(const DeviceJob *job, uint32_t batch)
{
    return (const BatchHeader *)(job->memory + job->batches[batch]);
}

PORTABLE UnitBuffers *job_buffers(const DeviceJob *job, uint32_t batch)
{
    return (UnitBuffers *)(job->memory + job->batches[batch] + batch_buffers_offset(job_batch(job, batch)));
}

PORTABLE SpanNote *job_notes(const DeviceJob *job, uint32_t batch)
{
    return (SpanNote *)(job->memory + job->batches[batch] + batch_notes_offset(job_batch(job, batch)));
}
