#include "node/peers/hosted_worker.h"

#include "node/base/heap.h"
#include "node/detect/worker.h"
#include "node/shard/packets.h"
#include "node/shard/results.h"
#include "proto/work.h"

enum { RESULT_TARGET = 1 << 20 }; /* findings beyond this go in a further result */

static const char no_memory[] = "the origin's shards have reached cluster.shard-memcap";

typedef struct {
    PoolBuffer *buffer;
    size_t size;
} Delivery;

struct HostedWorker {
    CrewJob job; /* it is with the crew while `is_scheduled` */
    Origin *origin;
    Endpoint *serving;
    Binding *binding;
    ShardSettings *shard_settings;
    Queue *queue;
    BufferPool *frames;
    Delivery *arriving; /* the link thread's */

    GMutex lock; /* of this group */
    GQueue inbox, outbox;
    size_t inbox_size;
    bool is_scheduled, is_evicted;
    HostedState state;
    char *reason;

    /* The job's own. */
    Eve *eve;
    Worker *worker;
    PacketReader reader;
    ResultHead head;
    GByteArray *findings; /* for the next result */
    size_t charged;       /* to the origin, for the worker */
    bool has_given_up;
};

static void delivery_free(void *data)
{
    buffer_pool_give_back(((Delivery *)data)->buffer);
    g_free(data);
}

static void give_up(HostedWorker *hosted, const char *what, const char *detail)
{
    if (!hosted->has_given_up)
        hosted->reason = g_strconcat(what, detail, NULL);
    hosted->has_given_up = true;
    queue_cancel(hosted->queue);
}

/* Results */

typedef struct {
    GByteArray *bytes;
    Origin *origin;
} Unsent;

static void unsent_free(void *data)
{
    Unsent *unsent = data;
    origin_charge(unsent->origin, -(int64_t)unsent->bytes->len);
    origin_unref(unsent->origin);
    g_byte_array_unref(unsent->bytes);
    g_free(unsent);
}

static void count_batches(HostedWorker *hosted)
{
    BatchCounts counts = queue_counts(hosted->queue);
    uint64_t more = counts.cpu + counts.gpu - hosted->head.batches;
    hosted->head.batches += more;
    hosted->origin->tally->batches_served += more;
    hosted->origin->tally->totals->batches_served += more;
}

/* With a cap reached, the findings would depend on which shards the worker has. The origin's own then decide.
 */
static bool has_reached_a_cap(const Counters *counters)
{
    const uint64_t *of = counters->of;
    return of[COUNT_FLOW_EVICTED] || of[COUNT_FLOW_MEMCAP] || of[COUNT_STREAM_MEMCAP] ||
           of[COUNT_APP_MEMCAP] || of[COUNT_MARK_MEMCAP];
}

static void post_result(HostedWorker *hosted, bool answers)
{
    if (has_reached_a_cap(&hosted->head.counters))
        give_up(hosted, "a worker's flows have reached their memory cap", "");
    if (hosted->has_given_up)
        return;
    count_batches(hosted);
    hosted->head.answers = answers;
    hosted->head.is_crowded = origin_is_crowded(hosted->origin);
    Unsent *unsent = g_new(Unsent, 1);
    *unsent = (Unsent){ g_byte_array_new(), origin_ref(hosted->origin) };
    result_put_head(unsent->bytes, &hosted->head);
    g_byte_array_append(unsent->bytes, hosted->findings->data, hosted->findings->len);
    g_byte_array_set_size(hosted->findings, 0);

    bool fits = origin_charge(hosted->origin, unsent->bytes->len);
    g_autoptr(GBytes) result =
        g_bytes_new_with_free_func(unsent->bytes->data, unsent->bytes->len, unsent_free, unsent);
    if (!fits || unsent->bytes->len > RESULT_MAX_SIZE) {
        give_up(hosted, fits ? "a finding is too large to send" : no_memory, "");
        return;
    }
    g_mutex_lock(&hosted->lock);
    g_queue_push_tail(&hosted->outbox, g_steal_pointer(&result));
    g_mutex_unlock(&hosted->lock);
    endpoint_wake(hosted->serving);
}

