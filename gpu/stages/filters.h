/*
 * The two stages that run the filters. The first reads every tile, and lists the few places that it cannot
 * rule out. In the second each thread follows one of those, however they are spread over the spans.
 */
#pragma once

#include "gpu/filter/filter.h"
#include "gpu/stages/lists.h"
#include "gpu/stages/marking.h"
#include "gpu/stages/shelves.h"

enum {
    MARK_THREADS = 512,
    MARK_QUEUE_SIZE = 2048,
    FOLLOW_THREADS = 128,
    FOLLOW_MARKS = 3 * FOLLOW_THREADS, /* in one item, which then has about a lead for each thread */
};

static_assert(QGRAM_BLOCK == (int)LANE_BYTES, "a thread's marks are those of one block");

PORTABLE Tile job_tile(const DeviceJob *job, uint32_t number)
{
    Wide wide = load_wide(job->tiles + number);
    Tile tile;
    memcpy(&tile, &wide, sizeof tile);
    return tile;
}

PORTABLE SpanScan tile_scan(const DeviceJob *job, const Tile *tile)
{
    return job_scan(job, tile->batch, (const Span *)(job->memory + tile->span));
}

/* A place of a tile, from the start of its span. */
PORTABLE int32_t tile_place(const DeviceJob *job, const Tile *tile, const SpanScan *scan, uint32_t place)
{
    return (int32_t)(job->memory + tile->at + place - scan->text);
}

/* A run of one byte may mark every place, and has nothing new after its start. */
PORTABLE bool tile_block_repeats(const DeviceJob *job, const Tile *tile, uint32_t lane)
{
    SpanScan scan = tile_scan(job, tile);
    int32_t offset = tile_place(job, tile, &scan, lane * LANE_BYTES) + QGRAM_LEAD;
    return offset > 0 && qgram_block_repeats(&scan, (uint32_t)offset);
}

/* A bit for each place of a lane's block that belongs to the span. */
PORTABLE uint32_t tile_places(const Tile *tile, uint32_t lane)
{
    uint32_t from = lane * LANE_BYTES;
    if (tile->end <= from)
        return 0;
    return UINT32_MAX >> (LANE_BYTES - least(tile->end - from, LANE_BYTES)) &
           UINT32_MAX << (lane == 0 ? tile->first : 0);
}

/* Marks are queued here, so that a block takes its place in the job's list only once. */
typedef struct {
    alignas(sizeof(Wide)) uint16_t table[SHELF_TABLE_SIZE / sizeof(uint16_t)];
    FilterMark queue[MARK_QUEUE_SIZE];
    uint32_t count; /* also of those that did not fit */
    uint32_t listed_at;
} MarkRoom;

PORTABLE void job_list_mark(const DeviceJob *job, uint32_t at, FilterMark mark)
{
    if (at < JOB_MAX_MARKS)
        job->marks[at] = mark;
}

/* `marks` has a bit for each place from `first`. */
PORTABLE void mark_queue(const DeviceJob *job, MarkRoom *room, FilterMark first, uint32_t marks)
{
    for (uint32_t at = atomic_add(&room->count, count_bits(marks)); marks && at < MARK_QUEUE_SIZE;
         marks &= marks - 1)
        room->queue[at++] = first + lowest_bit(marks);
    for (uint32_t at = marks ? atomic_add(&job->totals->marks, count_bits(marks)) : 0; marks;
         marks &= marks - 1)
        job_list_mark(job, at++, first + lowest_bit(marks));
}

/* `table` is the filter's in shared memory, or NULL for SHELF_MIXED. */
PORTABLE uint32_t mark_lane(const DeviceJob *job, const Tile *tile, uint32_t lane, const uint16_t *table,
                            uint32_t shift)
{
    const uint8_t *block = job->memory + tile->at + lane * LANE_BYTES;
    const Filter *filter = INDEX_TABLE(job->tables.index, Filter, tile->filter);
    uint32_t marks = tile_places(tile, lane);
    if (!marks)
        return 0;
    if (table)
        marks &= mark_block(table, shift, block);
    else if (filter->algorithm == FILTER_QGRAM)
        marks &= mark_block(INDEX_TABLE(job->tables.index, uint16_t, filter->qgram.words),
                            filter->qgram.shift, block);
    else
        return 1; /* the other filters have no first step, and follow the whole block */
    return marks == QGRAM_EVERY_PLACE && tile_block_repeats(job, tile, lane) ? 0 : marks;
}

/* Each tile is fetched a step ahead, so that a step waits only for its text. */
PORTABLE void mark_run(const DeviceJob *job, MarkRoom *room, TileRun run, const uint16_t *table,
                       uint32_t shift, uint32_t thread)
{
    const uint32_t lane = thread % TILE_LANES, end = run.first + run.count, step = MARK_THREADS / TILE_LANES;
    uint32_t number = run.first + thread / TILE_LANES;
    for (Tile tile = job_tile(job, least(number, end - 1)); number < end; number += step) {
        Tile next = job_tile(job, least(number + step, end - 1));
        uint32_t marks = mark_lane(job, &tile, lane, table, shift);
        if (marks)
            mark_queue(job, room, number * TILE_SIZE + lane * LANE_BYTES, marks);
        tile = next;
    }
}

