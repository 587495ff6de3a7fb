#include "node/scan/scan.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "node/capture/supply.h"
#include "node/decrypt/decryptor.h"
#include "node/detect/worker.h"
#include "node/scan/edition.h"
#include "node/scan/shard_router.h"
#include "node/shard/settings.h"

enum { LIVE_PATIENCE_US = 200000 }; /* with a GPU or a peer, after which a batch is matched here */

/* Beside a lane's memory cap, fractions of it go to findings that wait, and to packets that are read ahead.
 */
enum {
    FINDINGS_SHARE = 32,
    LEAST_FINDINGS_ROOM = 1 << 20,
    FEED_SHARE = 8,
    ROOMY_MEMCAP = 1 << 30, /* of all lanes. From here on the feed takes what it needs to be fastest */
};

/* The way of one of the feed's shards through the scan, on one thread. */
typedef struct {
    alignas(64) Counters counters; /* so that no two threads write to one cache line */
    Scan *scan;
    unsigned shard;
    Edition *edition; /* that its queue and its worker use */
    Queue *queue;
    Decryptor *decryptor; /* NULL until there are keys */
    Strand *strand;
    ShardRouter *router; /* NULL unless peers may help */
    BatchCounts batches; /* this and the next are set at its end */
    ShardCounts shards;
    GThread *thread;
} Lane;

struct Scan {
    ScanJob job;
    Feed *feed;
    Keys *keys;
    GPtrArray *notices;
    Logs *logs; /* its own unless the job has some */
    EveSource source;
    GMutex edition_lock; /* to change it, or to take a reference */
    _Atomic(Edition *) edition;
    Arbiter *arbiter;
    Counters arbiter_counters;
    Merge *merge;
    GBytes *shard_settings; /* NULL unless peers may help */
    Lane *lanes;
    unsigned lane_count;
    atomic_bool cancelled;
};

static EveSource source_of(const ScanJob *job)
{
    if (job->supply)
        return (EveSource){ .interfaces = job->supply->interface_names };
    return (EveSource){ .capture = job->inputs->len == 1 ? g_array_index(job->inputs, Input, 0).name : NULL };
}

static void write_stats(const Scan *scan)
{
    Counters counters = scan_counters(scan);
    logs_write_stats(scan->logs, &counters);
}

static void deliver_on(void *context, Strand *strand, Findings *findings, Position reached)
{
    Scan *scan = context;
    if (!merge_deliver(scan->merge, strand, findings, reached))
        scan_cancel(scan);
    if (logs_stats_are_due(scan->logs))
        write_stats(scan);
}

static size_t lane_memcap(const Scan *scan)
{
    const FlowSettings *flow = &scan->job.settings->flow;
    return (flow->flow_memcap + flow->stream_memcap + flow->reassembly_memcap) / scan->lane_count;
}

/* The memory for a lane's findings, while they wait for the other lanes'. */
static size_t findings_room(const Scan *scan)
{
    return MAX(lane_memcap(scan) / FINDINGS_SHARE, LEAST_FINDINGS_ROOM);
}

/* Whether findings take more than `room` for each lane. Remote workers lag further, and have their own limit.
 */
static bool findings_exceed(const Scan *scan, size_t room)
{
    return !scan->shard_settings && merge_held_size(scan->merge) > scan->lane_count * room;
}

static void deliver(void *context, Findings *findings, Position reached)
{
    Lane *lane = context;
    Scan *scan = lane->scan;
    deliver_on(scan, lane->strand, findings, reached);
    if (findings && findings_exceed(scan, findings_room(scan)))
        merge_hold_back(scan->merge, lane->strand, findings_room(scan));
}