static void take_findings(void *context, Findings *findings, Position reached)
{
    HostedWorker *hosted = context;
    for (unsigned i = 0; findings && i < findings->list->len && !hosted->has_given_up; i++) {
        const Finding *finding = &g_array_index(findings->list, Finding, i);
        if (hosted->findings->len >= RESULT_TARGET) {
            hosted->head.reached = finding->position;
            post_result(hosted, false);
        }
        result_put_finding(hosted->findings, findings, finding);
    }
    hosted->head.reached = reached;
    findings_free(findings);
}

/* The job */

static void start_worker(HostedWorker *hosted)
{
    const ShardSettings *shard_settings = hosted->shard_settings;
    hosted->eve = eve_new(hosted->binding->ruleset, &shard_settings->output,
                          (EveSource){ .capture = shard_settings->capture });
    hosted->worker = worker_new(&(WorkerSetup){
        .plan = binding_plan(hosted->binding),
        .eve = hosted->eve,
        .flow_settings = &shard_settings->flow,
        .app_settings = &shard_settings->app,
        .host_policy = &shard_settings->host_policy,
        .memcap = MIN(shard_settings->memcap, hosted->origin->service->shard_memcap),
        .queue = hosted->queue,
        .counters = &hosted->head.counters,
        .deliver = take_findings,
        .context = hosted,
    });
}

static void charge_for_flows(HostedWorker *hosted)
{
    size_t before = hosted->charged;
    hosted->charged = WORKER_FIXED_COST + worker_memory(hosted->worker);
    if (!origin_charge(hosted->origin, (int64_t)(hosted->charged - before)))
        give_up(hosted, no_memory, "");
}

static const char *take_packets(HostedWorker *hosted, Bytes body)
{
    const char *fault = packet_reader_begin(&hosted->reader, body);
    for (bool has_more = true; has_more && !fault && !hosted->has_given_up;) {
        PacketRun run;
        fault = packet_reader_next(&hosted->reader, &run);
        if (!fault)
            worker_take(hosted->worker, &run);
        charge_for_flows(hosted);
        has_more = packet_reader_has_more(&hosted->reader);
    }
    return fault;
}

static void work_on(HostedWorker *hosted, const Delivery *frame)
{
    if (!hosted->worker)
        start_worker(hosted);
    int64_t start_us = g_get_monotonic_time();
    zone_adopt(&hosted->shard_settings->zone);
    const char *fault = take_packets(hosted, (Bytes){ frame->buffer->bytes, frame->size });
    if (fault)
        give_up(hosted, "a frame of packets is malformed: ", fault);
    else if (hosted->reader.head.is_last && !hosted->has_given_up)
        worker_finish(hosted->worker);
    zone_adopt(NULL);
    hosted->head.busy_us = MIN(g_get_monotonic_time() - start_us, UINT32_MAX);
    hosted->origin->tally->totals->bytes_served += frame->size;
    hosted->origin->tally->shard_bytes_served += frame->size;
}

static void hosted_worker_free(HostedWorker *hosted)
{
    Origin *origin = hosted->origin;
    g_clear_pointer(&hosted->worker, worker_free);
    eve_free(hosted->eve);
    queue_free(hosted->queue);
    packet_reader_clear(&hosted->reader);
    g_clear_pointer(&hosted->arriving, delivery_free);
    g_queue_clear_full(&hosted->inbox, delivery_free);
    g_queue_clear_full(&hosted->outbox, (GDestroyNotify)g_bytes_unref);
    buffer_pool_free(hosted->frames);
    g_byte_array_unref(hosted->findings);
    shard_settings_free(hosted->shard_settings);
    origin_release(origin, hosted->binding);
    origin_charge(origin, -(int64_t)(hosted->charged + hosted->inbox_size));
    origin->tally->workers_served--;
    endpoint_unref(hosted->serving);
    g_mutex_clear(&hosted->lock);
    g_free(hosted->reason);
    g_free(hosted);
    origin_unref(origin);
}

/* With the lock. */
static void schedule_if_due(HostedWorker *hosted)
{
    bool is_due = hosted->is_evicted || (hosted->state == HOSTED_WORKING && hosted->inbox.length > 0);
    if (!is_due || hosted->is_scheduled)
        return;
    hosted->is_scheduled = true;
    crew_add(hosted->origin->service->crew, &hosted->job);
}

