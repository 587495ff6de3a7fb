/* The CPU's way through a batch: the keys are found, and then each unit's rules with those keys are
 * evaluated. */
#include "gpu/matcher/matcher.h"

#include <time.h>

#include "gpu/filter/build.h"
#include "gpu/interpreter/host_interpreter.h"
#include "gpu/matcher/finder.h"

const MatcherSettings matcher_defaults = { .pcre_match_limit = 3500, .pcre_depth_limit = 1500 };

struct Matcher {
    GBytes *program;
    Index *index;
    InterpreterTables *tables;
    RuleCost *costs;
};

/* A set of small numbers that is emptied in the time that it took to fill. */
typedef struct {
    uint64_t *bits;
    uint32_t *members;
    uint32_t count;
} NumberSet;

struct MatcherScratch {
    Matcher *matcher;
    Interpreter *interpreter;
    KeyFinder *finder;
    NumberSet candidates; /* of the unit at hand */
    MatchBounds bounds;
};

Matcher *matcher_new(GBytes *program, const MatcherSettings *settings)
{
    Matcher *matcher = g_atomic_rc_box_new(Matcher);
    matcher->program = g_bytes_ref(program);
    matcher->index = index_build(matcher_program(matcher), settings->filter);
    matcher->tables = interpreter_tables_new(matcher_program(matcher), settings);
    matcher->costs =
        settings->profiles_rules ? g_new0(RuleCost, program_rule_count(matcher_program(matcher))) : NULL;
    return matcher;
}

Matcher *matcher_ref(Matcher *matcher)
{
    return g_atomic_rc_box_acquire(matcher);
}

static void matcher_clear(void *box)
{
    Matcher *matcher = box;
    interpreter_tables_free(matcher->tables);
    g_free(matcher->costs);
    g_aligned_free(matcher->index);
    g_bytes_unref(matcher->program);
}

void matcher_unref(Matcher *matcher)
{
    g_atomic_rc_box_release_full(matcher, matcher_clear);
}

const Program *matcher_program(const Matcher *matcher)
{
    return g_bytes_get_data(matcher->program, NULL);
}

const Index *matcher_index(const Matcher *matcher)
{
    return matcher->index;
}

const RuleCost *matcher_costs(const Matcher *matcher)
{
    return matcher->costs;
}

static NumberSet number_set_new(uint32_t limit)
{
    return (NumberSet){ g_new0(uint64_t, limit / 64 + 1), g_new(uint32_t, limit + 1), 0 };
}

static void number_set_free(NumberSet *set)
{
    g_free(set->bits);
    g_free(set->members);
}

static void number_set_add(NumberSet *set, uint32_t number)
{
    uint64_t bit = UINT64_C(1) << number % 64;
    set->members[set->count] = number;
    set->count += !(set->bits[number / 64] & bit);
    set->bits[number / 64] |= bit;
}

static void number_set_empty(NumberSet *set)
{
    while (set->count > 0)
        set->bits[set->members[--set->count] / 64] = 0;
}

MatcherScratch *matcher_scratch_new(Matcher *matcher)
{
    static const atomic_bool never;
    MatcherScratch *scratch = g_new(MatcherScratch, 1);
    *scratch = (MatcherScratch){
        .matcher = matcher_ref(matcher),
        .interpreter = interpreter_new(matcher->tables),
        .finder = key_finder_new(matcher->index),
        .candidates = number_set_new(program_rule_count(matcher_program(matcher))),
        .bounds = { &never, UINT32_MAX },
    };
    return scratch;
}

void matcher_scratch_free(MatcherScratch *scratch)
{
    key_finder_free(scratch->finder);
    number_set_free(&scratch->candidates);
    interpreter_free(scratch->interpreter);
    matcher_unref(scratch->matcher);
    g_free(scratch);
}

void matcher_scratch_bound(MatcherScratch *scratch, MatchBounds bounds)
{
    scratch->bounds = bounds;
}

static void find_candidates(MatcherScratch *scratch, const Unit *unit, const UnitHits *found, const Hit *hits)
{
    const Program *program = matcher_program(scratch->matcher);
    for (uint32_t hit = found->first_hit; hit != NO_HIT; hit = hits[hit].next) {
        uint32_t count = 0;
        const uint32_t *rules = index_rules(scratch->matcher->index, hits[hit].key, &count);
        for (const uint32_t *rule = rules; rule < rules + count; rule++)
            if (rule_is_candidate(program, &program_rules(program)[*rule], unit, &found->buffers))
                number_set_add(&scratch->candidates, *rule);
    }
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void decide(MatcherScratch *scratch, uint32_t unit, uint32_t rule, Report *report)
{
    if (G_LIKELY(!scratch->matcher->costs)) {
        interpreter_decide(scratch->interpreter, unit, rule, report);
        return;
    }
    RuleCost *cost = &scratch->matcher->costs[rule];
    uint32_t matches_before = report->count;
    uint64_t start_ns = now_ns();
    interpreter_decide(scratch->interpreter, unit, rule, report);
    __atomic_fetch_add(&cost->time_ns, now_ns() - start_ns, __ATOMIC_RELAXED);
    __atomic_fetch_add(&cost->candidates, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&cost->matches, report->count - matches_before, __ATOMIC_RELAXED);
}

bool matcher_run(MatcherScratch *scratch, const BatchHeader *batch, Report *report)
{
    BatchHits findings;
    bool goes_on = key_finder_run(scratch->finder, batch, scratch->bounds, &findings);
    report_reset(report);
    interpreter_begin(scratch->interpreter, batch);
    for (uint32_t unit = 0; unit < batch->unit_count && goes_on; unit++) {
        if (findings.units[unit].first_hit == NO_HIT)
            continue;
        find_candidates(scratch, &batch_units(batch)[unit], &findings.units[unit], findings.hits);
        for (uint32_t i = 0; i < scratch->candidates.count && goes_on; i++) {
            decide(scratch, unit, scratch->candidates.members[i], report);
            goes_on = match_bounds_hold(scratch->bounds, report->count);
        }
        number_set_empty(&scratch->candidates);
    }
    report_sort(report);
    return goes_on;
}

bool matcher_finish(MatcherScratch *scratch, const BatchHeader *batch, const Report *undecided,
                    Report *report)
{
    interpreter_begin(scratch->interpreter, batch);
    for (uint32_t i = 0; i < undecided->count && match_bounds_hold(scratch->bounds, report->count); i++)
        interpreter_decide(scratch->interpreter, undecided->matches[i].unit, undecided->matches[i].rule,
                           report);
    report_sort(report);
    return match_bounds_hold(scratch->bounds, report->count);
}
