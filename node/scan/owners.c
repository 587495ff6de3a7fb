#include "node/scan/owners.h"

#include <math.h>

enum {
    MAX_REMOTE_WORKERS = 16,
    SILENCE_LIMIT_US = 30 * G_USEC_PER_SEC,
    SETBACK_US = G_USEC_PER_SEC / 4, /* before the next engagement; it doubles with each recall */
    MAX_DOUBLINGS = 10,
    ENCRYPTED_PREFERENCE = 3, /* how many times likelier than another such a shard is to stay */
    LINK_HEADROOM = 4, /* a link must pay at this fraction of its rate, since one busy shard can fill it */
};

Owners *owners_new(const OwnersSetup *setup)
{
    Owners *owners = g_new0(Owners, 1);
    owners->setup = *setup;
    owners->bell = bell_new();
    g_mutex_init(&owners->lock);
    return owners;
}

static void release_remote(Owners *owners, Owner *owner)
{
    owners->batches.peers += remote_worker_batches(owner->remote);
    owners->shards.bytes_sent += remote_worker_bytes_sent(owner->remote);
    g_clear_pointer(&owner->remote, remote_worker_free);
    owner->partner.weight = 0;
}

void owners_end(Owners *owners)
{
    for (Owner *owner = owners->list; owner < owners->list + owners->count; owner++) {
        if (owner->remote) {
            owners->shards.peers += owner->assignment->grants->len;
            release_remote(owners, owner);
        }
        g_clear_pointer(&owner->replay, replay_worker_free);
        if (owner->queue)
            batch_counts_add(&owners->batches, queue_counts(owner->queue));
    }
}

void owners_free(Owners *owners)
{
    for (Owner *owner = owners->list; owner < owners->list + owners->count; owner++) {
        g_clear_pointer(&owner->queue, queue_free);
        assignment_free(owner->assignment);
    }
    bell_unref(owners->bell);
    g_mutex_clear(&owners->lock);
    g_free(owners);
}

void owners_cancel(Owners *owners)
{
    g_mutex_lock(&owners->lock);
    owners->cancelled = true;
    for (Owner *owner = owners->list; owner < owners->list + MAX_OWNERS; owner++)
        if (owner->queue)
            queue_cancel(owner->queue);
    g_mutex_unlock(&owners->lock);
    bell_ring(owners->bell);
}

static bool is_probably_encrypted(const Owners *owners, const Endpoints *ends)
{
    AppProto proto = ends->ip_proto == IPPROTO_TCP ? APP_TLS : APP_QUIC;
    const DetectionPorts *ports = &owners->setup.model.app_settings->ports[proto];
    for (unsigned i = 0; i < ports->count; i++)
        if (ports->of[i] == ends->source_port || ports->of[i] == ends->destination_port)
            return true;
    return false;
}

/*
 * Encrypted bytes cost as much to send as any, and little to inspect, so the lane keeps such shards first.
 * This gives the factor by which one is less likely to leave than another.
 */
static double reluctance(const Owners *owners)
{
    double away = 0;
    for (unsigned i = 0; i < owners->count; i++)
        away += owners->list[i].partner.weight;
    double encrypted_away = 1 - ENCRYPTED_PREFERENCE * (1 - away);
    return encrypted_away > 0 ? away / encrypted_away : INFINITY;
}

/* Steps of the golden ratio fill an interval more evenly than chance would. */
unsigned owners_grant(Owners *owners, const Packet *packet)
{
    double left = owners->dice = fmod(owners->dice + 0.6180339887498949, 1);
    if (is_probably_encrypted(owners, &packet->header.ends))
        left *= reluctance(owners);
    for (unsigned i = 0; i < owners->count; i++) {
        left -= owners->list[i].partner.weight;
        if (left < 0) {
            g_array_append_val(owners->list[i].assignment->grants, packet->header.position.serial);
            return OWNER_FIRST_LISTED + i;
        }
    }
    owners->shards.local++;
    return OWNER_LANE;
}

/* Engaging */

static bool sends_all(const Owners *owners)
{
    return owners->setup.job->settings->shards == SHARDS_ALL;
}

/* With 0 for any helper. */
static unsigned count_remotes(const Owners *owners, uint64_t helper)
{
    unsigned count = 0;
    for (const Owner *owner = owners->list; owner < owners->list + owners->count; owner++)
        count += owner->remote && (!helper || owner->helper.id == helper);
    return count;
}

static double core_share(const Helper *helper, unsigned workers)
{
    return MIN((double)helper->threads / MAX(workers, 1), 1);
}

static bool engage(Owners *owners, const Helper *helper, double capacity, Position reached)
{
    const OwnersSetup *setup = &owners->setup;
    Helpers *helpers = setup->job->helpers;
    if (owners->count == MAX_OWNERS || count_remotes(owners, 0) == MAX_REMOTE_WORKERS)
        return false;
    WorkerPipe *pipe =
        helpers->engage(helpers, helper->id, setup->job->binding, setup->shard_settings, owners->bell);
    if (!pipe)
        return false;
    Owner *owner = &owners->list[owners->count++];
    bool logs_flows = eve_needs(setup->model.eve)->types >> RECORD_FLOW & 1;
    owner->assignment = assignment_new(&setup->output, reached);
    owner->remote =
        remote_worker_new(pipe, owner->assignment, setup->model.plan, logs_flows, !sends_all(owners));
    owner->helper = *helper;
    owner->partner.capacity = capacity;
    return true;
}

