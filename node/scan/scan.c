#include "node/scan/scan.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "node/detect/worker.h"
#include "node/scan/merge.h"
#include "proto/error.h"

/* One shard's way through the scan, on one thread. */
typedef struct {
    alignas(64) Counters counters; /* so that no two threads write to one cache line */
    Scan *scan;
    unsigned shard;
    Queue *queue;
    GThread *thread;
} Lane;

struct Scan {
    ScanJob job;
    Feed *feed;
    Plan *plan;
    Eve *eve;
    Arbiter *arbiter;
    Counters arbiter_counters;
    Merge *merge;
    Lane *lanes;
    unsigned lane_count;
    atomic_bool cancelled;
};

Scan *scan_new(const ScanJob *job, GError **error)
{
    const ScanSettings *settings = job->settings;
    unsigned lane_count = MAX(settings->threads, 1);
    Feed *feed = feed_new(job->inputs, &settings->capture, lane_count, error);
    if (!feed)
        return NULL;
    dispatcher_expect(job->dispatcher, feed_size(feed), lane_count);

    Scan *scan = g_new0(Scan, 1);
    scan->job = *job;
    scan->feed = feed;
    scan->plan = plan_new(job->ruleset);
    scan->plan->witness = job->witness;
    scan->eve = eve_new(job->ruleset, &settings->output);
    scan->arbiter = arbiter_new(scan->plan, &settings->detect, &scan->arbiter_counters);
    scan->merge = merge_new(lane_count, scan->arbiter, job->output_fd);
    scan->lanes = g_aligned_alloc(lane_count, sizeof(Lane), alignof(Lane));
    scan->lane_count = lane_count;
    for (unsigned i = 0; i < lane_count; i++)
        scan->lanes[i] = (Lane){ .scan = scan,
                                 .shard = i,
                                 .queue = queue_new(job->dispatcher, job->matcher, job->binding) };
    return scan;
}

void scan_free(Scan *scan)
{
    if (!scan)
        return;
    for (unsigned i = 0; i < scan->lane_count; i++)
        queue_free(scan->lanes[i].queue);
    g_aligned_free(scan->lanes);
    merge_free(scan->merge);
    arbiter_free(scan->arbiter);
    eve_free(scan->eve);
    plan_free(scan->plan);
    feed_free(scan->feed);
    g_free(scan);
}

static void deliver(void *context, Findings *findings, Position reached)
{
    Lane *lane = context;
    if (!merge_deliver(lane->scan->merge, lane->shard, findings, reached))
        scan_cancel(lane->scan);
}

static void *run_lane(void *context)
{
    Lane *lane = context;
    Scan *scan = lane->scan;
    const FlowSettings *flow = &scan->job.settings->flow;
    Worker *worker = worker_new(&(WorkerSetup){
        .plan = scan->plan,
        .eve = scan->eve,
        .flow_settings = flow,
        .host_policy = &scan->job.settings->capture.decode.host_policy,
        .app_settings = &scan->job.settings->app,
        .memcap = (flow->flow_memcap + flow->stream_memcap + flow->reassembly_memcap) / scan->lane_count,
        .queue = lane->queue,
        .counters = &lane->counters,
        .deliver = deliver,
        .context = lane,
    });
    for (PacketRun run; feed_next(scan->feed, lane->shard, &lane->counters, &run);)
        worker_take(worker, &run);
    if (!scan->cancelled)
        worker_finish(worker);
    worker_free(worker);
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

static void sum_up(const Scan *scan, ScanResult *result)
{
    *result = (ScanResult){
        .counters = scan->arbiter_counters,
        .cancelled = scan->cancelled,
        .faults = feed_faults(scan->feed),
        .notices = feed_notices(scan->feed),
    };
    for (unsigned i = 0; i < scan->lane_count; i++) {
        BatchCounts batches = queue_counts(scan->lanes[i].queue);
        counters_add(&result->counters, &scan->lanes[i].counters);
        result->batches.cpu += batches.cpu;
        result->batches.gpu += batches.gpu;
        result->batches.peers += batches.peers;
        result->batches.retried += batches.retried;
    }
}

bool scan_run(Scan *scan, ScanResult *result, GError **error)
{
    int64_t start_us = g_get_monotonic_time();
    bool ran = run_lanes(scan, error);
    int write_error = merge_finish(scan->merge);
    sum_up(scan, result);
    result->seconds = (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;
    if (ran && write_error)
        return FAIL(error, "cannot write %s: %s", scan->job.output_name, g_strerror(write_error));
    return ran;
}

void scan_cancel(Scan *scan)
{
    scan->cancelled = true;
    feed_cancel(scan->feed);
    for (unsigned i = 0; i < scan->lane_count; i++)
        queue_cancel(scan->lanes[i].queue);
}

ScanProgress scan_progress(const Scan *scan)
{
    return (ScanProgress){ feed_bytes_read(scan->feed), feed_size(scan->feed),
                           merge_alert_count(scan->merge) };
}
