#include "node/daemon/vitals.h"

#include "node/control/scans/jobs.h"
#include "node/control/sensor/node_sensor.h"
#include "node/control/work_links.h"

enum { RATE_PERIOD_MS = 1000 };

static void rate_update(Rate *rate, uint64_t total)
{
    int64_t period_ms = steady_ms() - rate->taken_ms;
    if (period_ms >= RATE_PERIOD_MS)
        *rate = (Rate){ (total - rate->total) * 1000 / period_ms, total, rate->taken_ms + period_ms };
}

static unsigned count_mismatches(const GArray *peers)
{
    unsigned count = 0;
    for (guint i = 0; i < peers->len; i++)
        count += g_array_index(peers, PeerStatus, i).is_incompatible;
    return count;
}

static Vitals measure(const Node *node, const PeersStatus *served)
{
    ScanProgress scanned = jobs_progress(node->jobs);
    Counters live = { 0 };
    node_sensor_count(node->node_sensor, &live);
    Vitals vitals = {
        .jobs = jobs_count(node->jobs),
        .bytes_scanned = scanned.bytes_read + live.of[COUNT_BYTES],
        .alerts = scanned.alerts + live.of[COUNT_ALERTS],
        .batches_served = served->batches_served,
        .bytes_served = served->bytes_served,
        .batches_queued = served->queued,
    };
    g_strlcpy(vitals.engine, dispatcher_status(node->dispatcher).gpus > 0 ? "gpu" : "cpu",
              sizeof vitals.engine);
    return vitals;
}

void vitals_update(Node *node)
{
    work_links_seek(node->work_links, jobs_count(node->jobs) > 0);
    work_links_step(node->work_links);
    PeersStatus served = peers_status(node->peers);
    node->vitals = measure(node, &served);
    rate_update(&node->throughput, node->vitals.bytes_scanned + node->vitals.bytes_served);
    cluster_set_mismatches(node->cluster, count_mismatches(served.peers));
    cluster_set_vitals(node->cluster, &node->vitals);
    g_array_unref(served.peers);
}
