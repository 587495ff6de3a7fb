#include "node/scan/shard_router.h"

#include "node/base/zone.h"
#include "node/shard/packets.h"

enum { ROUND_US = 4000, PREFETCH_DISTANCE = 12 };

struct ShardRouter {
    Owners *owners;
    ShardMap map;
    GPtrArray *kept;  /* the packets of the run in hand that are for the lane's own worker */
    Position reached; /* by the latest run that was dealt */
    bool has_begun, engages;

    LaneRound round;
    int64_t round_began_us, lap_us;
};

ShardRouter *shard_router_new(const OwnersSetup *setup)
{
    ShardRouter *router = g_new0(ShardRouter, 1);
    router->owners = owners_new(setup);
    router->map = shard_map_new(&setup->job->settings->flow, setup->lane, setup->lane_count);
    router->kept = g_ptr_array_new();
    router->engages = true;
    router->round_began_us = router->lap_us = g_get_monotonic_time();
    return router;
}

void shard_router_free(ShardRouter *router)
{
    owners_free(router->owners);
    shard_map_clear(&router->map);
    g_ptr_array_unref(router->kept);
    g_free(router);
}

/* The time since the last call. */
static double lap(ShardRouter *router)
{
    int64_t before_us = router->lap_us;
    router->lap_us = g_get_monotonic_time();
    return (double)(router->lap_us - before_us);
}

static void end_round(ShardRouter *router)
{
    if (router->engages)
        owners_engage(router->owners, router->reached);
    router->round.elapsed_us = (double)(router->lap_us - router->round_began_us);
    owners_review(router->owners, &router->round);
    router->round = (LaneRound){ 0 };
    router->round_began_us = router->lap_us;
}

static bool any_remote_is(const Owners *owners, RemoteState state)
{
    for (const Owner *owner = owners->list; owner < owners->list + owners->count; owner++)
        if (owner->remote && remote_worker_state(owner->remote) == state)
            return true;
    return false;
}

/* Sees to the remote workers, and goes on doing so for as long as it `must_wait`. */
static void attend(ShardRouter *router, bool (*must_wait)(const Owners *owners))
{
    Owners *owners = router->owners;
    while (!owners->cancelled) {
        for (Owner *owner = owners->list; owner < owners->list + owners->count; owner++)
            if (owner->remote)
                remote_worker_collect(owner->remote);
        lap(router);
        if (router->lap_us - router->round_began_us >= ROUND_US)
            end_round(router);
        owners_recall(owners, router->reached, RECALL_FAILED);
        bool waits = must_wait(owners);
        if (waits)
            bell_wait(owners->bell, ROUND_US);
        router->round.waited_us += lap(router);
        if (!waits)
            return;
    }
}

static bool one_is_coming(const Owners *owners)
{
    return owners->expects_more;
}

static bool one_is_behind(const Owners *owners)
{
    return any_remote_is(owners, REMOTE_BEHIND);
}

static bool one_is_unfinished(const Owners *owners)
{
    for (const Owner *owner = owners->list; owner < owners->list + owners->count; owner++)
        if (owner->remote && remote_worker_state(owner->remote) != REMOTE_FINISHED)
            return true;
    return false;
}

/* The first round has the peers fetch the rules. */
static void begin(ShardRouter *router)
{
    router->has_begun = true;
    end_round(router);
    if (router->owners->setup.job->settings->shards == SHARDS_ALL)
        attend(router, one_is_coming);
}

static unsigned owner_of(ShardRouter *router, const Packet *packet)
{
    if (!packet_may_travel(packet))
        return OWNER_LANE;
    ShardEntry *entry = shard_map_touch(&router->map, packet);
    if (entry->owner == OWNER_VACANT)
        entry->owner = owners_grant(router->owners, packet);
    return entry->owner;
}

/* Returns the run that is left for the lane's own worker. */
static PacketRun deal(ShardRouter *router, const PacketRun *run)
{
    if (router->kept->len < run->count)
        g_ptr_array_set_size(router->kept, (int)run->count);
    Packet **kept = (Packet **)router->kept->pdata;
    size_t count = 0, bytes = 0, sent_bytes = 0;
    for (size_t i = 0; i < run->count; i++) {
        if (i + PREFETCH_DISTANCE < run->count)
            shard_map_prefetch(&router->map, run->packets[i + PREFETCH_DISTANCE]);
        Packet *packet = run->packets[i];
        unsigned number = owner_of(router, packet);
        Owner *owner = number == OWNER_LANE ? NULL : &router->owners->list[number - OWNER_FIRST_LISTED];
        bytes += packet->frame_size;
        if (!owner) {
            kept[count++] = packet;
        } else if (owner->replay) {
            replay_worker_give(owner->replay, packet);
        } else {
            remote_worker_give(owner->remote, packet);
            sent_bytes += packet->frame_size;
        }
    }
    router->round.bytes += (double)bytes;
    router->round.kept_bytes += (double)(bytes - sent_bytes);
    router->reached = run->reached;
    return (PacketRun){ kept, count, run->reached, run->paused };
}

void shard_router_take(ShardRouter *router, Worker *worker, const PacketRun *run)
{
    Owners *owners = router->owners;
    router->round.read_us += lap(router) * owners->setup.lane_count;
    if (run->reached.clock >= ZONE_END)
        shard_router_keep_home(router);
    if (!router->has_begun)
        begin(router);

    PacketRun own = deal(router, run);
    router->round.packed_us += lap(router);
    for (Owner *owner = owners->list; owner < owners->list + owners->count; owner++) {
        if (owner->remote)
            remote_worker_advance(owner->remote, run->reached, router->lap_us);
        else if (owner->replay)
            replay_worker_advance(owner->replay, run->reached);
    }
    worker_take(worker, &own);
    router->round.local_us += lap(router);
    attend(router, one_is_behind);
}

void shard_router_finish(ShardRouter *router, Worker *worker)
{
    Owners *owners = router->owners;
    router->engages = false;
    owners_recall(owners, router->reached, RECALL_UNUSED);
    for (Owner *owner = owners->list; owner < owners->list + owners->count; owner++)
        if (owner->remote)
            remote_worker_finish(owner->remote);
    worker_finish(worker);
    attend(router, one_is_unfinished);
    for (Owner *owner = owners->list; owner < owners->list + owners->count && !owners->cancelled; owner++)
        if (owner->replay)
            replay_worker_finish(owner->replay);
}

void shard_router_keep_home(ShardRouter *router)
{
    Owners *owners = router->owners;
    if (!router->engages)
        return;
    router->engages = owners->expects_more = false;
    owners_recall(owners, router->reached, RECALL_ALL);
    for (Owner *owner = owners->list; owner < owners->list + owners->count; owner++) {
        if (owner->replay) {
            replay_worker_settle(owner->replay);
            queue_rebind(owner->queue, owners->setup.job->matcher, NULL);
        }
    }
}

void shard_router_end(ShardRouter *router, BatchCounts *batches, ShardCounts *shards)
{
    owners_end(router->owners);
    batch_counts_add(batches, router->owners->batches);
    shard_counts_add(shards, &router->owners->shards);
}

void shard_router_cancel(ShardRouter *router)
{
    owners_cancel(router->owners);
}