/* Together, the lanes give each of the peer's threads a worker. */
static void engage_at(Owners *owners, const Helper *helper, Position reached)
{
    unsigned lanes = owners->setup.lane_count, wanted = (helper->threads + lanes - 1) / lanes;
    double capacity = share_first_guess(&owners->gauge, core_share(helper, wanted * lanes));
    if (helper->capacity > 0 && !(helper->deserves_a_try && share_can_afford_a_try(&owners->gauge)))
        capacity = MIN(capacity, helper->capacity);
    if (sends_all(owners) || share_would_pay(&owners->gauge, wanted * capacity, helper->wire_pace))
        while (count_remotes(owners, helper->id) < wanted && engage(owners, helper, capacity, reached))
            ;
}

void owners_engage(Owners *owners, Position reached)
{
    const ScanJob *job = owners->setup.job;
    g_autoptr(GArray) helpers = job->helpers->list(job->helpers, job->binding);
    owners->expects_more = false;
    for (unsigned i = 0; i < helpers->len; i++) {
        const Helper *helper = &g_array_index(helpers, Helper, i);
        owners->expects_more |= !helper->is_ready;
        if (helper->is_ready && g_get_monotonic_time() >= owners->engages_from_us)
            engage_at(owners, helper, reached);
        for (Owner *owner = owners->list; owner < owners->list + owners->count; owner++)
            if (owner->helper.id == helper->id)
                owner->helper = *helper;
    }
}

/* Measuring */

static void measure(const Owners *owners, Owner *owner, double elapsed_us, int64_t now_us)
{
    PartnerRound round = remote_worker_take_round(owner->remote, now_us);
    round.core_share = core_share(&owner->helper, owner->helper.workers);
    round.wire_pace = owner->helper.wire_pace;
    share_measure_partner(&owner->partner, &round, elapsed_us);
    double safe_rate = round.link_rate / LINK_HEADROOM;
    if (safe_rate > 0 && !share_would_pay(&owners->gauge, safe_rate * count_remotes(owners, owner->helper.id),
                                          round.wire_pace)) {
        owner->is_too_far = true;
        owner->partner.capacity = safe_rate;
    }
}

static double remaining_bytes(const Owners *owners)
{
    double size = (double)feed_size(owners->setup.feed), read = (double)feed_bytes_read(owners->setup.feed);
    return owners->gauge.bytes * MAX(size - read, 0) / MAX(read, 1);
}

void owners_review(Owners *owners, const LaneRound *round)
{
    Partner *partners[MAX_OWNERS];
    size_t count = 0;
    int64_t now_us = g_get_monotonic_time();
    share_measure_lane(&owners->gauge, round);
    owners->gauge.remaining_bytes = remaining_bytes(owners);
    for (Owner *owner = owners->list; owner < owners->list + owners->count; owner++) {
        if (!owner->remote)
            continue;
        measure(owners, owner, round->elapsed_us, now_us);
        owners->expects_more |= remote_worker_state(owner->remote) == REMOTE_STARTING;
        partners[count++] = &owner->partner;
    }
    if (sends_all(owners))
        share_all_out(partners, count);
    else
        share_out(&owners->gauge, partners, count, round->elapsed_us);
}

/* Recalling */

static bool is_too_slow(const Owner *owner)
{
    return owner->is_too_far || owner->partner.is_to_be_recalled;
}

static bool has_failed(const Owner *owner)
{
    RemoteState state = remote_worker_state(owner->remote);
    return state == REMOTE_LOST ||
           (state != REMOTE_FINISHED &&
            (is_too_slow(owner) || owner->partner.latest.silent_us > SILENCE_LIMIT_US));
}

static bool is_due(const Owner *owner, Recall which)
{
    return which == RECALL_ALL || (which == RECALL_UNUSED && owner->assignment->grants->len == 0) ||
           has_failed(owner);
}

static ReplayWorker *replace(Owners *owners, Owner *owner)
{
    const ScanJob *job = owners->setup.job;
    g_mutex_lock(&owners->lock);
    owner->queue = queue_new(job->dispatcher, job->matcher, job->binding);
    if (owners->cancelled)
        queue_cancel(owner->queue);
    g_mutex_unlock(&owners->lock);
    owners->shards.local += owner->assignment->grants->len;
    owners->shards.retried += owner->assignment->grants->len;
    return owner->replay = replay_worker_new(owner->assignment, &owners->setup.model, owner->queue);
}

static void dismiss(Owners *owners, Owner *owner, GPtrArray *replays)
{
    Helpers *helpers = owners->setup.job->helpers;
    if (is_too_slow(owner))
        helpers->note_slow(helpers, owner->helper.id, owner->partner.capacity);
    release_remote(owners, owner);
    if (owner->assignment->grants->len > 0)
        g_ptr_array_add(replays, replace(owners, owner));
    else
        assignment_deliver(owner->assignment, NULL, POSITION_LAST, &(Counters){ 0 });
}

static void catch_up(Owners *owners, GPtrArray *replays, Position reached)
{
    const OwnersSetup *setup = &owners->setup;
    ShardMap map = shard_map_new(&setup->job->settings->flow, setup->lane, setup->lane_count);
    replay_workers_catch_up(replays, setup->job, &map, reached, &owners->cancelled);
    shard_map_clear(&map);
}

void owners_recall(Owners *owners, Position reached, Recall which)
{
    g_autoptr(GPtrArray) replays = NULL;
    for (Owner *owner = owners->list; owner < owners->list + owners->count; owner++) {
        if (!owner->remote || !is_due(owner, which))
            continue;
        replays = replays ? replays : g_ptr_array_new();
        dismiss(owners, owner, replays);
    }
    if (!replays)
        return;
    if (replays->len > 0)
        catch_up(owners, replays, reached);
    owners->engages_from_us = g_get_monotonic_time() + ((int64_t)SETBACK_US << owners->setbacks);
    owners->setbacks += owners->setbacks < MAX_DOUBLINGS;
}
