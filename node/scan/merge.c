#include "node/scan/merge.h"

#include <stdatomic.h>

#include "node/output/annex.h"

enum { PATIENCE_US = 100000 };

struct Strand {
    GQueue delivered; /* of Findings. This and `reached` are under the lock */
    Position reached;
    GQueue taken;  /* of Findings. This and `next` belong to whoever is merging */
    unsigned next; /* in the first of them */
    atomic_size_t held_size;
};

struct Merge {
    GMutex lock;
    bool merging, has_news;
    GCond merged;
    unsigned held_back;     /* how many threads wait for that */
    atomic_bool is_stalled; /* one has waited in vain, and nothing was written since */
    atomic_size_t held_size;
    GPtrArray *strands;
    GPtrArray *ready; /* the strands that have findings taken; it belongs to whoever is merging */

    Arbiter *arbiter;
    Logs *logs;
    GHashTable *alerted_flows; /* the ids of those that are open; NULL unless flows are logged */
    atomic_uint_least64_t alert_count;
};

static void strand_free(void *data)
{
    Strand *strand = data;
    g_queue_clear_full(&strand->delivered, (GDestroyNotify)findings_free);
    g_queue_clear_full(&strand->taken, (GDestroyNotify)findings_free);
    g_free(strand);
}

Merge *merge_new(Arbiter *arbiter, Logs *logs)
{
    Merge *merge = g_new0(Merge, 1);
    g_mutex_init(&merge->lock);
    g_cond_init(&merge->merged);
    merge->strands = g_ptr_array_new_with_free_func(strand_free);
    merge->ready = g_ptr_array_new();
    merge->arbiter = arbiter;
    merge->logs = logs;
    if (annex_needs(logs_settings(logs)).types >> RECORD_FLOW & 1)
        merge->alerted_flows = g_hash_table_new(NULL, NULL);
    return merge;
}

void merge_free(Merge *merge)
{
    g_ptr_array_unref(merge->strands);
    g_ptr_array_unref(merge->ready);
    g_clear_pointer(&merge->alerted_flows, g_hash_table_unref);
    g_cond_clear(&merge->merged);
    g_mutex_clear(&merge->lock);
    g_free(merge);
}

Strand *merge_add_strand(Merge *merge, Position since)
{
    Strand *strand = g_new(Strand, 1);
    *strand = (Strand){ .reached = since };
    g_mutex_lock(&merge->lock);
    g_ptr_array_add(merge->strands, strand);
    g_mutex_unlock(&merge->lock);
    return strand;
}

static size_t size_of(const Findings *findings)
{
    return sizeof *findings + findings->list->len * sizeof(Finding) + findings->lines.text->len +
           findings->lines.list->len * sizeof(LogLine);
}

size_t strand_held_size(const Strand *strand)
{
    return strand->held_size;
}

size_t merge_held_size(const Merge *merge)
{
    return merge->held_size;
}

static const Finding *next_finding(const Strand *strand)
{
    const Findings *findings = strand->taken.head ? strand->taken.head->data : NULL;
    return findings ? &g_array_index(findings->list, Finding, strand->next) : NULL;
}

/* The strand with the first finding before `limit`, or NULL. */
static Strand *earliest_strand(const Merge *merge, Position limit)
{
    Strand *earliest = NULL;
    for (unsigned i = 0; i < merge->ready->len; i++) {
        const Finding *finding = next_finding(merge->ready->pdata[i]);
        if (finding && position_before(finding->position, limit)) {
            earliest = merge->ready->pdata[i];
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

static void consume(Merge *merge, Strand *strand)
{
    Findings *findings = g_queue_peek_head(&strand->taken);
    const Finding *finding = &g_array_index(findings->list, Finding, strand->next);
    if (admits(merge, findings->plan, finding))
        logs_write(merge->logs, (LineRun){ &findings->lines, finding->first_line, finding->lines_end });
    if (++strand->next == findings->list->len) {
        strand->held_size -= size_of(findings);
        merge->held_size -= size_of(findings);
        merge->is_stalled = false;
        findings_free(g_queue_pop_head(&strand->taken));
        strand->next = 0;
    }
}

/* Under the lock. Returns the position before which every strand's findings are in. */
static Position take_deliveries(Merge *merge)
{
    Position limit = POSITION_LAST;
    g_ptr_array_set_size(merge->ready, 0);
    for (unsigned i = 0; i < merge->strands->len; i++) {
        Strand *strand = merge->strands->pdata[i];
        while (strand->delivered.length > 0)
            g_queue_push_tail_link(&strand->taken, g_queue_pop_head_link(&strand->delivered));
        if (strand->taken.length > 0)
            g_ptr_array_add(merge->ready, strand);
        if (position_before(strand->reached, limit))
            limit = strand->reached;
    }
    merge->has_news = false;
    return limit;
}

bool merge_deliver(Merge *merge, Strand *strand, Findings *findings, Position reached)
{
    g_mutex_lock(&merge->lock);
    if (findings) {
        strand->held_size += size_of(findings);
        merge->held_size += size_of(findings);
        g_queue_push_tail(&strand->delivered, findings);
    }
    strand->reached = reached;
    merge->has_news = true;
    while (merge->has_news && !merge->merging) {
        merge->merging = true;
        Position limit = take_deliveries(merge);
        g_mutex_unlock(&merge->lock);
        for (Strand *earliest; (earliest = earliest_strand(merge, limit));)
            consume(merge, earliest);
        g_mutex_lock(&merge->lock);
        merge->merging = false;
        if (merge->held_back > 0)
            g_cond_broadcast(&merge->merged);
    }
    g_mutex_unlock(&merge->lock);
    return logs_rest(merge->logs);
}

void merge_hold_back(Merge *merge, const Strand *strand, size_t size)
{
    int64_t until_us = g_get_monotonic_time() + PATIENCE_US;
    g_mutex_lock(&merge->lock);
    merge->held_back++;
    while (strand->held_size > size && !merge->is_stalled)
        if (!g_cond_wait_until(&merge->merged, &merge->lock, until_us))
            merge->is_stalled = true;
    merge->held_back--;
    g_mutex_unlock(&merge->lock);
}

uint64_t merge_alert_count(const Merge *merge)
{
    return merge->alert_count;
}
