/*
 * The two stages that take a span in each thread. The survey runs its gates and probes, and counts its tiles.
 * Once the size of each shelf is known from that, the tiles are put on them.
 */
#pragma once

#include "gpu/cuda/stages/lists.h"
#include "gpu/filter/qgram.h"

enum { SURVEY_THREADS = 128 };

/* The spans of one item. */
typedef struct {
    uint32_t batch, first, count;
} SpanRun;

/* False if the item is beyond the job's. */
PORTABLE bool job_span_run(const Job *job, uint32_t item, SpanRun *run)
{
    run->batch = item % job->batch_count;
    run->first = item / job->batch_count * SURVEY_THREADS;
    uint32_t spans = job_batch(job, run->batch)->span_count;
    run->count = least(spans - least(run->first, spans), SURVEY_THREADS);
    return run->first < job->most_spans;
}

/* The bytes of a span that one filter reads, which are cut into tiles. */
typedef struct {
    uint32_t filter, shelf;
    uint32_t at; /* in the batch */
    uint32_t first, end;
} Stretch;

/* A q-gram filter finds its keys from the even places as well as the odd, so its tiles are aligned in memory.
 */
PORTABLE Stretch job_stretch(const Job *job, uint32_t batch, const Span *span, uint32_t plan, uint32_t which)
{
    const Index *index = job->tables.index;
    const Filter *filter = &INDEX_TABLE(index, KeyPlan, plan)->filters[which];
    SpanScan scan = job_scan(job, batch, span);
    Stretch stretch = { (uint32_t)((const uint8_t *)filter - (const uint8_t *)index), SHELF_MIXED,
                        span->offset, 0, scan_extent(&scan, filter) };
    if (stretch.end == 0 || filter->algorithm != FILTER_QGRAM)
        return stretch;
    stretch.first = (span->offset - QGRAM_LEAD) % sizeof(Wide);
    stretch.at -= QGRAM_LEAD + stretch.first;
    stretch.end += stretch.first;
    for (uint32_t shelf = 1; which == FILTER_WHOLE && shelf < SHELF_COUNT && job->tables.shelves[shelf];
         shelf++)
        stretch.shelf = job->tables.shelves[shelf] == stretch.filter ? shelf : stretch.shelf;
    return stretch;
}

typedef struct {
    uint32_t shelved[SHELF_COUNT]; /* first the block's tiles, then the rank of its first in the job */
    uint8_t shelves[SURVEY_THREADS][PLAN_FILTERS];
} SurveyRoom;

PORTABLE void survey_span(const Job *job, SurveyRoom *room, SpanRun run, uint32_t thread)
{
    const BatchHeader *batch = job_batch(job, run.batch);
    const Span *span = batch_spans(batch) + run.first + thread;
    const Unit *unit = batch_units(batch) + span->unit;
    UnitBuffers buffers = unit_buffers(batch, unit);
    if (run.first + thread == unit->first_span)
        job_buffers(job, run.batch)[span->unit] = buffers;

    const KeyPlan *plan = index_plan(job->tables.index, unit, &buffers, span);
    SpanNote *note = job_notes(job, run.batch) + run.first + thread;
    note->plan = plan ? (uint32_t)((const uint8_t *)plan - (const uint8_t *)job->tables.index) : 0;
    if (!plan)
        return;
    for (uint32_t which = 0; which < PLAN_FILTERS; which++) {
        Stretch stretch = job_stretch(job, run.batch, span, note->plan, which);
        note->ranks[which] = atomic_add(&room->shelved[stretch.shelf], parts_of(stretch.end, TILE_SIZE));
        room->shelves[thread][which] = (uint8_t)stretch.shelf;
    }
    SpanScan scan = job_scan(job, run.batch, span);
    scan_gates(&scan, plan, unit);
    scan_probes(&scan, plan);
}

PORTABLE void survey_reserve(const Job *job, SurveyRoom *room, uint32_t shelf)
{
    uint32_t count = room->shelved[shelf];
    if (count == 0)
        return;
    room->shelved[shelf] = atomic_add(&job->totals->shelved[shelf], count);
    atomic_add(&job->totals->tiles, count);
}

PORTABLE void survey_rank(const Job *job, const SurveyRoom *room, SpanRun run, uint32_t thread)
{
    SpanNote *note = job_notes(job, run.batch) + run.first + thread;
    for (uint32_t which = 0; which < PLAN_FILTERS && note->plan; which++)
        note->ranks[which] += room->shelved[room->shelves[thread][which]];
}

PORTABLE bool stage_survey(const Job *job, SurveyRoom *room, uint32_t item)
{
    SpanRun run;
    if (!job_span_run(job, item, &run))
        return false;
    EACH_THREAD(shelf, SURVEY_THREADS, if (shelf < SHELF_COUNT) room->shelved[shelf] = 0);
    EACH_THREAD(thread, SURVEY_THREADS, if (thread < run.count) survey_span(job, room, run, thread));
    EACH_THREAD(shelf, SURVEY_THREADS, if (shelf < SHELF_COUNT) survey_reserve(job, room, shelf));
    EACH_THREAD(thread, SURVEY_THREADS, if (thread < run.count) survey_rank(job, room, run, thread));
    return true;
}

typedef struct {
    uint32_t starts[SHELF_COUNT];
} ShelveRoom;

PORTABLE uint32_t shelf_start(const Totals *totals, uint32_t shelf)
{
    uint32_t start = 0;
    for (uint32_t before = 0; before < SHELF_COUNT; before++)
        start += before < shelf ? totals->shelved[before] : 0;
    return start;
}

PORTABLE void shelve_span(const Job *job, const ShelveRoom *room, uint32_t batch, uint32_t number)
{
    const Span *span = batch_spans(job_batch(job, batch)) + number;
    const SpanNote *note = job_notes(job, batch) + number;
    for (uint32_t which = 0; which < PLAN_FILTERS && note->plan; which++) {
        Stretch stretch = job_stretch(job, batch, span, note->plan, which);
        Tile *next = job->tiles + room->starts[stretch.shelf] + note->ranks[which];
        for (uint32_t from = 0; from < stretch.end; from += TILE_SIZE) {
            Tile tile = { job->batches[batch] + stretch.at + from,
                          (uint32_t)((const uint8_t *)span - job->memory),
                          stretch.filter,
                          (uint8_t)batch,
                          (uint8_t)(from == 0 ? stretch.first : 0),
                          (uint8_t)least(stretch.end - from, TILE_SIZE) };
            *next++ = tile;
        }
    }
}

PORTABLE bool stage_shelve(const Job *job, ShelveRoom *room, uint32_t item)
{
    SpanRun run;
    if (!job_span_run(job, item, &run) || job_tile_count(job) == 0)
        return false;
    EACH_THREAD(shelf, SURVEY_THREADS,
                if (shelf < SHELF_COUNT) room->starts[shelf] = shelf_start(job->totals, shelf));
    EACH_THREAD(thread, SURVEY_THREADS,
                if (thread < run.count) shelve_span(job, room, run.batch, run.first + thread));
    return true;
}
