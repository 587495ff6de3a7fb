/* The two stages that turn hits into candidates, and candidates into results. */
#pragma once

#include "gpu/interpreter/interpreter.h"
#include "gpu/stages/lists.h"

enum {
    EXPAND_THREADS = 128,
    HIT_THREADS = 8,   /* most keys have a few rules, and some have dozens */
    STEP_BUDGET = 100, /* a job waits for its slowest candidate, and a CPU takes a step far sooner */
};

PORTABLE void expand_hit(const DeviceJob *job, UnitPair hit, uint32_t thread)
{
    const Program *program = job->tables.program;
    const Unit *unit = batch_units(job_batch(job, hit.batch)) + hit.unit;
    const UnitBuffers *buffers = job_buffers(job, hit.batch) + hit.unit;
    uint32_t count = 0;
    const uint32_t *rules = index_rules(job->tables.index, hit.number, &count);
    for (uint32_t i = thread; i < count; i += HIT_THREADS) {
        UnitPair candidate = { rules[i], hit.unit, hit.batch };
        const Rule *rule = program_rules(program) + rules[i];
        if (rule_is_candidate(program, rule, unit, buffers) && rule_is_due(program, buffers, rule))
            job_list_once(job, LIST_CANDIDATES, candidate);
    }
}

PORTABLE bool stage_expand(const DeviceJob *job, NoRoom *room, uint32_t item)
{
    (void)room;
    const uint32_t first = item * (EXPAND_THREADS / HIT_THREADS), count = job_list_length(job, LIST_HITS);
    EACH_THREAD(thread, EXPAND_THREADS,
                if (first + thread / HIT_THREADS < count)
                    expand_hit(job, job->hits[first + thread / HIT_THREADS], thread % HIT_THREADS));
    return first < count;
}

/* The block is one warp. All its lanes take the same steps, so that they can share each search for a content.
 */
PORTABLE bool stage_evaluate(const DeviceJob *job, NoRoom *room, uint32_t item)
{
    (void)room;
    if (item >= job_list_length(job, LIST_CANDIDATES))
        return false;
    UnitPair pair = job->candidates[item];
    const BatchHeader *batch = job_batch(job, pair.batch);
    Verdict verdict = interpret_rule_briefly(job->tables.program, batch, batch_units(batch) + pair.unit,
                                             program_rules(job->tables.program) + pair.number, STEP_BUDGET);
    pair.needs_host = verdict == VERDICT_NEEDS_HOST;
    if (verdict != VERDICT_NO_MATCH)
        EACH_THREAD(lane, WARP_LANES,
                    if (lane == 0) job->results[atomic_add(&job->totals->results, 1)] = pair);
    return true;
}