static WorkerSetup worker_setup(Lane *lane)
{
    const Scan *scan = lane->scan;
    return (WorkerSetup){
        .plan = lane->edition->plan,
        .eve = lane->edition->eve,
        .rules_may_change = scan->job.supply != NULL,
        .flow_settings = &scan->job.settings->flow,
        .host_policy = &scan->job.settings->capture.decode.host_policy,
        .app_settings = &scan->job.settings->app,
        .memcap = lane_memcap(scan),
        .queue = lane->queue,
        .counters = &lane->counters,
        .deliver = deliver,
        .context = lane,
    };
}

/* Shards leave only if they need no keys, and can be read again, which a pipe or a live link cannot. */
static bool may_share(const Scan *scan)
{
    const ScanJob *job = &scan->job;
    ShardPolicy policy = job->settings->shards;
    uint64_t size = job->supply ? 0 : feed_size(scan->feed);
    return job->helpers && job->binding && policy != SHARDS_NONE && !keys_come_first(scan->keys) &&
           size > (policy == SHARDS_ALL ? 0 : LEAST_SHARED_SIZE) && zone_local();
}

static GBytes *encode_shard_settings(const Scan *scan)
{
    const ScanSettings *settings = scan->job.settings;
    return shard_settings_encode(&(ShardSettings){
        settings->flow, settings->app, settings->capture.decode.host_policy, *logs_settings(scan->logs),
        scan->source.capture, lane_memcap(scan), *zone_local() });
}

static void lane_init(Lane *lane, Scan *scan, unsigned shard)
{
    *lane = (Lane){
        .scan = scan,
        .shard = shard,
        .edition = edition_ref(scan->edition),
        .queue = queue_new(scan->job.dispatcher, scan->job.matcher, scan->job.binding),
        .strand = merge_add_strand(scan->merge, (Position){ 0 }),
    };
    if (scan->source.interfaces)
        queue_limit_wait(lane->queue, LIVE_PATIENCE_US);
    if (!scan->shard_settings)
        return;
    lane->router = shard_router_new(&(OwnersSetup){
        .job = &scan->job,
        .feed = scan->feed,
        .shard_settings = scan->shard_settings,
        .model = worker_setup(lane),
        .output = { scan->merge, deliver_on, scan, &lane->counters },
        .lane = shard,
        .lane_count = scan->lane_count,
    });
}

Scan *scan_new(const ScanJob *job, GError **error)
{
    const ScanSettings *settings = job->settings;
    unsigned lane_count = MAX(settings->threads, 1);
    g_autoptr(Keys) keys = keys_new(&settings->decrypt, job->keylog, job->supply != NULL, error);
    if (!keys)
        return NULL;
    Feed *feed = job->supply ? feed_on_supply(job->supply, &settings->capture, lane_count, error)
                             : feed_new(job->inputs, &settings->capture, lane_count, error);
    if (!feed)
        return NULL;
    if (!job->supply)
        keys_look_ahead(keys, job->inputs);
    dispatcher_expect(job->dispatcher, feed_size(feed), lane_count);

    Scan *scan = g_new0(Scan, 1);
    scan->job = *job;
    scan->feed = feed;
    scan->keys = g_steal_pointer(&keys);
    scan->logs =
        job->logs ? job->logs : logs_on_descriptor(&settings->output, job->output_fd, job->output_name);
    logs_remember(scan->logs, job->recent);
    scan->source = source_of(job);
    Edition *edition = edition_new((ScanRules){ job->ruleset, job->matcher, job->binding },
                                   logs_settings(scan->logs), scan->source);
    edition->plan->witness = job->witness;
    g_mutex_init(&scan->edition_lock);
    scan->edition = edition;
    scan->arbiter = arbiter_new(&settings->detect, &scan->arbiter_counters, job->ranking);
    scan->merge = merge_new(scan->arbiter, scan->logs);
    scan->lanes = g_aligned_alloc(lane_count, sizeof(Lane), alignof(Lane));
    scan->lane_count = lane_count;
    if (lane_memcap(scan) < ROOMY_MEMCAP / lane_count)
        feed_keep_within(feed, lane_memcap(scan) / FEED_SHARE);
    scan->shard_settings = may_share(scan) ? encode_shard_settings(scan) : NULL;
    for (unsigned i = 0; i < lane_count; i++)
        lane_init(&scan->lanes[i], scan, i);
    return scan;
}

