#include "node/detect/worker.h"

#include "node/base/prefetch.h"
#include "node/decode/checksum.h"
#include "node/detect/sheet.h"
#include "node/detect/units.h"

enum {
    MAX_ANNEX_SIZE = 1 << 20,
    MAX_OPEN_RUNS = 256, /* the merge waits for a quiet shard's open sheet, so it closes after so many runs */
    MAX_RAW_REPEATS = 32, /* transactions of one moment that are tried beside its raw bytes */
    FLOWS_PER_ROUND = 256 /* that end between two looks at the queue, after the last packet */
};

struct Worker {
    WorkerSetup setup;
    Pool *pool;
    FlowTable *flows;
    Judge *judge;
    const AnnexNeeds *annex_needs; /* NULL if no log needs an annex */
    bool cancelled;
    Position reached; /* by the latest run */

    GQueue closed, spare; /* of Sheet: those that await their reports, oldest first, and empty ones */
    Sheet *open;
    unsigned open_runs;
    BatchBuilder builder; /* of the open sheet, if that has a batch */
    size_t target_size;

    Step step;
};

static void count(Worker *worker, Counter counter, uint64_t amount)
{
    counters_raise(worker->setup.counters, counter, amount);
}

/*
 * Judges the oldest closed sheet. Returns false if there is none, or its report is not in and `wait` is
 * false.
 */
static bool settle_oldest(Worker *worker, bool wait)
{
    static const Report empty = { 0 };
    Sheet *sheet = g_queue_peek_head(&worker->closed);
    if (!sheet || worker->cancelled)
        return false;
    const Report *report = sheet->has_batch ? queue_collect(worker->setup.queue, wait) : &empty;
    if (!report) {
        worker->cancelled = wait;
        return false;
    }
    count(worker, COUNT_STEP_LIMIT, report->limits[LIMIT_STEPS]);
    count(worker, COUNT_PCRE_LIMIT, report->limits[LIMIT_PCRE]);
    PoolAccount *account = pool_charge(worker->pool, NULL); /* the flow in hand has no part in this */
    sheet_judge(sheet, report, worker->setup.plan->ruleset, worker->judge);
    worker->setup.deliver(worker->setup.context, judge_take_findings(worker->judge), sheet->reached);
    sheet_reset(sheet, worker->flows);
    pool_charge(worker->pool, account);
    g_queue_push_head_link(&worker->spare, g_queue_pop_head_link(&worker->closed));
    return true;
}

static void close_sheet(Worker *worker, Position reached)
{
    if (worker->open->has_batch) {
        const BatchHeader *batch = batch_finish(&worker->builder);
        if (worker->setup.plan->witness)
            sheet_show(worker->open, batch, worker->setup.plan->witness);
        queue_submit(worker->setup.queue);
    }
    worker->open->reached = reached;
    g_queue_push_tail(&worker->closed, worker->open);
    while (settle_oldest(worker, worker->closed.length >= QUEUE_MAX_DEPTH))
        ;
    worker->open = worker->spare.length > 0 ? g_queue_pop_head(&worker->spare) : sheet_new();
    worker->open_runs = 0;
    worker->builder.unit_count = 0;
}

static void open_batch(Worker *worker)
{
    while (queue_is_full(worker->setup.queue) && settle_oldest(worker, true))
        ;
    if (worker->cancelled)
        return;
    BatchBuffer lent = queue_open(worker->setup.queue);
    batch_begin(&worker->builder, lent.buffer);
    worker->target_size = lent.target;
    worker->open->has_batch = true;
}

/* The note of the moment in hand. It becomes part of the sheet with keep_note(). */
static Note *current_note(const Worker *worker)
{
    return &worker->open->notes[worker->open->note_count];
}

/* Sheets and batches take turns, so what is written next has left the cache, unless the batches are small. */
PREFETCHER fetch_room(const Worker *worker)
{
    enum { NOTES_AHEAD = 2, BYTES_AHEAD = 1536, CACHED_BATCH = 512 << 10 };
    const Sheet *sheet = worker->open;
    const BatchBuilder *builder = &worker->builder;
    if (!sheet->has_batch || worker->target_size <= CACHED_BATCH)
        return;
    prefetch_to_write(&sheet->notes[MIN(sheet->note_count + NOTES_AHEAD, SHEET_MAX_NOTES - 1)], sizeof(Note));
    prefetch_to_write(builder->buffer + builder->end, MIN(BYTES_AHEAD, BATCH_MAX_SIZE - builder->end));
}

