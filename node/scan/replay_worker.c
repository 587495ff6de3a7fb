#include "node/scan/replay_worker.h"

#include "node/shard/packets.h"

enum { OWNER_OTHER = OWNER_VACANT + 1, FIRST_REPLAY };

struct ReplayWorker {
    Assignment *assignment;
    Worker *worker;
    Counters counters;
    GPtrArray *packets; /* of the run in hand */

    Position delivered; /* the remote worker's findings before this are in the merge, */
    uint64_t tied;      /* and so many at it */
    unsigned next_grant;
    Fingerprint given;
};

static bool is_repeated(ReplayWorker *replay, const Finding *finding)
{
    if (position_before(finding->position, replay->delivered))
        return true;
    bool is_tied = replay->tied > 0 && !position_before(replay->delivered, finding->position);
    replay->tied -= is_tied;
    return is_tied;
}

static void deliver(void *context, Findings *findings, Position reached)
{
    ReplayWorker *replay = context;
    if (findings) {
        unsigned repeated = 0;
        while (repeated < findings->list->len &&
               is_repeated(replay, &g_array_index(findings->list, Finding, repeated)))
            repeated++;
        if (g_array_remove_range(findings->list, 0, repeated)->len == 0)
            findings_free(g_steal_pointer(&findings));
    }
    assignment_deliver(replay->assignment, findings, reached, &replay->counters);
}

ReplayWorker *replay_worker_new(Assignment *assignment, const WorkerSetup *model, Queue *queue)
{
    ReplayWorker *replay = g_new(ReplayWorker, 1);
    *replay =
        (ReplayWorker){ assignment, .packets = g_ptr_array_new(), assignment->reached, assignment->tied };
    WorkerSetup setup = *model;
    setup.queue = queue;
    setup.counters = &replay->counters;
    setup.deliver = deliver;
    setup.context = replay;
    replay->worker = worker_new(&setup);
    return replay;
}

void replay_worker_free(ReplayWorker *replay)
{
    worker_free(replay->worker);
    g_ptr_array_unref(replay->packets);
    g_free(replay);
}

void replay_worker_give(ReplayWorker *replay, Packet *packet)
{
    g_ptr_array_add(replay->packets, packet);
}

void replay_worker_advance(ReplayWorker *replay, Position reached)
{
    GPtrArray *packets = replay->packets;
    worker_take(replay->worker, &(PacketRun){ (Packet **)packets->pdata, packets->len, reached });
    g_ptr_array_set_size(packets, 0);
}

void replay_worker_settle(ReplayWorker *replay)
{
    worker_settle(replay->worker);
}

void replay_worker_finish(ReplayWorker *replay)
{
    worker_finish(replay->worker);
}

/* Who got the shard that this packet found vacant, the first time round. */
static unsigned former_owner(GPtrArray *replays, const Packet *packet)
{
    for (unsigned i = 0; i < replays->len; i++) {
        ReplayWorker *replay = replays->pdata[i];
        const GArray *grants = replay->assignment->grants;
        if (replay->next_grant < grants->len &&
            g_array_index(grants, uint64_t, replay->next_grant) <= packet->header.position.serial) {
            replay->next_grant++;
            return FIRST_REPLAY + i;
        }
    }
    return OWNER_OTHER;
}

static void deal_again(GPtrArray *replays, ShardMap *map, Packet *packet)
{
    ShardEntry *entry = packet_may_travel(packet) ? shard_map_touch(map, packet) : NULL;
    if (entry && entry->owner == OWNER_VACANT)
        entry->owner = former_owner(replays, packet);
    if (!entry || entry->owner == OWNER_OTHER)
        return;
    ReplayWorker *replay = replays->pdata[entry->owner - FIRST_REPLAY];
    fingerprint_add(&replay->given, packet);
    replay_worker_give(replay, packet);
}

static void count_losses(const ReplayWorker *replay)
{
    Fingerprint first = replay->assignment->given, again = replay->given;
    if (first.count != again.count || first.sum != again.sum)
        counters_raise(replay->assignment->output->counters, COUNT_SHARD_LOST,
                       again.count < first.count ? first.count - again.count : first.count);
}

void replay_workers_catch_up(GPtrArray *replays, const ScanJob *job, ShardMap *map, Position until,
                             const atomic_bool *cancelled)
{
    g_autoptr(Feed) feed = feed_new(job->inputs, &job->settings->capture, 1, NULL);
    Counters counted_before = { 0 };
    bool is_there = false;
    for (PacketRun run; feed && !is_there && !*cancelled && feed_next(feed, 0, &counted_before, &run);) {
        for (size_t i = 0; i < run.count && run.packets[i]->header.position.serial < until.serial; i++)
            deal_again(replays, map, run.packets[i]);
        is_there = run.reached.serial >= until.serial;
        for (unsigned i = 0; i < replays->len; i++)
            replay_worker_advance(replays->pdata[i], is_there ? until : run.reached);
    }
    for (unsigned i = 0; i < replays->len && !*cancelled; i++)
        count_losses(replays->pdata[i]);
}
