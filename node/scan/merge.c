#include "node/scan/merge.h"

#include <stdatomic.h>

#include "node/output/annex.h"

typedef struct {
    GQueue delivered; /* of Findings. This and `reached` are under the lock */
    Position reached;
    GQueue taken;  /* of Findings. This and `next` belong to whoever is merging */
    unsigned next; /* in the first of them */
} Shard;

struct Merge {
    GMutex lock;
    bool merging, has_news;
    Shard *shards;
    unsigned shard_count;

    Arbiter *arbiter;
    Logs *logs;
    GHashTable *alerted_flows; /* the ids of those that are open; NULL unless flows are logged */
    atomic_uint_least64_t alert_count;
};

Merge *merge_new(unsigned shards, Arbiter *arbiter, Logs *logs)
{
    Merge *merge = g_new0(Merge, 1);
    g_mutex_init(&merge->lock);
    merge->shards = g_new0(Shard, shards);
    merge->shard_count = shards;
    merge->arbiter = arbiter;
    merge->logs = logs;
    if (annex_needs(logs_settings(logs)).types >> RECORD_FLOW & 1)
        merge->alerted_flows = g_hash_table_new(NULL, NULL);
    return merge;
}

void merge_free(Merge *merge)
{
    for (unsigned i = 0; i < merge->shard_count; i++) {
        g_queue_clear_full(&merge->shards[i].delivered, (GDestroyNotify)findings_free);
        g_queue_clear_full(&merge->shards[i].taken, (GDestroyNotify)findings_free);
    }
    g_free(merge->shards);
    g_clear_pointer(&merge->alerted_flows, g_hash_table_unref);
    g_mutex_clear(&merge->lock);
    g_free(merge);
}

static const Finding *next_finding(const Shard *shard)
{
    const Findings *findings = shard->taken.head ? shard->taken.head->data : NULL;
    return findings ? &g_array_index(findings->list, Finding, shard->next) : NULL;
}

/* The shard with the first finding before `limit`, or NULL. */
static Shard *earliest_shard(const Merge *merge, Position limit)
{
    Shard *earliest = NULL;
    for (unsigned i = 0; i < merge->shard_count; i++) {
        const Finding *finding = next_finding(&merge->shards[i]);
        if (finding && position_before(finding->position, limit)) {
            earliest = &merge->shards[i];
            limit = finding->position;
        }
    }
    return earliest;
}

static bool admits(Merge *merge, Plan *plan, const Finding *finding)
{
    void *flow = GSIZE_TO_POINTER(finding->flow_id);
    switch (finding->kind) {
    case FINDING_RECORDS:
        return true;
    case FINDING_END_IF_QUIET:
        return !g_hash_table_contains(merge->alerted_flows, flow);
    case FINDING_END_IF_ALERTED:
        return g_hash_table_remove(merge->alerted_flows, flow);
    default:
        if (!arbiter_admits(merge->arbiter, plan, finding))
            return false;
        if (merge->alerted_flows && finding->has_flow)
            g_hash_table_add(merge->alerted_flows, flow);
        merge->alert_count++;
        return true;
    }
}

static void consume(Merge *merge, Shard *shard)
{
    Findings *findings = g_queue_peek_head(&shard->taken);
    const Finding *finding = &g_array_index(findings->list, Finding, shard->next);
    if (admits(merge, findings->plan, finding))
        logs_write(merge->logs, (LineRun){ &findings->lines, finding->first_line, finding->lines_end });
    if (++shard->next == findings->list->len) {
        findings_free(g_queue_pop_head(&shard->taken));
        shard->next = 0;
    }
}

/* Under the lock. Returns the position before which every shard's findings are in. */
static Position take_deliveries(Merge *merge)
{
    Position limit = POSITION_LAST;
    for (unsigned i = 0; i < merge->shard_count; i++) {
        Shard *shard = &merge->shards[i];
        while (shard->delivered.length > 0)
            g_queue_push_tail_link(&shard->taken, g_queue_pop_head_link(&shard->delivered));
        if (position_before(shard->reached, limit))
            limit = shard->reached;
    }
    merge->has_news = false;
    return limit;
}

bool merge_deliver(Merge *merge, unsigned shard, Findings *findings, Position reached)
{
    g_mutex_lock(&merge->lock);
    if (findings)
        g_queue_push_tail(&merge->shards[shard].delivered, findings);
    merge->shards[shard].reached = reached;
    merge->has_news = true;
    while (merge->has_news && !merge->merging) {
        merge->merging = true;
        Position limit = take_deliveries(merge);
        g_mutex_unlock(&merge->lock);
        for (Shard *earliest; (earliest = earliest_shard(merge, limit));)
            consume(merge, earliest);
        g_mutex_lock(&merge->lock);
        merge->merging = false;
    }
    g_mutex_unlock(&merge->lock);
    return logs_rest(merge->logs);
}

uint64_t merge_alert_count(const Merge *merge)
{
    return merge->alert_count;
}