static void keep_note(Worker *worker, bool continued)
{
    Note *note = current_note(worker);
    note->units_end = worker->builder.unit_count;
    note->rules_end = worker->open->header_rules->len;
    note->annex_end = worker->open->annex.list->len;
    note->continued = continued;
    worker->open->note_count++;
    fetch_room(worker);
}

static void continue_on_next_sheet(Worker *worker)
{
    Occasion occasion = current_note(worker)->occasion;
    keep_note(worker, true);
    close_sheet(worker, occasion.packet.position);
    current_note(worker)->occasion = occasion;
}

static void add_unit(Worker *worker, const Unit *unit, const RawParts *raw, const Step *step)
{
    UnitParts parts = { raw, step };
    if (worker->open->has_batch &&
        !batch_has_room(&worker->builder, raw->count + (step ? step->count : 0), unit_parts_size(&parts)))
        continue_on_next_sheet(worker);
    if (!worker->open->has_batch)
        open_batch(worker);
    if (worker->cancelled)
        return;
    worker->open->steps[worker->builder.unit_count] =
        step ? (StepNote){ step->transaction, step->progress, step->file } : (StepNote){ 0 };
    count(worker, COUNT_UNIT_TOO_LARGE,
          unit_add(&worker->builder, unit, &parts) + (step ? step->dropped : 0));
}

static bool step_opens_further_file(const Step *step)
{
    for (uint32_t i = 0; i < step->count && step->file > 0; i++)
        if (step->parts[i].buffer == BUF_FILE_DATA && (step->parts[i].flags & SPAN_FRESH))
            return step->parts[i].base == 0;
    return false;
}

/* Adds a unit for each step that is due, and returns how many. The first also has the raw parts. */
static unsigned add_steps(Worker *worker, const Moment *moment, Unit unit, RawParts *raw, bool is_mixed)
{
    Step *step = &worker->step;
    step->wanted = &worker->setup.plan->wanted;
    unsigned added = 0;
    while (flow_next_step(moment, step)) {
        if (step->count == 0)
            continue;
        if (added == 0 && step_recalls_stream(step)) {
            if (raw->count > 0)
                add_unit(worker, &unit, raw, NULL);
            unit.flags &= ~UNIT_FIRST;
        }
        add_unit(worker, &unit, raw, step);
        unit.flags &= ~UNIT_FIRST;
        if (worker->setup.plan->many_file_protos >> unit.app_proto & 1)
            count(worker, COUNT_FILES_APART, step_opens_further_file(step));
        count(worker, COUNT_RAW_NOT_REPEATED, is_mixed && added >= MAX_RAW_REPEATS);
        if (++added == MAX_RAW_REPEATS || !is_mixed)
            raw->count = 0;
    }
    return added;
}

/* The buffers that mixed rules may read beside a raw window, or NULL. */
static const Step *recall(Worker *worker, const Moment *moment)
{
    Step *step = &worker->step;
    step->wanted = &worker->setup.plan->mixed_buffers[moment->direction];
    if (!flow_recall_step(moment, step))
        return NULL;
    for (uint32_t i = 0; i < step->count; i++)
        step->parts[i].flags = (step->parts[i].flags & ~SPAN_FRESH) | SPAN_CONTEXT;
    return step;
}

/* Returns whether the moment has any unit. */
static bool add_units(Worker *worker, const Moment *moment, const Unit *unit)
{
    const Plan *plan = worker->setup.plan;
    RawParts raw;
    raw_parts_fill(&raw, moment, unit, &plan->wanted);
    bool is_mixed =
        moment->window_count > 0 && (plan->mixed_protos[moment->direction] >> unit->app_proto & 1);
    if (moment->has_steps && add_steps(worker, moment, *unit, &raw, is_mixed) > 0)
        return true;
    if (raw.count > 0)
        add_unit(worker, unit, &raw, is_mixed ? recall(worker, moment) : NULL);
    return raw.count > 0;
}

