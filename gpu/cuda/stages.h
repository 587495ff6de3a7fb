/* The bodies of the kernels. They are plain C, so that a CPU can run and check them too. */
#pragma once

#include "gpu/cuda/job.h"
#include "gpu/filter/filter.h"
#include "gpu/interpreter.h"

enum {
    MAX_SET_STEPS = 256, /* a longer search means that the set is all but full */
    STEP_BUDGET = 100,   /* a batch waits for its slowest candidate, and a CPU takes a step far sooner */
};

static_assert(TILE_SIZE == WARP_LANES * QGRAM_BLOCK, "each lane filters one block of a tile");

/* Returns the value before. */
PORTABLE uint32_t atomic_add(uint32_t *counter, uint32_t amount)
{
#ifdef __CUDA_ARCH__
    return atomicAdd(counter, amount);
#else
    return __sync_fetch_and_add(counter, amount);
#endif
}

/* Fills a slot if it is zero, and returns what it held. */
PORTABLE uint64_t atomic_claim(uint64_t *slot, uint64_t value)
{
#ifdef __CUDA_ARCH__
    return atomicCAS((unsigned long long *)slot, 0, value);
#else
    return __sync_val_compare_and_swap(slot, 0, value);
#endif
}

typedef enum { LIST_HITS = 1, LIST_CANDIDATES = 2 } PairList;

/* True for the first thread to bring a pair. */
PORTABLE bool job_is_first(const Job *job, PairList list, Pair pair)
{
    uint64_t entry = (uint64_t)list << 62 | (uint64_t)pair.unit << 32 | pair.number;
    uint64_t hash = entry * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t slot = (uint32_t)((hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 32);
    for (uint32_t step = 0; step < MAX_SET_STEPS; step++) {
        uint64_t held =
            atomic_claim(&job->listed[(slot + step) & (job->capacity * SLOTS_PER_PAIR - 1)], entry);
        if (held == 0 || held == entry)
            return held == 0;
    }
    atomic_claim(&job->totals->overflowed, 1);
    return false;
}

PORTABLE void job_list_once(const Job *job, PairList list, Pair pair)
{
    if (!job_is_first(job, list, pair))
        return;
    uint32_t at = atomic_add(list == LIST_HITS ? &job->totals->hits : &job->totals->candidates, 1);
    if (at < job->capacity)
        (list == LIST_HITS ? job->hits : job->candidates)[at] = pair;
    else
        atomic_claim(&job->totals->overflowed, 1);
}

PORTABLE void job_note_key(void *job, uint32_t unit, uint32_t key)
{
    Pair hit = { unit, key };
    job_list_once((const Job *)job, LIST_HITS, hit);
}

PORTABLE SpanScan job_scan(Job *job, const Span *span)
{
    SpanScan scan = { job->index, batch_span_bytes(job->batch, span), span->length, span->unit, job_note_key,
                      job };
    return scan;
}

PORTABLE void job_add_tiles(const Job *job, uint32_t span, const Filter *filter, uint32_t extent)
{
    if (extent == 0)
        return;
    Tile *tile = job->tiles + atomic_add(&job->totals->tiles, (extent + TILE_SIZE - 1) / TILE_SIZE);
    for (uint32_t from = 0; from < extent; from += TILE_SIZE, tile++) {
        tile->span = span;
        tile->filter = (uint32_t)((const uint8_t *)filter - (const uint8_t *)job->index);
        tile->from = from;
    }
}

PORTABLE void stage_plan(Job *job, const Unit *unit, uint32_t lane)
{
    UnitBuffers buffers = unit_buffers(job->batch, unit);
    for (uint32_t i = lane; i < unit->span_count; i += WARP_LANES) {
        const Span *span = batch_spans(job->batch) + unit->first_span + i;
        const KeyPlan *plan = index_plan(job->index, unit, &buffers, span);
        if (!plan)
            continue;
        SpanScan scan = job_scan(job, span);
        scan_gates(&scan, plan, unit);
        scan_probes(&scan, plan);
        for (const Filter *filter = plan->filters; filter < plan->filters + PLAN_FILTERS; filter++)
            job_add_tiles(job, unit->first_span + i, filter, scan_extent(&scan, filter));
    }
}

PORTABLE void stage_filter(Job *job, Tile tile, uint32_t lane)
{
    const Filter *filter = INDEX_TABLE(job->index, Filter, tile.filter);
    SpanScan scan = job_scan(job, batch_spans(job->batch) + tile.span);
    uint32_t from = tile.from + lane * QGRAM_BLOCK, extent = scan_extent(&scan, filter);
    if (from < extent)
        filter_scan(&scan, filter, from, extent - from < QGRAM_BLOCK ? extent : from + QGRAM_BLOCK);
}

PORTABLE void stage_expand(const Job *job, Pair hit, uint32_t lane)
{
    const Unit *unit = batch_units(job->batch) + hit.unit;
    UnitBuffers buffers = unit_buffers(job->batch, unit);
    uint32_t count = 0;
    const uint32_t *rules = index_rules(job->index, hit.number, &count);
    for (uint32_t i = lane; i < count; i += WARP_LANES) {
        Pair candidate = { hit.unit, rules[i] };
        const Rule *rule = program_rules(job->program) + rules[i];
        if (rule_is_candidate(job->program, rule, unit, &buffers) &&
            rule_is_due(job->program, &buffers, rule))
            job_list_once(job, LIST_CANDIDATES, candidate);
    }
}

/* All lanes take the same steps, so that they can share each search for a content. */
PORTABLE void stage_evaluate(const Job *job, Pair candidate, uint32_t lane)
{
    Verdict verdict =
        interpret_rule_briefly(job->program, job->batch, batch_units(job->batch) + candidate.unit,
                               program_rules(job->program) + candidate.number, STEP_BUDGET);
    if (lane != 0 || verdict == VERDICT_NO_MATCH)
        return;
    Match result = { candidate.unit | (verdict == VERDICT_NEEDS_HOST ? RESULT_NEEDS_HOST : 0),
                     candidate.number };
    job->results[atomic_add(&job->totals->results, 1)] = result;
}

/* Known once the stages before it have ended, and the same throughout its own. */
PORTABLE uint32_t stage_item_count(const Job *job, Stage stage)
{
    if (stage == STAGE_PLAN)
        return job->batch->unit_count;
    if (stage == STAGE_FILTER)
        return job->totals->tiles;
    uint32_t count = stage == STAGE_EXPAND ? job->totals->hits : job->totals->candidates;
    return count <= job->capacity ? count : 0;
}

/* One lane's part of one item. */
PORTABLE void stage_run(Job *job, Stage stage, uint32_t item, uint32_t lane)
{
    if (stage == STAGE_PLAN)
        stage_plan(job, batch_units(job->batch) + item, lane);
    else if (stage == STAGE_FILTER)
        stage_filter(job, job->tiles[item], lane);
    else if (stage == STAGE_EXPAND)
        stage_expand(job, job->hits[item], lane);
    else
        stage_evaluate(job, job->candidates[item], lane);
}
