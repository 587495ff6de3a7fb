#include "node/peers/task.h"

#include "gpu/dispatch/pool.h"
#include "proto/error.h"

static void task_clear(void *data)
{
    Task *task = data;
    if (task->is_compiling)
        origin_end_compiling(task->origin, 0);
    if (!work_id_is_slot(task->id))
        task->origin->tally->totals->queued--;
    g_clear_pointer(&task->binding, binding_unref);
    g_clear_pointer(&task->batch, buffer_pool_give_back);
    g_clear_pointer(&task->source, bundle_unref);
    g_bytes_unref(task->report);
    g_bytes_unref(task->terms);
    g_bytes_unref(task->encoded_source);
    g_free(task->refusal);
    endpoint_unref(task->serving);
    origin_unref(task->origin);
}

void task_unref(Task *task)
{
    g_atomic_rc_box_release_full(task, task_clear);
}

static void finish(Task *task)
{
    task->is_done = true;
    endpoint_wake(task->serving);
    task_unref(task);
}

static void match(CrewJob *job, Bench *bench)
{
    Task *task = (Task *)job;
    PeerTally *tally = task->origin->tally;
    uint32_t size = ((const BatchHeader *)task->batch->bytes)->size;
    const Report *report =
        queue_serve(bench_queue(bench, task->binding->matcher), g_steal_pointer(&task->batch),
                    (MatchBounds){ &task->is_unwanted, REPORT_MAX_MATCHES });
    if (report) {
        task->report = report_encode(report);
        tally->batches_served++;
        tally->totals->batches_served++;
        tally->totals->bytes_served += size;
    }
    finish(task);
}

static bool compile_source(Task *task, GError **error)
{
    const PeerService *service = task->origin->service;
    if (!task->source)
        task->source = bundle_decode(task->encoded_source, error);
    if (!task->source)
        return false;
    if (memcmp(&task->source->hash, &task->source_hash, sizeof(Hash)) != 0)
        return FAIL(error, "the source that came is not the one that was named");
    task->binding = binding_compile(task->source, task->terms, &service->matcher, error);
    return task->binding;
}

static void compile(CrewJob *job, G_GNUC_UNUSED Bench *bench)
{
    Task *task = (Task *)job;
    g_autoptr(GError) error = NULL;
    int64_t start_us = g_get_monotonic_time();
    if (!compile_source(task, &error))
        task->refusal = g_strdup(error->message);
    origin_end_compiling(task->origin, g_get_monotonic_time() - start_us);
    task->is_compiling = false;
    finish(task);
}

static Task *task_new(Origin *origin, Endpoint *serving, uint64_t id, void (*run)(CrewJob *, Bench *))
{
    Task *task = g_atomic_rc_box_new0(Task);
    task->job = (CrewJob){ run, &origin->lane };
    task->origin = origin_ref(origin);
    task->serving = endpoint_ref(serving);
    task->id = id;
    return task;
}

Task *task_new_match(Origin *origin, Endpoint *serving, uint64_t id, Binding *binding, PoolBuffer *batch)
{
    Task *task = task_new(origin, serving, id, match);
    task->binding = binding_ref(binding);
    task->batch = batch;
    origin->tally->totals->queued++;
    return task;
}

Task *task_new_compile(Origin *origin, Endpoint *serving, uint64_t id, const BindMessage *offer)
{
    Task *task = task_new(origin, serving, id, compile);
    task->source_hash = offer->source;
    task->digest = offer->digest;
    task->terms = g_bytes_new(offer->terms.at, offer->terms.length);
    task->is_compiling = true;
    return task;
}

void task_start(Task *task)
{
    crew_add(task->origin->service->crew, &g_atomic_rc_box_acquire(task)->job);
}

bool task_withdraw(Task *task)
{
    task->is_unwanted = true;
    bool was_waiting = crew_withdraw(task->origin->service->crew, &task->job);
    if (was_waiting)
        task_unref(task);
    return was_waiting;
}