void scan_free(Scan *scan)
{
    if (!scan)
        return;
    for (unsigned i = 0; i < scan->lane_count; i++) {
        g_clear_pointer(&scan->lanes[i].router, shard_router_free);
        queue_free(scan->lanes[i].queue);
        edition_unref(scan->lanes[i].edition);
    }
    g_aligned_free(scan->lanes);
    g_bytes_unref(scan->shard_settings);
    merge_free(scan->merge);
    arbiter_free(scan->arbiter);
    edition_unref(scan->edition);
    g_mutex_clear(&scan->edition_lock);
    if (!scan->job.logs)
        logs_free(scan->logs);
    feed_free(scan->feed);
    keys_free(scan->keys);
    g_clear_pointer(&scan->notices, g_ptr_array_unref);
    g_free(scan);
}

void scan_swap(Scan *scan, ScanRules rules)
{
    Edition *edition = edition_new(rules, logs_settings(scan->logs), scan->source);
    g_mutex_lock(&scan->edition_lock);
    Edition *former = atomic_exchange(&scan->edition, edition);
    g_mutex_unlock(&scan->edition_lock);
    edition_unref(former);
}

/* Without a binding, no batch leaves this host. */
static void rebind(const Lane *lane)
{
    bool stays_here = lane->decryptor && !lane->scan->job.settings->decrypt.send_to_peers;
    queue_rebind(lane->queue, lane->edition->rules.matcher, stays_here ? NULL : lane->edition->rules.binding);
}

/* No worker waits for another here, since findings carry their plan to the merge. */
static void take_up_edition(Lane *lane, Worker *worker)
{
    Edition *former = lane->edition;
    worker_settle(worker);
    g_mutex_lock(&lane->scan->edition_lock);
    lane->edition = edition_ref(lane->scan->edition);
    g_mutex_unlock(&lane->scan->edition_lock);
    rebind(lane);
    worker_replan(worker, lane->edition->plan, lane->edition->eve);
    edition_unref(former);
}

static void inspect(const Lane *lane, Worker *worker, const PacketRun *run)
{
    if (lane->router)
        shard_router_take(lane->router, worker, run);
    else
        worker_take(worker, run);
}

static void start_decrypting(Lane *lane, Worker *worker)
{
    const Scan *scan = lane->scan;
    const ScanSettings *settings = scan->job.settings;
    if (lane->router)
        shard_router_keep_home(lane->router);
    worker_settle(worker);
    lane->decryptor = decryptor_new(&(DecryptorSetup){
        .keys = scan->keys,
        .dispatcher = scan->job.dispatcher,
        .settings = &settings->decrypt,
        .flow_settings = &settings->flow,
        .memcap = settings->decrypt.memcap / scan->lane_count,
        .counters = &lane->counters,
    });
    rebind(lane);
}

static void take_decrypted(const Lane *lane, Worker *worker)
{
    for (PacketRun run; decryptor_next(lane->decryptor, &run);)
        inspect(lane, worker, &run);
}

static void take_run(Lane *lane, Worker *worker, const PacketRun *run)
{
    if (lane->edition != lane->scan->edition)
        take_up_edition(lane, worker);
    if (!lane->decryptor && (run->has_secrets || keys_come_first(lane->scan->keys)))
        start_decrypting(lane, worker);
    if (lane->decryptor) {
        decryptor_take(lane->decryptor, run);
        take_decrypted(lane, worker);
    } else {
        inspect(lane, worker, run);
    }
    /* They may be waiting for this lane's open batch, which had better close before a lane is held back. */
    if (findings_exceed(lane->scan, findings_room(lane->scan) / 2))
        worker_settle(worker);
    if (run->paused)
        logs_flush(lane->scan->logs, NULL);
}

