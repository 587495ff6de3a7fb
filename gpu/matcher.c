/* The CPU's way through a batch: for each unit find the keys, then evaluate the rules that have them. */
#include "gpu/matcher.h"

#include "gpu/filter/build.h"
#include "gpu/filter/vector.h"
#include "gpu/host_interpreter.h"

const MatcherSettings matcher_defaults = { .pcre_match_limit = 3500, .pcre_depth_limit = 1500 };

struct Matcher {
    GBytes *program;
    Index *index;
    InterpreterTables *tables;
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
    QgramKernel *kernel;
    NumberSet keys, candidates; /* of the unit at hand */
};

Matcher *matcher_new(GBytes *program, const MatcherSettings *settings, GError **error G_GNUC_UNUSED)
{
    Matcher *matcher = g_atomic_rc_box_new(Matcher);
    matcher->program = g_bytes_ref(program);
    matcher->index = index_build(matcher_program(matcher), settings->filter);
    matcher->tables = interpreter_tables_new(matcher_program(matcher), settings);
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
    g_free(matcher->index);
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
    MatcherScratch *scratch = g_new(MatcherScratch, 1);
    *scratch = (MatcherScratch){
        .matcher = matcher_ref(matcher),
        .interpreter = interpreter_new(matcher->tables),
        .kernel = qgram_best_kernel(),
        .keys = number_set_new(matcher->index->key_count),
        .candidates = number_set_new(program_rule_count(matcher_program(matcher))),
    };
    return scratch;
}

void matcher_scratch_free(MatcherScratch *scratch)
{
    number_set_free(&scratch->keys);
    number_set_free(&scratch->candidates);
    interpreter_free(scratch->interpreter);
    matcher_unref(scratch->matcher);
    g_free(scratch);
}

static void note_key(void *keys, uint32_t unit G_GNUC_UNUSED, uint32_t key)
{
    number_set_add(keys, key);
}

static void find_keys(MatcherScratch *scratch, const BatchHeader *batch, const Unit *unit,
                      const UnitBuffers *buffers)
{
    const Index *index = scratch->matcher->index;
    const Span *spans = batch_spans(batch) + unit->first_span;
    for (const Span *span = spans; span < spans + unit->span_count; span++) {
        const KeyPlan *plan = index_plan(index, unit, buffers, span);
        if (!plan)
            continue;
        SpanScan scan = { index,         batch_span_bytes(batch, span), span->length, span->unit, note_key,
                          &scratch->keys };
        scan_gates(&scan, plan, unit);
        scan_probes(&scan, plan);
        for (const Filter *filter = plan->filters; filter < plan->filters + PLAN_FILTERS; filter++)
            if (filter->reach > 0)
                filter_scan_span(&scan, filter, scratch->kernel);
    }
}

static void find_candidates(MatcherScratch *scratch, const Program *program, const Unit *unit,
                            const UnitBuffers *buffers)
{
    for (uint32_t i = 0; i < scratch->keys.count; i++) {
        uint32_t count = 0;
        const uint32_t *rules = index_rules(scratch->matcher->index, scratch->keys.members[i], &count);
        for (const uint32_t *rule = rules; rule < rules + count; rule++)
            if (rule_is_candidate(program, &program_rules(program)[*rule], unit, buffers))
                number_set_add(&scratch->candidates, *rule);
    }
}

void matcher_run(MatcherScratch *scratch, const BatchHeader *batch, Report *report)
{
    const Program *program = matcher_program(scratch->matcher);
    report_reset(report);
    interpreter_begin(scratch->interpreter, batch);
    for (uint32_t number = 0; number < batch->unit_count; number++) {
        const Unit *unit = &batch_units(batch)[number];
        UnitBuffers buffers = unit_buffers(batch, unit);
        find_keys(scratch, batch, unit, &buffers);
        find_candidates(scratch, program, unit, &buffers);
        for (uint32_t i = 0; i < scratch->candidates.count; i++)
            interpreter_decide(scratch->interpreter, number, scratch->candidates.members[i], report);
        number_set_empty(&scratch->keys);
        number_set_empty(&scratch->candidates);
    }
    report_sort(report);
}

void matcher_finish(MatcherScratch *scratch, const BatchHeader *batch, const Report *undecided,
                    Report *report)
{
    interpreter_begin(scratch->interpreter, batch);
    for (uint32_t i = 0; i < undecided->count; i++)
        interpreter_decide(scratch->interpreter, undecided->matches[i].unit, undecided->matches[i].rule,
                           report);
    report_sort(report);
}
