#include "node/scan/foreman.h"

#include "node/base/zone.h"
#include "node/shard/packets.h"

enum { ROUND_US = 4000, PREFETCH_DISTANCE = 12 };

struct Foreman {
    Staff *staff;
    ShardMap map;
    GPtrArray *kept;  /* the packets of the run in hand that are for the lane's own worker */
    Position reached; /* by the latest run that was dealt */
    bool has_begun, hires;

    LaneRound round;
    int64_t round_began_us, lap_us;
};

Foreman *foreman_new(const StaffSetup *setup)
{
    Foreman *foreman = g_new0(Foreman, 1);
    foreman->staff = staff_new(setup);
    foreman->map = shard_map_new(&setup->job->settings->flow, setup->lane, setup->lane_count);
    foreman->kept = g_ptr_array_new();
    foreman->hires = true;
    foreman->round_began_us = foreman->lap_us = g_get_monotonic_time();
    return foreman;
}

void foreman_free(Foreman *foreman)
{
    staff_free(foreman->staff);
    shard_map_clear(&foreman->map);
    g_ptr_array_unref(foreman->kept);
    g_free(foreman);
}

/* The time since the last call. */
static double lap(Foreman *foreman)
{
    int64_t before_us = foreman->lap_us;
    foreman->lap_us = g_get_monotonic_time();
    return (double)(foreman->lap_us - before_us);
}

static void end_round(Foreman *foreman)
{
    if (foreman->hires)
        staff_hire(foreman->staff, foreman->reached);
    foreman->round.elapsed_us = (double)(foreman->lap_us - foreman->round_began_us);
    staff_review(foreman->staff, &foreman->round);
    foreman->round = (LaneRound){ 0 };
    foreman->round_began_us = foreman->lap_us;
}

static bool any_deputy_is(const Staff *staff, DeputyState state)
{
    for (const Desk *desk = staff->desks; desk < staff->desks + staff->count; desk++)
        if (desk->deputy && deputy_state(desk->deputy) == state)
            return true;
    return false;
}

/* Sees to the deputies, and goes on doing so for as long as it `must_wait`. */
static void attend(Foreman *foreman, bool (*must_wait)(const Staff *staff))
{
    Staff *staff = foreman->staff;
    while (!staff->cancelled) {
        for (Desk *desk = staff->desks; desk < staff->desks + staff->count; desk++)
            if (desk->deputy)
                deputy_collect(desk->deputy);
        lap(foreman);
        if (foreman->lap_us - foreman->round_began_us >= ROUND_US)
            end_round(foreman);
        staff_recall(staff, foreman->reached, RECALL_FAILED);
        bool waits = must_wait(staff);
        if (waits)
            bell_wait(staff->bell, ROUND_US);
        foreman->round.waited_us += lap(foreman);
        if (!waits)
            return;
    }
}

static bool one_is_coming(const Staff *staff)
{
    return staff->expects_more;
}

static bool one_is_behind(const Staff *staff)
{
    return any_deputy_is(staff, DEPUTY_BEHIND);
}

static bool one_is_unfinished(const Staff *staff)
{
    for (const Desk *desk = staff->desks; desk < staff->desks + staff->count; desk++)
        if (desk->deputy && deputy_state(desk->deputy) != DEPUTY_FINISHED)
            return true;
    return false;
}

/* The first round has the peers fetch the rules. */
static void begin(Foreman *foreman)
{
    foreman->has_begun = true;
    end_round(foreman);
    if (foreman->staff->setup.job->settings->shards == SHARDS_ALL)
        attend(foreman, one_is_coming);
}

static unsigned owner_of(Foreman *foreman, const Packet *packet)
{
    if (!packet_may_travel(packet))
        return OWNER_LANE;
    ShardEntry *entry = shard_map_touch(&foreman->map, packet);
    if (entry->owner == OWNER_VACANT)
        entry->owner = staff_grant(foreman->staff, packet);
    return entry->owner;
}

/* Returns the run that is left for the lane's own worker. */
static PacketRun deal(Foreman *foreman, const PacketRun *run)
{
    if (foreman->kept->len < run->count)
        g_ptr_array_set_size(foreman->kept, (int)run->count);
    Packet **kept = (Packet **)foreman->kept->pdata;
    size_t count = 0, bytes = 0, sent_bytes = 0;
    for (size_t i = 0; i < run->count; i++) {
        if (i + PREFETCH_DISTANCE < run->count)
            shard_map_prefetch(&foreman->map, run->packets[i + PREFETCH_DISTANCE]);
        Packet *packet = run->packets[i];
        unsigned owner = owner_of(foreman, packet);
        Desk *desk = owner == OWNER_LANE ? NULL : &foreman->staff->desks[owner - FIRST_DESK];
        bytes += packet->frame_size;
        if (!desk) {
            kept[count++] = packet;
        } else if (desk->understudy) {
            understudy_give(desk->understudy, packet);
        } else {
            deputy_give(desk->deputy, packet);
            sent_bytes += packet->frame_size;
        }
    }
    foreman->round.bytes += (double)bytes;
    foreman->round.kept_bytes += (double)(bytes - sent_bytes);
    foreman->reached = run->reached;
    return (PacketRun){ kept, count, run->reached, run->paused };
}

void foreman_take(Foreman *foreman, Worker *worker, const PacketRun *run)
{
    Staff *staff = foreman->staff;
    foreman->round.read_us += lap(foreman) * staff->setup.lane_count;
    if (run->reached.clock >= ZONE_END)
        foreman_keep_home(foreman);
    if (!foreman->has_begun)
        begin(foreman);

    PacketRun own = deal(foreman, run);
    foreman->round.packed_us += lap(foreman);
    for (Desk *desk = staff->desks; desk < staff->desks + staff->count; desk++) {
        if (desk->deputy)
            deputy_advance(desk->deputy, run->reached, foreman->lap_us);
        else if (desk->understudy)
            understudy_advance(desk->understudy, run->reached);
    }
    worker_take(worker, &own);
    foreman->round.local_us += lap(foreman);
    attend(foreman, one_is_behind);
}

void foreman_finish(Foreman *foreman, Worker *worker)
{
    Staff *staff = foreman->staff;
    foreman->hires = false;
    staff_recall(staff, foreman->reached, RECALL_UNUSED);
    for (Desk *desk = staff->desks; desk < staff->desks + staff->count; desk++)
        if (desk->deputy)
            deputy_finish(desk->deputy);
    worker_finish(worker);
    attend(foreman, one_is_unfinished);
    for (Desk *desk = staff->desks; desk < staff->desks + staff->count && !staff->cancelled; desk++)
        if (desk->understudy)
            understudy_finish(desk->understudy);
}

void foreman_keep_home(Foreman *foreman)
{
    Staff *staff = foreman->staff;
    if (!foreman->hires)
        return;
    foreman->hires = staff->expects_more = false;
    staff_recall(staff, foreman->reached, RECALL_ALL);
    for (Desk *desk = staff->desks; desk < staff->desks + staff->count; desk++) {
        if (desk->understudy) {
            understudy_settle(desk->understudy);
            queue_rebind(desk->queue, staff->setup.job->matcher, NULL);
        }
    }
}

void foreman_retire(Foreman *foreman, BatchCounts *batches, ShardCounts *shards)
{
    staff_disband(foreman->staff);
    batch_counts_add(batches, foreman->staff->batches);
    shard_counts_add(shards, &foreman->staff->shards);
}

void foreman_cancel(Foreman *foreman)
{
    staff_cancel(foreman->staff);
}