static void *run_lane(void *context)
{
    Lane *lane = context;
    Scan *scan = lane->scan;
    WorkerSetup setup = worker_setup(lane);
    Worker *worker = worker_new(&setup);
    g_autoptr(GPtrArray) sifted = g_ptr_array_new();
    for (PacketRun run; feed_next(scan->feed, lane->shard, &lane->counters, &run);) {
        if (scan->job.own_links)
            run = own_links_sift(scan->job.own_links, &run, sifted, &lane->counters);
        take_run(lane, worker, &run);
    }
    if (lane->decryptor && !scan->cancelled) {
        decryptor_finish(lane->decryptor);
        take_decrypted(lane, worker);
    }
    g_clear_pointer(&lane->decryptor, decryptor_free);
    if (!scan->cancelled && lane->router)
        shard_router_finish(lane->router, worker);
    else if (!scan->cancelled)
        worker_finish(worker);
    worker_free(worker);
    lane->batches = queue_counts(lane->queue);
    if (lane->router)
        shard_router_end(lane->router, &lane->batches, &lane->shards);
    return NULL;
}

static bool run_lanes(Scan *scan, GError **error)
{
    unsigned started = 1;
    for (; started < scan->lane_count; started++) {
        Lane *lane = &scan->lanes[started];
        lane->thread = g_thread_try_new("worker", run_lane, lane, error);
        if (!lane->thread) {
            scan_cancel(scan);
            break;
        }
    }
    run_lane(&scan->lanes[0]);
    for (unsigned i = 1; i < started; i++)
        g_thread_join(scan->lanes[i].thread);
    return started == scan->lane_count;
}

void scan_result_add(ScanResult *sum, const ScanResult *part)
{
    counters_add(&sum->counters, &part->counters);
    batch_counts_add(&sum->batches, part->batches);
    shard_counts_add(&sum->shards, &part->shards);
}

static void sum_up(Scan *scan, ScanResult *result)
{
    scan->notices = keys_notices(scan->keys, feed_notices(scan->feed));
    *result = (ScanResult){
        .counters = scan_counters(scan),
        .cancelled = scan->cancelled,
        .faults = feed_faults(scan->feed),
        .notices = scan->notices,
    };
    for (unsigned i = 0; i < scan->lane_count; i++) {
        batch_counts_add(&result->batches, scan->lanes[i].batches);
        shard_counts_add(&result->shards, &scan->lanes[i].shards);
    }
}

bool scan_run(Scan *scan, ScanResult *result, GError **error)
{
    int64_t start_us = g_get_monotonic_time();
    bool ran = run_lanes(scan, error);
    write_stats(scan);
    bool written = logs_finish(scan->logs, ran ? error : NULL);
    sum_up(scan, result);
    if (result->counters.of[COUNT_SHARD_LOST] > 0)
        feed_add_fault(scan->feed,
                       "the input changed during the scan, so a lost peer's work could not be repeated");
    result->seconds = (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;
    return ran && written;
}

void scan_cancel(Scan *scan)
{
    scan->cancelled = true;
    feed_cancel(scan->feed);
    logs_stop_waiting(scan->logs);
    for (unsigned i = 0; i < scan->lane_count; i++) {
        queue_cancel(scan->lanes[i].queue);
        if (scan->lanes[i].router)
            shard_router_cancel(scan->lanes[i].router);
    }
}

ScanProgress scan_progress(const Scan *scan)
{
    return (ScanProgress){ feed_bytes_read(scan->feed), feed_size(scan->feed),
                           merge_alert_count(scan->merge) };
}

Counters scan_counters(const Scan *scan)
{
    Counters sum = { 0 };
    counters_add(&sum, &scan->arbiter_counters);
    for (unsigned i = 0; i < scan->lane_count; i++)
        counters_add(&sum, &scan->lanes[i].counters);
    logs_count(scan->logs, &sum);
    feed_count(scan->feed, &sum);
    return sum;
}
