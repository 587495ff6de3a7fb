/*
 * The stages that cut spans into tiles. The survey counts each span's tiles, and runs its gates and probes.
 * The shelves are then laid out, and the tiles put on them.
 */
#pragma once

#include "gpu/filter/qgram.h"
#include "gpu/stages/lists.h"

enum {
    SPAN_THREADS = SHELF_COUNT,
    PROBE_THREADS = 8, /* share one span's gates and probes. Most spans have none, and some a hundred */
};

/* The spans of one item. */
typedef struct {
    uint32_t batch, first, count;
} SpanRun;

/* False if the item is beyond the job's. */
PORTABLE bool job_span_run(const DeviceJob *job, uint32_t item, SpanRun *run)
{
    run->batch = item % job->batch_count;
    run->first = item / job->batch_count * SPAN_THREADS;
    uint32_t spans = job_batch(job, run->batch)->span_count;
    run->count = least(spans - least(run->first, spans), SPAN_THREADS);
    return run->first < job->most_spans;
}

/* The bytes of a span that one filter reads, which are cut into tiles. */
typedef struct {
    uint32_t filter;
    uint32_t at; /* in the batch */
    uint32_t first, end;
} Stretch;

/* A q-gram filter finds its keys from the even places as well as the odd, so its tiles are aligned in memory.
 */
PORTABLE Stretch job_stretch(const DeviceJob *job, uint32_t batch, const Span *span, uint32_t plan,
                             uint32_t which)
{
    const Index *index = job->tables.index;
    const Filter *filter = &INDEX_TABLE(index, KeyPlan, plan)->filters[which];
    SpanScan scan = job_scan(job, batch, span);
    Stretch stretch = { (uint32_t)((const uint8_t *)filter - (const uint8_t *)index), span->offset, 0,
                        scan_extent(&scan, filter) };
    if (stretch.end == 0 || filter->algorithm != FILTER_QGRAM)
        return stretch;
    stretch.first = (span->offset - QGRAM_LEAD) % sizeof(Wide);
    stretch.at -= QGRAM_LEAD + stretch.first;
    stretch.end += stretch.first;
    return stretch;
}

typedef struct {
    uint32_t shelved[SHELF_COUNT]; /* first the block's tiles, then the rank of its first in the job */
    SpanNote notes[SPAN_THREADS];
    uint8_t probed[SPAN_THREADS]; /* the spans that have gates or probes */
    uint32_t probed_count;
} SurveyRoom;

PORTABLE void survey_clear(SurveyRoom *room, uint32_t thread)
{
    room->shelved[thread] = 0;
    if (thread == 0)
        room->probed_count = 0;
}

PORTABLE void survey_span(const DeviceJob *job, SurveyRoom *room, SpanRun run, uint32_t thread)
{
    const BatchHeader *batch = job_batch(job, run.batch);
    const Span *span = batch_spans(batch) + run.first + thread;
    const Unit *unit = batch_units(batch) + span->unit;
    UnitBuffers buffers = unit_buffers(batch, unit);
    if (run.first + thread == unit->first_span)
        job_buffers(job, run.batch)[span->unit] = buffers;

    const KeyPlan *plan = index_plan(job->tables.index, unit, &buffers, span);
    SpanNote *note = &room->notes[thread];
    note->plan = plan ? (uint32_t)((const uint8_t *)plan - (const uint8_t *)job->tables.index) : 0;
    if (!plan)
        return;
    for (uint32_t which = 0; which < PLAN_FILTERS; which++) {
        uint32_t tiles = parts_of(job_stretch(job, run.batch, span, note->plan, which).end, TILE_SIZE);
        note->shelves[which] = job->tables.shelves->of[unit_view(unit)][span->buffer][which];
        note->ranks[which] = tiles ? atomic_add(&room->shelved[note->shelves[which]], tiles) : 0;
    }
    if (plan->gate_count > 0 || plan->probes.count > 0)
        room->probed[atomic_add(&room->probed_count, 1)] = (uint8_t)thread;
}

PORTABLE void survey_reserve(const DeviceJob *job, SurveyRoom *room, uint32_t shelf)
{
    if (room->shelved[shelf] > 0)
        room->shelved[shelf] = atomic_add(&job->totals->shelved[shelf], room->shelved[shelf]);
}

PORTABLE void survey_leave_note(const DeviceJob *job, const SurveyRoom *room, SpanRun run, uint32_t thread)
{
    SpanNote note = room->notes[thread];
    for (uint32_t which = 0; which < PLAN_FILTERS && note.plan; which++)
        note.ranks[which] += room->shelved[note.shelves[which]];
    job_notes(job, run.batch)[run.first + thread] = note;
}