PORTABLE void mark_prepare(const DeviceJob *job, MarkRoom *room, const Filter *filter, uint32_t thread)
{
    if (thread == 0)
        room->count = 0;
    for (uint32_t i = thread; filter && i < qgram_table_size(filter) / sizeof(Wide); i += MARK_THREADS)
        store_wide((Wide *)room->table + i,
                   load_wide(INDEX_TABLE(job->tables.index, Wide, filter->qgram.words) + i));
}

PORTABLE void mark_flush(const DeviceJob *job, const MarkRoom *room, uint32_t count, uint32_t thread)
{
    for (uint32_t i = thread; i < count; i += MARK_THREADS)
        job_list_mark(job, room->listed_at + i, room->queue[i]);
}

PORTABLE bool stage_mark(const DeviceJob *job, MarkRoom *room, uint32_t item)
{
    if (item >= job->layout->run_count)
        return false;
    const TileRun run = job->layout->runs[item];
    const Filter *filter = run.filter ? INDEX_TABLE(job->tables.index, Filter, run.filter) : NULL;
    EACH_THREAD(thread, MARK_THREADS, mark_prepare(job, room, filter, thread));
    if (filter)
        EACH_THREAD(thread, MARK_THREADS, mark_run(job, room, run, room->table, filter->qgram.shift, thread));
    else
        EACH_THREAD(thread, MARK_THREADS, mark_run(job, room, run, NULL, 0, thread));
    const uint32_t count = least(room->count, MARK_QUEUE_SIZE);
    EACH_THREAD(thread, MARK_THREADS,
                if (thread == 0) room->listed_at = atomic_add(&job->totals->marks, count));
    EACH_THREAD(thread, MARK_THREADS, mark_flush(job, room, count, thread));
    return true;
}

/* A mark that passed the q-gram filter's second test, for one bucket of clues. */
typedef struct {
    FilterMark mark;
    uint32_t bucket;
} Lead;

/* Most marks fail that test, so the rest are gathered again before their keys are compared. */
typedef struct {
    Lead leads[FOLLOW_MARKS * FORM_COUNT];
    uint32_t count;
} FollowRoom;

/* With `ac` or `b2g`, a mark stands for the lane's block that begins there. */
PORTABLE void follow_block(const DeviceJob *job, const Tile *tile, const Filter *filter, uint32_t place)
{
    SpanScan scan = tile_scan(job, tile);
    uint32_t from = (uint32_t)tile_place(job, tile, &scan, place),
             to = from + least(tile->end - place, LANE_BYTES);
    if (filter->algorithm == FILTER_AC)
        ac_scan(&scan, filter, from, to);
    else
        b2g_scan(&scan, filter, from, to);
}

PORTABLE void follow_mark(const DeviceJob *job, FollowRoom *room, FilterMark mark)
{
    const Tile tile = job_tile(job, mark / TILE_SIZE);
    const Filter *filter = INDEX_TABLE(job->tables.index, Filter, tile.filter);
    if (filter->algorithm != FILTER_QGRAM) {
        follow_block(job, &tile, filter, mark % TILE_SIZE);
        return;
    }
    const uint32_t *words = INDEX_TABLE(job->tables.index, uint32_t, filter->qgram.bucket_words);
    const uint32_t shift = filter->qgram.bucket_shift;
    const uint64_t bytes = load_u64(job->memory + tile.at + mark % TILE_SIZE);
    uint32_t forms = 0;
    UNROLLED
    for (int form = 0; form < FORM_COUNT; form++)
        forms |= (uint32_t)bucket_may_have(words, shift, qgram_form_hash(bytes, (Form)form)) << form;
    for (; forms; forms &= forms - 1) {
        Lead lead = { mark, qgram_form_hash(bytes, (Form)lowest_bit(forms)) >> shift };
        room->leads[atomic_add(&room->count, 1)] = lead;
    }
}

PORTABLE void follow_marks(const DeviceJob *job, FollowRoom *room, uint32_t first, uint32_t end,
                           uint32_t thread)
{
    for (uint32_t i = first + thread; i < end; i += FOLLOW_THREADS)
        follow_mark(job, room, job->marks[i]);
}

PORTABLE void follow_leads(const DeviceJob *job, const FollowRoom *room, uint32_t thread)
{
    for (uint32_t i = thread; i < room->count; i += FOLLOW_THREADS) {
        const Lead lead = room->leads[i];
        const Tile tile = job_tile(job, lead.mark / TILE_SIZE);
        SpanScan scan = tile_scan(job, &tile);
        scan_follow(&scan, INDEX_TABLE(job->tables.index, Filter, tile.filter), lead.bucket,
                    tile_place(job, &tile, &scan, lead.mark % TILE_SIZE));
    }
}

PORTABLE bool stage_follow(const DeviceJob *job, FollowRoom *room, uint32_t item)
{
    const uint32_t first = item * FOLLOW_MARKS, count = job->totals->marks;
    if (first >= count || count > JOB_MAX_MARKS)
        return false;
    EACH_THREAD(thread, FOLLOW_THREADS, if (thread == 0) room->count = 0);
    EACH_THREAD(thread, FOLLOW_THREADS,
                follow_marks(job, room, first, least(first + FOLLOW_MARKS, count), thread));
    EACH_THREAD(thread, FOLLOW_THREADS, follow_leads(job, room, thread));
    return true;
}
