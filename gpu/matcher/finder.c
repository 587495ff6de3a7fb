/* Spans are sorted by plan and searched one plan after another, so that its tables stay in the fastest cache.
 */
#include "gpu/matcher/finder.h"

#include "gpu/filter/sweep.h"

enum { MAX_GROUPS = 1 + BUFFER_COUNT * VIEW_COUNT, NO_PLAN = 0, FIRST_HIT_CAPACITY = 1 << 11 };

struct KeyFinder {
    const Index *index;
    QgramKernel *kernel;

    /* The spans of one plan are a group. */
    uint32_t group_count;
    uint32_t plans[MAX_GROUPS];
    uint16_t groups[VIEW_COUNT][BUFFER_COUNT];

    MatchBounds bounds;
    UnitHits *units;
    uint16_t *span_groups; /* for each span of the batch */
    Span *sorted;
    const Span *swept; /* those at hand */

    Hit *hits;
    uint32_t hit_count;
    uint32_t hit_capacity; /* in this batch, so that a small one has a small table to clear */
    uint32_t hit_room;     /* the greatest capacity so far */
    uint32_t *slots;       /* a hash table of the hits, with twice their capacity: a number plus one, or 0 */
};

static uint16_t group_of_plan(KeyFinder *finder, uint32_t plan)
{
    uint16_t group = 0;
    while (group < finder->group_count && finder->plans[group] != plan)
        group++;
    finder->plans[group] = plan;
    finder->group_count += group == finder->group_count;
    return group;
}

KeyFinder *key_finder_new(const Index *index)
{
    KeyFinder *finder = g_new(KeyFinder, 1);
    *finder = (KeyFinder){
        .index = index,
        .kernel = qgram_best_kernel(),
        .group_count = NO_PLAN + 1,
        .units = g_new(UnitHits, BATCH_MAX_UNITS),
        .span_groups = g_new(uint16_t, BATCH_MAX_SPANS),
        .sorted = g_new(Span, BATCH_MAX_SPANS),
    };
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        for (uint32_t view = 0; view < VIEW_COUNT; view++)
            finder->groups[view][buffer] = group_of_plan(finder, index->plans[view][buffer]);
    return finder;
}

void key_finder_free(KeyFinder *finder)
{
    g_free(finder->units);
    g_free(finder->span_groups);
    g_free(finder->sorted);
    g_free(finder->hits);
    g_free(finder->slots);
    g_free(finder);
}

/* The slot that has the hit, or the empty one where it belongs. */
static uint32_t *slot_for(const KeyFinder *finder, uint32_t unit, uint32_t key)
{
    uint64_t hash = ((uint64_t)unit << 24 ^ key) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t at = hash >> 32;; at++) {
        uint32_t *slot = &finder->slots[at & (2 * (size_t)finder->hit_capacity - 1)];
        if (*slot == 0 || (finder->hits[*slot - 1].key == key && finder->hits[*slot - 1].unit == unit))
            return slot;
    }
}

static void set_hit_capacity(KeyFinder *finder, uint32_t capacity)
{
    if (capacity > finder->hit_room) {
        finder->hit_room = capacity;
        finder->hits = g_renew(Hit, finder->hits, capacity);
        finder->slots = g_renew(uint32_t, finder->slots, 2 * (size_t)capacity);
    }
    finder->hit_capacity = capacity;
    memset(finder->slots, 0, 2 * sizeof *finder->slots * capacity);
    for (uint32_t i = 0; i < finder->hit_count; i++)
        *slot_for(finder, finder->hits[i].unit, finder->hits[i].key) = i + 1;
}

static void note_hit(void *context, uint32_t span_number, uint32_t key)
{
    KeyFinder *finder = context;
    uint32_t unit = finder->swept[span_number].unit, *slot = slot_for(finder, unit, key);
    if (*slot != 0 || finder->hit_count > finder->bounds.most_found)
        return;
    finder->hits[finder->hit_count] = (Hit){ key, unit, finder->units[unit].first_hit };
    finder->units[unit].first_hit = finder->hit_count;
    *slot = ++finder->hit_count;
    if (finder->hit_count == finder->hit_capacity)
        set_hit_capacity(finder, 2 * finder->hit_capacity);
}

/* Notes each unit's buffers and each span's group, and counts the spans of each group. */
static void group_spans(KeyFinder *finder, const BatchHeader *batch, uint32_t counts[MAX_GROUPS])
{
    for (uint32_t i = 0; i < batch->unit_count; i++) {
        const Unit *unit = &batch_units(batch)[i];
        const UnitBuffers buffers = unit_buffers(batch, unit);
        const uint16_t *groups = finder->groups[unit_view(unit)];
        finder->units[i] = (UnitHits){ buffers, NO_HIT };
        for (uint32_t number = unit->first_span, end = number + unit->span_count; number < end; number++) {
            const Span *span = &batch_spans(batch)[number];
            bool matters = (span->flags & SPAN_FRESH) || index_plan(finder->index, unit, &buffers, span);
            uint16_t group = matters ? groups[span->buffer] : NO_PLAN;
            finder->span_groups[number] = group;
            counts[group]++;
        }
    }
}

/* Group n becomes sorted[starts[n]] up to sorted[starts[n + 1]], in the order of the batch. */
static void sort_spans(KeyFinder *finder, const BatchHeader *batch, uint32_t starts[MAX_GROUPS + 1])
{
    group_spans(finder, batch, starts);
    for (uint32_t group = 0; group < finder->group_count; group++)
        starts[group + 1] += starts[group];
    for (uint32_t number = batch->span_count; number-- > 0;)
        finder->sorted[--starts[finder->span_groups[number]]] = batch_spans(batch)[number];
}

/* False if it was given up. */
static bool search_group(KeyFinder *finder, const BatchHeader *batch, const KeyPlan *plan, Run spans)
{
    Sweep sweep = {
        .index = finder->index, .batch = batch, .kernel = finder->kernel, .found = note_hit, .context = finder
    };
    for (uint32_t done = 0; done < spans.count; done += sweep.count) {
        sweep.spans = finder->swept = finder->sorted + spans.first + done;
        sweep.count = MIN(spans.count - done, SWEEP_MAX_SPANS);
        sweep_plan(&sweep, plan);
        if (!match_bounds_hold(finder->bounds, finder->hit_count))
            return false;
    }
    return true;
}

bool key_finder_run(KeyFinder *finder, const BatchHeader *batch, MatchBounds bounds, BatchHits *findings)
{
    uint32_t starts[MAX_GROUPS + 1] = { 0 };
    sort_spans(finder, batch, starts);
    finder->bounds = bounds;
    finder->hit_count = 0;
    set_hit_capacity(finder, FIRST_HIT_CAPACITY);

    for (uint32_t group = NO_PLAN + 1; group < finder->group_count; group++)
        if (!search_group(finder, batch, INDEX_TABLE(finder->index, KeyPlan, finder->plans[group]),
                          (Run){ starts[group], starts[group + 1] - starts[group] }))
            return false;
    *findings = (BatchHits){ finder->units, finder->hits };
    return match_bounds_hold(bounds, finder->hit_count);
}
