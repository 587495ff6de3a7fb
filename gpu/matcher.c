/*
 * The CPU's way through a batch. First the spans are searched for keys, one plan after another, so that each
 * plan's tables stay in the fastest cache. Then each unit's rules with those keys are evaluated.
 */
#include "gpu/matcher.h"

#include <time.h>

#include "gpu/filter/build.h"
#include "gpu/filter/sieve.h"
#include "gpu/filter/tables.h"
#include "gpu/filter/vector.h"
#include "gpu/host_interpreter.h"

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

#define NO_SPAN UINT32_MAX

typedef struct {
    uint32_t next; /* the next span of the same buffer and view, or NO_SPAN */
    Run keys;      /* in MatcherScratch.found */
} SpanNote;

struct MatcherScratch {
    Matcher *matcher;
    Interpreter *interpreter;
    QgramKernel *kernel;
    SpanNote *notes;      /* for each span of the batch */
    UnitBuffers *buffers; /* for each unit */
    uint32_t *found;      /* the keys of every span */
    uint32_t found_count, found_capacity;
    NumberSet keys, candidates; /* of the span or unit at hand */
    MatchBounds bounds;
};

Matcher *matcher_new(GBytes *program, const MatcherSettings *settings, GError **error G_GNUC_UNUSED)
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
        .kernel = qgram_best_kernel(),
        .notes = g_new(SpanNote, BATCH_MAX_SPANS),
        .buffers = g_new(UnitBuffers, BATCH_MAX_UNITS),
        .keys = number_set_new(matcher->index->key_count),
        .candidates = number_set_new(program_rule_count(matcher_program(matcher))),
        .bounds = { &never, UINT32_MAX },
    };
    return scratch;
}

void matcher_scratch_free(MatcherScratch *scratch)
{
    g_free(scratch->notes);
    g_free(scratch->buffers);
    g_free(scratch->found);
    number_set_free(&scratch->keys);
    number_set_free(&scratch->candidates);
    interpreter_free(scratch->interpreter);
    matcher_unref(scratch->matcher);
    g_free(scratch);
}

void matcher_scratch_bound(MatcherScratch *scratch, MatchBounds bounds)
{
    scratch->bounds = bounds;
}

static bool is_within_bounds(const MatcherScratch *scratch, uint32_t found)
{
    return found <= scratch->bounds.most_found && !*scratch->bounds.is_unwanted;
}

static void note_key(void *keys, uint32_t unit G_GNUC_UNUSED, uint32_t key)
{
    number_set_add(keys, key);
}

/* Moves the keys of the span at hand to `found`. */
static Run keep_keys(MatcherScratch *scratch)
{
    Run run = { scratch->found_count, scratch->keys.count };
    scratch->found_count += run.count;
    if (scratch->found_count > scratch->found_capacity) {
        scratch->found_capacity = 2 * scratch->found_count;
        scratch->found = g_renew(uint32_t, scratch->found, scratch->found_capacity);
    }
    for (uint32_t i = 0; i < run.count; i++)
        scratch->found[run.first + i] = scratch->keys.members[i];
    number_set_empty(&scratch->keys);
    return run;
}

static bool has_waking_key(const MatcherScratch *scratch)
{
    const Index *index = scratch->matcher->index;
    for (uint32_t i = 0; i < scratch->keys.count; i++)
        if (INDEX_TABLE(index, Key, index->keys)[scratch->keys.members[i]].flags & KEY_WAKES)
            return true;
    return false;
}

static void run_filters(const MatcherScratch *scratch, const SpanScan *scan, const KeyPlan *plan)
{
    if (plan->filters[FILTER_HEAD].reach > 0)
        filter_scan_span(scan, &plan->filters[FILTER_HEAD], scratch->kernel);
    if (plan_has_sieve(plan) && !has_waking_key(scratch))
        sieve_scan(scan, &plan->sieve);
    else if (plan->filters[FILTER_WHOLE].reach > 0)
        filter_scan_span(scan, &plan->filters[FILTER_WHOLE], scratch->kernel);
}

static void search_spans(MatcherScratch *scratch, const BatchHeader *batch, const KeyPlan *plan,
                         uint32_t first)
{
    for (uint32_t number = first; number != NO_SPAN && is_within_bounds(scratch, scratch->found_count);
         number = scratch->notes[number].next) {
        const Span *span = &batch_spans(batch)[number];
        SpanScan scan = {
            scratch->matcher->index, batch_span_bytes(batch, span), span->length, span->unit, note_key,
            &scratch->keys
        };
        scan_gates(&scan, plan, &batch_units(batch)[span->unit]);
        scan_probes(&scan, plan);
        if (span->length >= FILTERED_KEY_MIN_LENGTH)
            run_filters(scratch, &scan, plan);
        scratch->notes[number].keys = keep_keys(scratch);
    }
}

static void find_keys(MatcherScratch *scratch, const BatchHeader *batch)
{
    const Index *index = scratch->matcher->index;
    uint32_t firsts[BUFFER_COUNT][VIEW_COUNT];
    memset(firsts, 0xff, sizeof firsts);
    for (uint32_t i = batch->unit_count; i-- > 0;) {
        const Unit *unit = &batch_units(batch)[i];
        scratch->buffers[i] = unit_buffers(batch, unit);
        for (uint32_t number = unit->first_span; number < unit->first_span + unit->span_count; number++) {
            const Span *span = &batch_spans(batch)[number];
            uint32_t *first = &firsts[span->buffer][unit_view(unit)];
            scratch->notes[number] = (SpanNote){ .next = *first };
            if (index_plan(index, unit, &scratch->buffers[i], span))
                *first = number;
        }
    }
    scratch->found_count = 0;
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        for (uint32_t view = 0; view < VIEW_COUNT; view++)
            if (firsts[buffer][view] != NO_SPAN)
                search_spans(scratch, batch, INDEX_TABLE(index, KeyPlan, index->plans[view][buffer]),
                             firsts[buffer][view]);
}

static void find_candidates(MatcherScratch *scratch, const Program *program, const Unit *unit,
                            const UnitBuffers *buffers)
{
    for (uint32_t span = unit->first_span; span < unit->first_span + unit->span_count; span++) {
        Run keys = scratch->notes[span].keys;
        for (uint32_t i = keys.first; i < keys.first + keys.count; i++) {
            uint32_t count = 0;
            const uint32_t *rules = index_rules(scratch->matcher->index, scratch->found[i], &count);
            for (const uint32_t *rule = rules; rule < rules + count; rule++)
                if (rule_is_candidate(program, &program_rules(program)[*rule], unit, buffers))
                    number_set_add(&scratch->candidates, *rule);
        }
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
    const Program *program = matcher_program(scratch->matcher);
    find_keys(scratch, batch);
    report_reset(report);
    interpreter_begin(scratch->interpreter, batch);
    bool goes_on = is_within_bounds(scratch, scratch->found_count);
    for (uint32_t unit = 0; unit < batch->unit_count && goes_on; unit++) {
        find_candidates(scratch, program, &batch_units(batch)[unit], &scratch->buffers[unit]);
        for (uint32_t i = 0; i < scratch->candidates.count && goes_on; i++) {
            decide(scratch, unit, scratch->candidates.members[i], report);
            goes_on = is_within_bounds(scratch, report->count);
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
    for (uint32_t i = 0; i < undecided->count && is_within_bounds(scratch, report->count); i++)
        interpreter_decide(scratch->interpreter, undecided->matches[i].unit, undecided->matches[i].rule,
                           report);
    report_sort(report);
    return is_within_bounds(scratch, report->count);
}
