/*
 * The two stages that run the filters. The first reads every tile and marks places, with no branch that
 * depends on the text. The second gathers the marks, which are few, so that each thread has one to follow.
 */
#pragma once

#include "gpu/cuda/marking.h"
#include "gpu/cuda/shelves.h"
#include "gpu/cuda/stages/lists.h"
#include "gpu/filter/filter.h"

enum {
    MARK_THREADS = 512,
    MARK_TILES = 1024,      /* in one item: enough to pay for copying the table */
    MARK_MIXED_TILES = 256, /* from SHELF_MIXED, where a look-up takes longer and nothing is copied */
    FOLLOW_THREADS = 128,
    FOLLOW_QUEUE_SIZE = 8 * FOLLOW_THREADS,
};

static_assert(QGRAM_BLOCK == (int)LANE_BYTES, "a thread's marks are those of one block");

/* The tiles of one item, all from one shelf. */
typedef struct {
    uint32_t shelf, first, count;
} TileRun;

typedef struct {
    alignas(sizeof(Wide)) uint16_t table[SHELF_TABLE_SIZE / sizeof(uint16_t)];
    TileRun run;
} MarkRoom;

/* Empty if the item is beyond the job's. */
PORTABLE TileRun job_tile_run(const Job *job, uint32_t item)
{
    TileRun run = { 0, 0, 0 };
    uint32_t start = 0;
    for (uint32_t shelf = 0; shelf < SHELF_COUNT; shelf++) {
        uint32_t tiles = job->totals->shelved[shelf],
                 size = shelf == SHELF_MIXED ? MARK_MIXED_TILES : MARK_TILES;
        uint32_t items = parts_of(tiles, size);
        if (item < items) {
            run.shelf = shelf;
            run.first = start + item * size;
            run.count = least(tiles - item * size, size);
        }
        item -= items; /* past its own shelf it wraps around, and is in no other */
        start += tiles;
    }
    return run;
}

