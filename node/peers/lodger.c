#include "node/peers/lodger.h"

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

struct Lodger {
    CrewJob job; /* it is with the crew while `is_scheduled` */
    Origin *origin;
    Endpoint *guest;
    Binding *binding;
    Charter *charter;
    Queue *queue;
    BufferPool *frames;
    Delivery *arriving; /* the link thread's */

    GMutex lock; /* of this group */
    GQueue inbox, outbox;
    size_t inbox_size;
    bool is_scheduled, is_evicted;
    LodgerState state;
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

static void give_up(Lodger *lodger, const char *what, const char *detail)
{
    if (!lodger->has_given_up)
        lodger->reason = g_strconcat(what, detail, NULL);
    lodger->has_given_up = true;
    queue_cancel(lodger->queue);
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

static void count_batches(Lodger *lodger)
{
    BatchCounts counts = queue_counts(lodger->queue);
    uint64_t more = counts.cpu + counts.gpu - lodger->head.batches;
    lodger->head.batches += more;
    lodger->origin->tally->batches_served += more;
    lodger->origin->tally->totals->batches_served += more;
}

/* With a cap reached, the findings would depend on which shards the worker has. The origin's own then decide.
 */
static bool has_reached_a_cap(const Counters *counters)
{
    const uint64_t *of = counters->of;
    return of[COUNT_FLOW_EVICTED] || of[COUNT_FLOW_MEMCAP] || of[COUNT_STREAM_MEMCAP] ||
           of[COUNT_APP_MEMCAP] || of[COUNT_MARK_MEMCAP];
}

static void post_result(Lodger *lodger, bool answers)
{
    if (has_reached_a_cap(&lodger->head.counters))
        give_up(lodger, "a worker's flows have reached their memory cap", "");
    if (lodger->has_given_up)
        return;
    count_batches(lodger);
    lodger->head.answers = answers;
    lodger->head.is_crowded = origin_is_crowded(lodger->origin);
    Unsent *unsent = g_new(Unsent, 1);
    *unsent = (Unsent){ g_byte_array_new(), origin_ref(lodger->origin) };
    result_put_head(unsent->bytes, &lodger->head);
    g_byte_array_append(unsent->bytes, lodger->findings->data, lodger->findings->len);
    g_byte_array_set_size(lodger->findings, 0);

    bool fits = origin_charge(lodger->origin, unsent->bytes->len);
    g_autoptr(GBytes) result =
        g_bytes_new_with_free_func(unsent->bytes->data, unsent->bytes->len, unsent_free, unsent);
    if (!fits || unsent->bytes->len > RESULT_MAX_SIZE) {
        give_up(lodger, fits ? "a finding is too large to send" : no_memory, "");
        return;
    }
    g_mutex_lock(&lodger->lock);
    g_queue_push_tail(&lodger->outbox, g_steal_pointer(&result));
    g_mutex_unlock(&lodger->lock);
    endpoint_wake(lodger->guest);
}

static void take_findings(void *context, Findings *findings, Position reached)
{
    Lodger *lodger = context;
    for (unsigned i = 0; findings && i < findings->list->len && !lodger->has_given_up; i++) {
        const Finding *finding = &g_array_index(findings->list, Finding, i);
        if (lodger->findings->len >= RESULT_TARGET) {
            lodger->head.reached = finding->position;
            post_result(lodger, false);
        }
        result_put_finding(lodger->findings, findings, finding);
    }
    lodger->head.reached = reached;
    findings_free(findings);
}

/* The job */

static void start_worker(Lodger *lodger)
{
    const Charter *charter = lodger->charter;
    lodger->eve =
        eve_new(lodger->binding->ruleset, &charter->output, (EveSource){ .capture = charter->capture });
    lodger->worker = worker_new(&(WorkerSetup){
        .plan = binding_plan(lodger->binding),
        .eve = lodger->eve,
        .flow_settings = &charter->flow,
        .app_settings = &charter->app,
        .host_policy = &charter->host_policy,
        .memcap = MIN(charter->memcap, lodger->origin->service->shard_memcap),
        .queue = lodger->queue,
        .counters = &lodger->head.counters,
        .deliver = take_findings,
        .context = lodger,
    });
}

static void charge_for_flows(Lodger *lodger)
{
    size_t before = lodger->charged;
    lodger->charged = WORKER_FIXED_COST + worker_memory(lodger->worker);
    if (!origin_charge(lodger->origin, (int64_t)(lodger->charged - before)))
        give_up(lodger, no_memory, "");
}

static const char *take_packets(Lodger *lodger, Bytes body)
{
    const char *fault = packet_reader_begin(&lodger->reader, body);
    for (bool has_more = true; has_more && !fault && !lodger->has_given_up;) {
        PacketRun run;
        fault = packet_reader_next(&lodger->reader, &run);
        if (!fault)
            worker_take(lodger->worker, &run);
        charge_for_flows(lodger);
        has_more = packet_reader_has_more(&lodger->reader);
    }
    return fault;
}

static void work_on(Lodger *lodger, const Delivery *frame)
{
    if (!lodger->worker)
        start_worker(lodger);
    int64_t start_us = g_get_monotonic_time();
    zone_adopt(&lodger->charter->zone);
    const char *fault = take_packets(lodger, (Bytes){ frame->buffer->bytes, frame->size });
    if (fault)
        give_up(lodger, "a frame of packets is malformed: ", fault);
    else if (lodger->reader.head.is_last && !lodger->has_given_up)
        worker_finish(lodger->worker);
    zone_adopt(NULL);
    lodger->head.busy_us = MIN(g_get_monotonic_time() - start_us, UINT32_MAX);
    lodger->origin->tally->totals->bytes_served += frame->size;
    lodger->origin->tally->shard_bytes_served += frame->size;
}

static void lodger_free(Lodger *lodger)
{
    Origin *origin = lodger->origin;
    g_clear_pointer(&lodger->worker, worker_free);
    eve_free(lodger->eve);
    queue_free(lodger->queue);
    packet_reader_clear(&lodger->reader);
    g_clear_pointer(&lodger->arriving, delivery_free);
    g_queue_clear_full(&lodger->inbox, delivery_free);
    g_queue_clear_full(&lodger->outbox, (GDestroyNotify)g_bytes_unref);
    buffer_pool_free(lodger->frames);
    g_byte_array_unref(lodger->findings);
    charter_free(lodger->charter);
    origin_release(origin, lodger->binding);
    origin_charge(origin, -(int64_t)(lodger->charged + lodger->inbox_size));
    origin->tally->workers_served--;
    endpoint_unref(lodger->guest);
    g_mutex_clear(&lodger->lock);
    g_free(lodger->reason);
    g_free(lodger);
    origin_unref(origin);
}

/* With the lock. */
static void schedule_if_due(Lodger *lodger)
{
    bool is_due = lodger->is_evicted || (lodger->state == LODGER_WORKING && lodger->inbox.length > 0);
    if (!is_due || lodger->is_scheduled)
        return;
    lodger->is_scheduled = true;
    crew_add(lodger->origin->service->crew, &lodger->job);
}

/* The frame leaves the window before the origin can learn of that. */
static void answer(Lodger *lodger, Delivery *frame)
{
    g_mutex_lock(&lodger->lock);
    g_queue_pop_head(&lodger->inbox);
    lodger->inbox_size -= frame->size;
    g_mutex_unlock(&lodger->lock);
    origin_charge(lodger->origin, -(int64_t)frame->size);
    delivery_free(frame);
    post_result(lodger, true);
}

static void run(CrewJob *job, G_GNUC_UNUSED Bench *bench)
{
    Lodger *lodger = (Lodger *)job;
    g_mutex_lock(&lodger->lock);
    Delivery *frame = lodger->is_evicted ? NULL : g_queue_peek_head(&lodger->inbox);
    g_mutex_unlock(&lodger->lock);
    if (!frame) {
        lodger_free(lodger);
        heap_trim();
        return;
    }
    work_on(lodger, frame);
    answer(lodger, frame);

    g_mutex_lock(&lodger->lock);
    if (lodger->has_given_up || lodger->reader.head.is_last) {
        lodger->state = lodger->has_given_up ? LODGER_GAVE_UP : LODGER_FINISHED;
        endpoint_wake(lodger->guest);
    }
    lodger->is_scheduled = false;
    schedule_if_due(lodger);
    g_mutex_unlock(&lodger->lock);
}

/* The link's side */

Lodger *lodger_new(Origin *origin, Endpoint *guest, Binding *binding, Charter *charter)
{
    if (!origin_charge(origin, WORKER_FIXED_COST)) {
        origin_charge(origin, -WORKER_FIXED_COST);
        charter_free(charter);
        return NULL;
    }
    Lodger *lodger = g_new0(Lodger, 1);
    lodger->job = (CrewJob){ run, &origin->lane };
    lodger->origin = origin_ref(origin);
    lodger->guest = endpoint_ref(guest);
    lodger->binding = binding_ref(binding);
    lodger->charter = charter;
    lodger->queue = queue_new(origin->service->dispatcher, binding->matcher, NULL);
    lodger->frames = buffer_pool_new();
    lodger->findings = g_byte_array_new();
    lodger->charged = WORKER_FIXED_COST;
    g_mutex_init(&lodger->lock);
    origin_hold(origin, binding);
    origin->tally->workers_served++;
    return lodger;
}

void lodger_evict(Lodger *lodger)
{
    queue_cancel(lodger->queue);
    g_mutex_lock(&lodger->lock);
    lodger->is_evicted = true;
    schedule_if_due(lodger);
    g_mutex_unlock(&lodger->lock);
}

uint8_t *lodger_place(Lodger *lodger, size_t size)
{
    g_mutex_lock(&lodger->lock);
    bool fits = lodger->inbox.length < WINDOW_FRAMES && lodger->inbox_size + size <= WINDOW_SIZE;
    g_mutex_unlock(&lodger->lock);
    if (!fits)
        return NULL;
    lodger->arriving = g_new(Delivery, 1);
    *lodger->arriving = (Delivery){ buffer_pool_take(lodger->frames), size };
    return lodger->arriving->buffer->bytes;
}

void lodger_give(Lodger *lodger)
{
    origin_charge(lodger->origin, (int64_t)lodger->arriving->size);
    g_mutex_lock(&lodger->lock);
    lodger->inbox_size += lodger->arriving->size;
    g_queue_push_tail(&lodger->inbox, g_steal_pointer(&lodger->arriving));
    schedule_if_due(lodger);
    g_mutex_unlock(&lodger->lock);
}

GBytes *lodger_take_result(Lodger *lodger)
{
    g_mutex_lock(&lodger->lock);
    GBytes *result = g_queue_pop_head(&lodger->outbox);
    g_mutex_unlock(&lodger->lock);
    return result;
}

LodgerState lodger_state(Lodger *lodger, const char **reason)
{
    g_mutex_lock(&lodger->lock);
    LodgerState state = lodger->state;
    g_mutex_unlock(&lodger->lock);
    *reason = state == LODGER_GAVE_UP ? lodger->reason : NULL;
    return state;
}
