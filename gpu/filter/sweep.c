#include "gpu/filter/sweep.h"

#include "gpu/filter/filter.h"
#include "gpu/filter/sieve.h"
#include "gpu/filter/stretch.h"
#include "gpu/filter/tables.h"

/* Stands between a sweep and its caller, and keeps the waking keys to itself. */
typedef struct {
    const Sweep *outer;
    bool is_awake[SWEEP_MAX_SPANS];
} Watch;

static void watch_key(void *context, uint32_t span_number, uint32_t key)
{
    Watch *watch = context;
    const Sweep *outer = watch->outer;
    if (INDEX_TABLE(outer->index, Key, outer->index->keys)[key].flags & KEY_WAKES)
        watch->is_awake[span_number] = true;
    else
        outer->found(outer->context, span_number, key);
}

static void run_gates_and_probes(const Sweep *sweep, const KeyPlan *plan)
{
    if (plan->gate_count == 0 && plan->probes.count == 0)
        return;
    for (uint32_t number = 0; number < sweep->count; number++) {
        SpanScan scan = sweep_scan(sweep, number);
        scan_gates(&scan, plan, &batch_units(sweep->batch)[sweep->spans[number].unit]);
        scan_probes(&scan, plan);
    }
}

static void run_filter(const Sweep *sweep, const Filter *filter, const SpanList *spans)
{
    if (filter->reach == 0 || spans->count == 0)
        return;
#ifdef __x86_64__
    if (filter->algorithm == FILTER_QGRAM && sweep->kernel) {
        stretches_search(sweep, filter, spans);
        return;
    }
#endif
    for (uint32_t i = 0; i < spans->count; i++) {
        SpanScan scan = sweep_scan(sweep, spans->numbers[i]);
        filter_scan(&scan, filter, 0, scan_extent(&scan, filter));
    }
}

static void list_filterable(const Sweep *sweep, SpanList *spans)
{
    uint32_t count = 0;
    for (uint32_t number = 0; number < sweep->count; number++) {
        spans->numbers[count] = (uint8_t)number;
        count += sweep->spans[number].length >= FILTERED_KEY_MIN_LENGTH;
    }
    spans->count = count;
}

/* Leaves the spans that are awake in the list. */
static void run_sieve(const Sweep *sweep, const Filter *sieve, const Watch *watch, SpanList *spans)
{
    uint32_t left = 0;
    for (uint32_t i = 0; i < spans->count; i++) {
        SpanScan scan = sweep_scan(sweep, spans->numbers[i]);
        if (watch->is_awake[spans->numbers[i]])
            spans->numbers[left++] = spans->numbers[i];
        else
            sieve_scan(&scan, sieve);
    }
    spans->count = left;
}

void sweep_plan(const Sweep *sweep, const KeyPlan *plan)
{
    Watch watch = { .outer = sweep };
    Sweep watched = *sweep;
    watched.found = watch_key;
    watched.context = &watch;
    SpanList spans;
    list_filterable(sweep, &spans);

    run_gates_and_probes(&watched, plan);
    run_filter(&watched, &plan->filters[FILTER_HEAD], &spans);
    if (plan_has_sieve(plan))
        run_sieve(sweep, &plan->sieve, &watch, &spans);
    run_filter(sweep, &plan->filters[FILTER_WHOLE], &spans);
}