/* The frame leaves the window before the origin can learn of that. */
static void answer(HostedWorker *hosted, Delivery *frame)
{
    g_mutex_lock(&hosted->lock);
    g_queue_pop_head(&hosted->inbox);
    hosted->inbox_size -= frame->size;
    g_mutex_unlock(&hosted->lock);
    origin_charge(hosted->origin, -(int64_t)frame->size);
    delivery_free(frame);
    post_result(hosted, true);
}

static void run(CrewJob *job, G_GNUC_UNUSED Bench *bench)
{
    HostedWorker *hosted = (HostedWorker *)job;
    g_mutex_lock(&hosted->lock);
    Delivery *frame = hosted->is_evicted ? NULL : g_queue_peek_head(&hosted->inbox);
    g_mutex_unlock(&hosted->lock);
    if (!frame) {
        hosted_worker_free(hosted);
        heap_trim();
        return;
    }
    work_on(hosted, frame);
    answer(hosted, frame);

    g_mutex_lock(&hosted->lock);
    if (hosted->has_given_up || hosted->reader.head.is_last) {
        hosted->state = hosted->has_given_up ? HOSTED_GAVE_UP : HOSTED_FINISHED;
        endpoint_wake(hosted->serving);
    }
    hosted->is_scheduled = false;
    schedule_if_due(hosted);
    g_mutex_unlock(&hosted->lock);
}

/* The link's side */

HostedWorker *hosted_worker_new(Origin *origin, Endpoint *serving, Binding *binding,
                                ShardSettings *shard_settings)
{
    if (!origin_charge(origin, WORKER_FIXED_COST)) {
        origin_charge(origin, -WORKER_FIXED_COST);
        shard_settings_free(shard_settings);
        return NULL;
    }
    HostedWorker *hosted = g_new0(HostedWorker, 1);
    hosted->job = (CrewJob){ run, &origin->lane };
    hosted->origin = origin_ref(origin);
    hosted->serving = endpoint_ref(serving);
    hosted->binding = binding_ref(binding);
    hosted->shard_settings = shard_settings;
    hosted->queue = queue_new(origin->service->dispatcher, binding->matcher, NULL);
    hosted->frames = buffer_pool_new();
    hosted->findings = g_byte_array_new();
    hosted->charged = WORKER_FIXED_COST;
    g_mutex_init(&hosted->lock);
    origin_hold(origin, binding);
    origin->tally->workers_served++;
    return hosted;
}

void hosted_worker_stop(HostedWorker *hosted)
{
    queue_cancel(hosted->queue);
    g_mutex_lock(&hosted->lock);
    hosted->is_evicted = true;
    schedule_if_due(hosted);
    g_mutex_unlock(&hosted->lock);
}

uint8_t *hosted_worker_place(HostedWorker *hosted, size_t size)
{
    g_mutex_lock(&hosted->lock);
    bool fits = hosted->inbox.length < WINDOW_FRAMES && hosted->inbox_size + size <= WINDOW_SIZE;
    g_mutex_unlock(&hosted->lock);
    if (!fits)
        return NULL;
    hosted->arriving = g_new(Delivery, 1);
    *hosted->arriving = (Delivery){ buffer_pool_take(hosted->frames), size };
    return hosted->arriving->buffer->bytes;
}

void hosted_worker_give(HostedWorker *hosted)
{
    origin_charge(hosted->origin, (int64_t)hosted->arriving->size);
    g_mutex_lock(&hosted->lock);
    hosted->inbox_size += hosted->arriving->size;
    g_queue_push_tail(&hosted->inbox, g_steal_pointer(&hosted->arriving));
    schedule_if_due(hosted);
    g_mutex_unlock(&hosted->lock);
}

GBytes *hosted_worker_take_result(HostedWorker *hosted)
{
    g_mutex_lock(&hosted->lock);
    GBytes *result = g_queue_pop_head(&hosted->outbox);
    g_mutex_unlock(&hosted->lock);
    return result;
}

HostedState hosted_worker_state(HostedWorker *hosted, const char **reason)
{
    g_mutex_lock(&hosted->lock);
    HostedState state = hosted->state;
    g_mutex_unlock(&hosted->lock);
    *reason = state == HOSTED_GAVE_UP ? hosted->reason : NULL;
    return state;
}