PORTABLE void survey_probe(const DeviceJob *job, const SurveyRoom *room, SpanRun run, uint32_t thread)
{
    const BatchHeader *batch = job_batch(job, run.batch);
    for (uint32_t i = thread / PROBE_THREADS; i < room->probed_count; i += SPAN_THREADS / PROBE_THREADS) {
        const Span *span = batch_spans(batch) + run.first + room->probed[i];
        const KeyPlan *plan = INDEX_TABLE(job->tables.index, KeyPlan, room->notes[room->probed[i]].plan);
        SpanScan scan = job_scan(job, run.batch, span);
        scan_some_gates(&scan, plan, batch_units(batch) + span->unit, thread % PROBE_THREADS, PROBE_THREADS);
        scan_some_probes(&scan, plan, thread % PROBE_THREADS, PROBE_THREADS);
    }
}

PORTABLE bool stage_survey(const DeviceJob *job, SurveyRoom *room, uint32_t item)
{
    SpanRun run;
    if (!job_span_run(job, item, &run))
        return false;
    EACH_THREAD(thread, SPAN_THREADS, survey_clear(room, thread));
    EACH_THREAD(thread, SPAN_THREADS, if (thread < run.count) survey_span(job, room, run, thread));
    EACH_THREAD(shelf, SHELF_COUNT, survey_reserve(job, room, shelf));
    EACH_THREAD(thread, SPAN_THREADS, if (thread < run.count) survey_leave_note(job, room, run, thread));
    EACH_THREAD(thread, SPAN_THREADS, survey_probe(job, room, run, thread));
    return true;
}

typedef struct {
    uint32_t tiles[SHELF_COUNT], runs[SHELF_COUNT];
} LayoutRoom;

PORTABLE uint32_t shelf_run_tiles(uint32_t shelf)
{
    return shelf == SHELF_MIXED ? MIXED_RUN_TILES : RUN_TILES;
}

PORTABLE void lay_out_count(const DeviceJob *job, LayoutRoom *room, uint32_t shelf)
{
    room->tiles[shelf] = job->totals->shelved[shelf];
    room->runs[shelf] = parts_of(room->tiles[shelf], shelf_run_tiles(shelf));
}

PORTABLE void lay_out_shelf(const DeviceJob *job, const LayoutRoom *room, uint32_t shelf)
{
    uint32_t start = 0, runs = 0;
    for (uint32_t before = 0; before < shelf; before++) {
        start += room->tiles[before];
        runs += room->runs[before];
    }
    const uint32_t end = start + room->tiles[shelf], filter = job->tables.shelves->filters[shelf];
    job->layout->starts[shelf] = start;
    for (uint32_t first = start; first < end && end <= JOB_MAX_TILES; first += shelf_run_tiles(shelf)) {
        TileRun run = { first, least(end - first, shelf_run_tiles(shelf)), filter };
        job->layout->runs[runs++] = run;
    }
    if (shelf == SHELF_COUNT - 1) {
        job->totals->tiles = end;
        job->layout->run_count = end <= JOB_MAX_TILES ? runs : 0;
    }
}

PORTABLE bool stage_lay_out(const DeviceJob *job, LayoutRoom *room, uint32_t item)
{
    if (item > 0)
        return false;
    EACH_THREAD(shelf, SHELF_COUNT, lay_out_count(job, room, shelf));
    EACH_THREAD(shelf, SHELF_COUNT, lay_out_shelf(job, room, shelf));
    return true;
}

PORTABLE void shelve_span(const DeviceJob *job, uint32_t batch, uint32_t number)
{
    const Span *span = batch_spans(job_batch(job, batch)) + number;
    const SpanNote *note = job_notes(job, batch) + number;
    for (uint32_t which = 0; which < PLAN_FILTERS && note->plan; which++) {
        Stretch stretch = job_stretch(job, batch, span, note->plan, which);
        Tile *next = job->tiles + job->layout->starts[note->shelves[which]] + note->ranks[which];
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

PORTABLE bool stage_shelve(const DeviceJob *job, NoRoom *room, uint32_t item)
{
    (void)room;
    SpanRun run;
    if (!job_span_run(job, item, &run) || job->layout->run_count == 0)
        return false;
    EACH_THREAD(thread, SPAN_THREADS,
                if (thread < run.count) shelve_span(job, run.batch, run.first + thread));
    return true;
}