static void observe(void *context, const Moment *moment)
{
    Worker *worker = context;
    if (worker->open->note_count == SHEET_MAX_NOTES || worker->open->annex.text->len >= MAX_ANNEX_SIZE ||
        (worker->open->has_batch && batch_size(&worker->builder) >= worker->target_size))
        close_sheet(worker, moment->position);
    if (worker->cancelled)
        return;

    Occasion *occasion = &current_note(worker)->occasion;
    occasion_fill(occasion, moment);
    if (worker->setup.plan->ruleset->tests_checksums && moment->packet)
        occasion->packet.flags |= checksum_faults(moment->packet);
    Unit unit = unit_of(moment, occasion);
    Witness *witness = worker->setup.plan->witness;
    if (witness && !moment->is_last)
        witness->see_moment(witness, moment, occasion, &unit);

    GArray *found = worker->open->header_rules;
    unsigned found_before = found->len;
    if (!moment->is_last)
        header_rules_find(worker->setup.plan->header_rules, &unit, occasion, moment->first || !moment->flow,
                          found);
    bool has_header_rules = found->len > found_before;

    bool may_alert = (!moment->is_last && add_units(worker, moment, &unit)) || has_header_rules;
    bool has_records =
        worker->annex_needs && annex_add(&worker->open->annex, worker->annex_needs, moment, may_alert);
    if (may_alert || has_records)
        keep_note(worker, false);
}

static void retire(Worker *worker)
{
    Retired retired = flow_table_take_retired(worker->flows);
    if (retired.flows || retired.transactions)
        g_array_append_val(worker->open->retired, retired);
    while (settle_oldest(worker, false))
        ;
}

void worker_settle(Worker *worker)
{
    if (!worker->cancelled)
        close_sheet(worker, worker->reached);
    while (settle_oldest(worker, true))
        ;
}

static void settle_up_to(void *context, Position reached)
{
    Worker *worker = context;
    worker->reached = reached;
    retire(worker);
    worker_settle(worker);
}

void worker_replan(Worker *worker, Plan *plan, Eve *eve)
{
    worker->setup.plan = plan;
    worker->setup.eve = eve;
    worker->annex_needs = annex_is_needed(eve_needs(eve)) ? eve_needs(eve) : NULL;
    worker->step.wanted_absent = &plan->wanted_absent;
    judge_follow(worker->judge, plan, eve);
}

Worker *worker_new(const WorkerSetup *setup)
{
    Worker *worker = g_new0(Worker, 1);
    worker->setup = *setup;
    worker->pool = pool_new(setup->memcap);
    worker->judge = judge_new(worker->pool, setup->counters);
    worker_replan(worker, setup->plan, setup->eve);
    FlowTableSetup flows = {
        .settings = setup->flow_settings,
        .app_settings = setup->app_settings,
        .host_policy = setup->host_policy,
        .wanted = setup->plan->wanted,
        .event_protos = setup->plan->event_protos,
        .records_files = eve_needs(setup->eve)->types >> RECORD_FILE & 1,
        .tells_ends = worker->annex_needs != NULL,
        .pool = worker->pool,
        .counters = setup->counters,
        .observe = observe,
        .settle = settle_up_to,
        .context = worker,
    };
    if (setup->rules_may_change) {
        memset(&flows.wanted, UINT8_MAX, sizeof flows.wanted);
        flows.event_protos = UINT64_MAX;
    }
    worker->flows = flow_table_new(&flows);
    worker->open = sheet_new();
    batch_builder_init(&worker->builder);
    return worker;
}

void worker_free(Worker *worker)
{
    g_queue_push_tail(&worker->closed, worker->open);
    for (GList *link = worker->closed.head; link; link = link->next)
        sheet_reset(link->data, worker->flows);
    g_queue_clear_full(&worker->closed, (GDestroyNotify)sheet_free);
    g_queue_clear_full(&worker->spare, (GDestroyNotify)sheet_free);
    batch_builder_clear(&worker->builder);
    judge_free(worker->judge);
    flow_table_free(worker->flows);
    pool_free(worker->pool);
    g_free(worker);
}

size_t worker_memory(const Worker *worker)
{
    return pool_used(worker->pool);
}

void worker_take(Worker *worker, const PacketRun *run)
{
    flow_table_take(worker->flows, run->packets, run->count);
    flow_table_advance(worker->flows, run->reached.clock);
    worker->reached = run->reached;
    retire(worker);
    bool is_idle = worker->open->note_count == 0 && worker->closed.length == 0;
    if (run->paused)
        worker_settle(worker);
    else if (!worker->cancelled && (is_idle || ++worker->open_runs >= MAX_OPEN_RUNS))
        close_sheet(worker, run->reached);
}

void worker_finish(Worker *worker)
{
    worker_settle(worker);
    for (unsigned ended = 1; !worker->cancelled && flow_table_end_next(worker->flows); ended++)
        if (ended % FLOWS_PER_ROUND == 0)
            retire(worker);
    worker->reached = POSITION_LAST;
    worker_settle(worker);
}
