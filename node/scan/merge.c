#include "node/scan/merge.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

enum { WRITE_SIZE = 256 << 10 };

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
    GString *unwritten; /* whole lines, so that a reader of the log never waits on half of one */
    int fd;
    atomic_int write_error;
    atomic_uint_least64_t alert_count;
};

Merge *merge_new(unsigned shards, Arbiter *arbiter, int fd)
{
    Merge *merge = g_new0(Merge, 1);
    g_mutex_init(&merge->lock);
    merge->shards = g_new0(Shard, shards);
    merge->shard_count = shards;
    merge->arbiter = arbiter;
    merge->unwritten = g_string_new(NULL);
    merge->fd = fd;
    return merge;
}

void merge_free(Merge *merge)
{
    for (unsigned i = 0; i < merge->shard_count; i++) {
        g_queue_clear_full(&merge->shards[i].delivered, (GDestroyNotify)findings_free);
        g_queue_clear_full(&merge->shards[i].taken, (GDestroyNotify)findings_free);
    }
    g_free(merge->shards);
    g_string_free(merge->unwritten, true);
    g_mutex_clear(&merge->lock);
    g_free(merge);
}

static void flush(Merge *merge)
{
    for (size_t done = 0; done < merge->unwritten->len && !merge->write_error;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(write(merge->fd, merge->unwritten->str + done, merge->unwritten->len - done));
        if (written < 0)
            merge->write_error = errno;
        else
            done += (size_t)written;
    }
    g_string_truncate(merge->unwritten, 0);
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

static void consume(Merge *merge, Shard *shard)
{
    Findings *findings = g_queue_peek_head(&shard->taken);
    const Finding *finding = &g_array_index(findings->list, Finding, shard->next);
    if (arbiter_admits(merge->arbiter, finding)) {
        g_string_append_len(merge->unwritten, findings->records->str + finding->record_offset,
                            finding->record_length);
        merge->alert_count++;
    }
    if (merge->unwritten->len >= WRITE_SIZE)
        flush(merge);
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
    return !merge->write_error;
}

uint64_t merge_alert_count(const Merge *merge)
{
    return merge->alert_count;
}

int merge_finish(Merge *merge)
{
    flush(merge);
    return merge->write_error;
}
