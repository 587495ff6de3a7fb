#include "node/scan/understudy.h"

#include "node/shard/packets.h"

enum { OWNER_OTHER = OWNER_VACANT + 1, FIRST_UNDERSTUDY };

struct Understudy {
    Docket *docket;
    Worker *worker;
    Counters counters;
    GPtrArray *packets; /* of the run in hand */

    Position delivered; /* the remote worker's findings before this are in the merge, */
    uint64_t tied;      /* and so many at it */
    unsigned next_grant;
    Fingerprint given;
};

static bool is_repeated(Understudy *understudy, const Finding *finding)
{
    if (position_before(finding->position, understudy->delivered))
        return true;
    bool is_tied = understudy->tied > 0 && !position_before(understudy->delivered, finding->position);
    understudy->tied -= is_tied;
    return is_tied;
}

static void deliver(void *context, Findings *findings, Position reached)
{
    Understudy *understudy = context;
    if (findings) {
        unsigned repeated = 0;
        while (repeated < findings->list->len &&
               is_repeated(understudy, &g_array_index(findings->list, Finding, repeated)))
            repeated++;
        if (g_array_remove_range(findings->list, 0, repeated)->len == 0)
            findings_free(g_steal_pointer(&findings));
    }
    docket_deliver(understudy->docket, findings, reached, &understudy->counters);
}

Understudy *understudy_new(Docket *docket, const WorkerSetup *model, Queue *queue)
{
    Understudy *understudy = g_new(Understudy, 1);
    *understudy = (Understudy){ docket, .packets = g_ptr_array_new(), docket->reached, docket->tied };
    WorkerSetup setup = *model;
    setup.queue = queue;
    setup.counters = &understudy->counters;
    setup.deliver = deliver;
    setup.context = understudy;
    understudy->worker = worker_new(&setup);
    return understudy;
}

void understudy_free(Understudy *understudy)
{
    worker_free(understudy->worker);
    g_ptr_array_unref(understudy->packets);
    g_free(understudy);
}

void understudy_give(Understudy *understudy, Packet *packet)
{
    g_ptr_array_add(understudy->packets, packet);
}

void understudy_advance(Understudy *understudy, Position reached)
{
    GPtrArray *packets = understudy->packets;
    worker_take(understudy->worker, &(PacketRun){ (Packet **)packets->pdata, packets->len, reached });
    g_ptr_array_set_size(packets, 0);
}

void understudy_settle(Understudy *understudy)
{
    worker_settle(understudy->worker);
}

void understudy_finish(Understudy *understudy)
{
    worker_finish(understudy->worker);
}

/* Who got the shard that this packet found vacant, the first time round. */
static unsigned former_owner(GPtrArray *understudies, const Packet *packet)
{
    for (unsigned i = 0; i < understudies->len; i++) {
        Understudy *understudy = understudies->pdata[i];
        const GArray *grants = understudy->docket->grants;
        if (understudy->next_grant < grants->len &&
            g_array_index(grants, uint64_t, understudy->next_grant) <= packet->header.position.serial) {
            understudy->next_grant++;
            return FIRST_UNDERSTUDY + i;
        }
    }
    return OWNER_OTHER;
}

static void deal_again(GPtrArray *understudies, ShardMap *map, Packet *packet)
{
    ShardEntry *entry = packet_may_travel(packet) ? shard_map_touch(map, packet) : NULL;
    if (entry && entry->owner == OWNER_VACANT)
        entry->owner = former_owner(understudies, packet);
    if (!entry || entry->owner == OWNER_OTHER)
        return;
    Understudy *understudy = understudies->pdata[entry->owner - FIRST_UNDERSTUDY];
    fingerprint_add(&understudy->given, packet);
    understudy_give(understudy, packet);
}

static void count_losses(const Understudy *understudy)
{
    Fingerprint first = understudy->docket->given, again = understudy->given;
    if (first.count != again.count || first.sum != again.sum)
        understudy->docket->outfall->counters->of[COUNT_SHARD_LOST] +=
            again.count < first.count ? first.count - again.count : first.count;
}

void understudies_catch_up(GPtrArray *understudies, const ScanJob *job, ShardMap *map, Position until,
                           const atomic_bool *cancelled)
{
    g_autoptr(Feed) feed = feed_new(job->inputs, &job->settings->capture, 1, NULL);
    Counters counted_before = { 0 };
    bool is_there = false;
    for (PacketRun run; feed && !is_there && !*cancelled && feed_next(feed, 0, &counted_before, &run);) {
        for (size_t i = 0; i < run.count && run.packets[i]->header.position.serial < until.serial; i++)
            deal_again(understudies, map, run.packets[i]);
        is_there = run.reached.serial >= until.serial;
        for (unsigned i = 0; i < understudies->len; i++)
            understudy_advance(understudies->pdata[i], is_there ? until : run.reached);
    }
    for (unsigned i = 0; i < understudies->len && !*cancelled; i++)
        count_losses(understudies->pdata[i]);
}