PORTABLE void mark_copy_table(const Job *job, MarkRoom *room, const Filter *filter, uint32_t thread)
{
    const Wide *table = INDEX_TABLE(job->tables.index, Wide, filter->qgram.words);
    for (uint32_t i = thread; i < qgram_table_size(filter) / sizeof(Wide); i += MARK_THREADS)
        store_wide((Wide *)room->table + i, load_wide(table + i));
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

PORTABLE void mark_shelved(const Job *job, const MarkRoom *room, uint32_t shift, uint32_t thread)
{
    const uint32_t lane = thread % TILE_LANES, end = room->run.first + room->run.count;
    for (uint32_t i = room->run.first + thread / TILE_LANES; i < end; i += MARK_THREADS / TILE_LANES) {
        Tile tile = job->tiles[i];
        uint32_t marks = tile_places(&tile, lane);
        if (marks)
            marks &= mark_block(room->table, shift, job->memory + tile.at + lane * LANE_BYTES);
        job->marks[i].of[lane] = marks;
    }
}

/* The other filters have no first step, so each of their blocks gets one mark. */
PORTABLE void mark_mixed(const Job *job, TileRun run, uint32_t thread)
{
    const uint32_t lane = thread % TILE_LANES, end = run.first + run.count;
    for (uint32_t i = run.first + thread / TILE_LANES; i < end; i += MARK_THREADS / TILE_LANES) {
        Tile tile = job->tiles[i];
        const Filter *filter = INDEX_TABLE(job->tables.index, Filter, tile.filter);
        uint32_t marks = tile_places(&tile, lane);
        if (marks && filter->algorithm == FILTER_QGRAM)
            marks &= mark_block(INDEX_TABLE(job->tables.index, uint16_t, filter->qgram.words),
                                filter->qgram.shift, job->memory + tile.at + lane * LANE_BYTES);
        else
            marks &= 1;
        job->marks[i].of[lane] = marks;
    }
}

PORTABLE bool stage_mark(const Job *job, MarkRoom *room, uint32_t item)
{
    EACH_THREAD(thread, MARK_THREADS, if (thread == 0) room->run = job_tile_run(job, item));
    if (room->run.count == 0 || job_tile_count(job) == 0)
        return false;
    if (room->run.shelf == SHELF_MIXED) {
        EACH_THREAD(thread, MARK_THREADS, mark_mixed(job, room->run, thread));
        return true;
    }
    const Filter *filter = INDEX_TABLE(job->tables.index, Filter, job->tables.shelves[room->run.shelf]);
    EACH_THREAD(thread, MARK_THREADS, mark_copy_table(job, room, filter, thread));
    EACH_THREAD(thread, MARK_THREADS, mark_shelved(job, room, filter->qgram.shift, thread));
    return true;
}

/* A place is counted from the item's first tile. */
typedef struct {
    uint32_t count; /* of places, also those that did not fit */
    uint16_t places[FOLLOW_QUEUE_SIZE];
    Marks left[FOLLOW_THREADS]; /* what did not fit stays with its tile */
} FollowRoom;

PORTABLE SpanScan tile_scan(const Job *job, const Tile *tile)
{
    return job_scan(job, tile->batch, (const Span *)(job->memory + tile->span));
}

/* A place of a tile, from the start of its span. */
PORTABLE int32_t tile_place(const Job *job, const Tile *tile, const SpanScan *scan, uint32_t place)
{
    return (int32_t)(job->memory + tile->at + place - scan->text);
}

/* A run of one byte may mark every place, and has nothing new after its start. */
PORTABLE bool tile_block_repeats(const Job *job, const Tile *tile, uint32_t lane)
{
    SpanScan scan = tile_scan(job, tile);
    int32_t offset = tile_place(job, tile, &scan, lane * LANE_BYTES) + QGRAM_LEAD;
    return offset > 0 && qgram_block_repeats(&scan, (uint32_t)offset);
}

PORTABLE void follow_gather(const Job *job, FollowRoom *room, uint32_t first, uint32_t thread)
{
    Marks all = job->marks[first + thread];
    UNROLLED
    for (uint32_t lane = 0; lane < TILE_LANES; lane++) {
        uint32_t marks = all.of[lane];
        if (marks == QGRAM_EVERY_PLACE && tile_block_repeats(job, &job->tiles[first + thread], lane))
            marks = 0;
        for (uint32_t at; marks && (at = atomic_add(&room->count, 1)) < FOLLOW_QUEUE_SIZE; marks &= marks - 1)
            room->places[at] = (uint16_t)(thread * TILE_SIZE + lane * LANE_BYTES + lowest_bit(marks));
        room->left[thread].of[lane] = marks;
    }
}

PORTABLE void follow_place(const Job *job, Tile tile, uint32_t place)
{
    const Filter *filter = INDEX_TABLE(job->tables.index, Filter, tile.filter);
    SpanScan scan = tile_scan(job, &tile);
    int32_t from = tile_place(job, &tile, &scan, place);
    if (filter->algorithm == FILTER_QGRAM)
        qgram_follow(&scan, filter, from);
    else if (filter->algorithm == FILTER_AC)
        ac_scan(&scan, filter, from, from + least(tile.end - place, LANE_BYTES));
    else
        b2g_scan(&scan, filter, from, from + least(tile.end - place, LANE_BYTES));
}

/* The next place that a thread follows: from the queue at `*next`, and then from its own tile. */
PORTABLE bool follow_take(FollowRoom *room, uint32_t thread, bool has_tile, uint32_t *next, uint32_t *place)
{
    if (*next < least(room->count, FOLLOW_QUEUE_SIZE)) {
        *place = room->places[*next];
        *next += FOLLOW_THREADS;
        return true;
    }
    for (uint32_t lane = 0; lane < TILE_LANES && has_tile && room->count > FOLLOW_QUEUE_SIZE; lane++) {
        uint32_t *marks = &room->left[thread].of[lane];
        if (*marks) {
            *place = thread * TILE_SIZE + lane * LANE_BYTES + lowest_bit(*marks);
            *marks &= *marks - 1;
            return true;
        }
    }
    return false;
}

PORTABLE void follow_places(const Job *job, FollowRoom *room, TileRun run, uint32_t thread)
{
    for (uint32_t next = thread, place; follow_take(room, thread, thread < run.count, &next, &place);)
        follow_place(job, job->tiles[run.first + place / TILE_SIZE], place % TILE_SIZE);
}

PORTABLE bool stage_follow(const Job *job, FollowRoom *room, uint32_t item)
{
    TileRun run = { SHELF_MIXED, item * FOLLOW_THREADS, 0 };
    if (run.first >= job_tile_count(job))
        return false;
    run.count = least(job_tile_count(job) - run.first, FOLLOW_THREADS);
    EACH_THREAD(thread, FOLLOW_THREADS, if (thread == 0) room->count = 0);
    EACH_THREAD(thread, FOLLOW_THREADS, if (thread < run.count) follow_gather(job, room, run.first, thread));
    EACH_THREAD(thread, FOLLOW_THREADS, follow_places(job, room, run, thread));
    return true;
}
