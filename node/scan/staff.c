#include "node/scan/staff.h"

#include <math.h>

#include "node/output/annex.h"

enum {
    MAX_DEPUTIES = 16,
    SILENCE_LIMIT_US = 30 * G_USEC_PER_SEC,
    SETBACK_US = G_USEC_PER_SEC / 4, /* before the next hire; it doubles with each recall */
    MAX_DOUBLINGS = 10,
    ENCRYPTED_PREFERENCE = 3, /* how many times likelier than another such a shard is to stay */
    LINK_HEADROOM = 4, /* a link must pay at this fraction of its rate, since one busy shard can fill it */
};

Staff *staff_new(const StaffSetup *setup)
{
    Staff *staff = g_new0(Staff, 1);
    staff->setup = *setup;
    staff->bell = bell_new();
    g_mutex_init(&staff->lock);
    return staff;
}

static void release_deputy(Staff *staff, Desk *desk)
{
    staff->batches.peers += deputy_batches(desk->deputy);
    staff->shards.bytes_sent += deputy_bytes_sent(desk->deputy);
    g_clear_pointer(&desk->deputy, deputy_free);
    desk->partner.weight = 0;
}

void staff_disband(Staff *staff)
{
    for (Desk *desk = staff->desks; desk < staff->desks + staff->count; desk++) {
        if (desk->deputy) {
            staff->shards.peers += desk->docket->grants->len;
            release_deputy(staff, desk);
        }
        g_clear_pointer(&desk->understudy, understudy_free);
        if (desk->queue)
            batch_counts_add(&staff->batches, queue_counts(desk->queue));
    }
}

void staff_free(Staff *staff)
{
    for (Desk *desk = staff->desks; desk < staff->desks + staff->count; desk++) {
        g_clear_pointer(&desk->queue, queue_free);
        docket_free(desk->docket);
    }
    bell_unref(staff->bell);
    g_mutex_clear(&staff->lock);
    g_free(staff);
}

void staff_cancel(Staff *staff)
{
    g_mutex_lock(&staff->lock);
    staff->cancelled = true;
    for (Desk *desk = staff->desks; desk < staff->desks + MAX_DESKS; desk++)
        if (desk->queue)
            queue_cancel(desk->queue);
    g_mutex_unlock(&staff->lock);
    bell_ring(staff->bell);
}

static bool is_probably_encrypted(const Staff *staff, const Endpoints *ends)
{
    AppProto proto = ends->ip_proto == IPPROTO_TCP ? APP_TLS : APP_QUIC;
    const DetectionPorts *ports = &staff->setup.model.app_settings->ports[proto];
    for (unsigned i = 0; i < ports->count; i++)
        if (ports->of[i] == ends->source_port || ports->of[i] == ends->destination_port)
            return true;
    return false;
}

/*
 * Encrypted bytes cost as much to send as any, and little to inspect, so the lane keeps such shards first.
 * This gives the factor by which one is less likely to leave than another.
 */
static double reluctance(const Staff *staff)
{
    double away = 0;
    for (unsigned i = 0; i < staff->count; i++)
        away += staff->desks[i].partner.weight;
    double encrypted_away = 1 - ENCRYPTED_PREFERENCE * (1 - away);
    return encrypted_away > 0 ? away / encrypted_away : INFINITY;
}

/* Steps of the golden ratio fill an interval more evenly than chance would. */
unsigned staff_grant(Staff *staff, const Packet *packet)
{
    double left = staff->dice = fmod(staff->dice + 0.6180339887498949, 1);
    if (is_probably_encrypted(staff, &packet->header.ends))
        left *= reluctance(staff);
    for (unsigned i = 0; i < staff->count; i++) {
        left -= staff->desks[i].partner.weight;
        if (left < 0) {
            g_array_append_val(staff->desks[i].docket->grants, packet->header.position.serial);
            return FIRST_DESK + i;
        }
    }
    staff->shards.local++;
    return OWNER_LANE;
}

/* Hiring */

static bool sends_all(const Staff *staff)
{
    return staff->setup.job->settings->shards == SHARDS_ALL;
}

/* With 0 for any helper. */
static unsigned count_deputies(const Staff *staff, uint64_t helper)
{
    unsigned count = 0;
    for (const Desk *desk = staff->desks; desk < staff->desks + staff->count; desk++)
        count += desk->deputy && (!helper || desk->helper.id == helper);
    return count;
}

static double core_share(const Helper *helper, unsigned workers)
{
    return MIN((double)helper->threads / MAX(workers, 1), 1);
}

static bool hire(Staff *staff, const Helper *helper, double capacity, Position reached)
{
    const StaffSetup *setup = &staff->setup;
    Helpers *helpers = setup->job->helpers;
    if (staff->count == MAX_DESKS || count_deputies(staff, 0) == MAX_DEPUTIES)
        return false;
    Conduit *conduit = helpers->engage(helpers, helper->id, setup->job->binding, setup->charter, staff->bell);
    if (!conduit)
        return false;
    Desk *desk = &staff->desks[staff->count++];
    bool logs_flows = eve_needs(setup->model.eve)->types >> RECORD_FLOW & 1;
    desk->docket = docket_new(&setup->outfall, reached);
    desk->deputy = deputy_new(conduit, desk->docket, setup->model.plan, logs_flows, !sends_all(staff));
    desk->helper = *helper;
    desk->partner.capacity = capacity;
    return true;
}

/* Together, the lanes give each of the peer's threads a worker. */
static void hire_at(Staff *staff, const Helper *helper, Position reached)
{
    unsigned lanes = staff->setup.lane_count, wanted = (helper->threads + lanes - 1) / lanes;
    double capacity = share_first_guess(&staff->gauge, core_share(helper, wanted * lanes));
    if (helper->capacity > 0 && !(helper->deserves_a_try && share_can_afford_a_try(&staff->gauge)))
        capacity = MIN(capacity, helper->capacity);
    if (sends_all(staff) || share_would_pay(&staff->gauge, wanted * capacity, helper->wire_pace))
        while (count_deputies(staff, helper->id) < wanted && hire(staff, helper, capacity, reached))
            ;
}

void staff_hire(Staff *staff, Position reached)
{
    const ScanJob *job = staff->setup.job;
    g_autoptr(GArray) helpers = job->helpers->list(job->helpers, job->binding);
    staff->expects_more = false;
    for (unsigned i = 0; i < helpers->len; i++) {
        const Helper *helper = &g_array_index(helpers, Helper, i);
        staff->expects_more |= !helper->is_ready;
        if (helper->is_ready && g_get_monotonic_time() >= staff->hires_from_us)
            hire_at(staff, helper, reached);
        for (Desk *desk = staff->desks; desk < staff->desks + staff->count; desk++)
            if (desk->helper.id == helper->id)
                desk->helper = *helper;
    }
}

/* Measuring */

static void measure(const Staff *staff, Desk *desk, double elapsed_us, int64_t now_us)
{
    PartnerRound round = deputy_take_round(desk->deputy, now_us);
    round.core_share = core_share(&desk->helper, desk->helper.workers);
    round.wire_pace = desk->helper.wire_pace;
    share_measure_partner(&desk->partner, &round, elapsed_us);
    double safe_rate = round.link_rate / LINK_HEADROOM;
    if (safe_rate > 0 && !share_would_pay(&staff->gauge, safe_rate * count_deputies(staff, desk->helper.id),
                                          round.wire_pace)) {
        desk->is_too_far = true;
        desk->partner.capacity = safe_rate;
    }
}

static double remaining_bytes(const Staff *staff)
{
    double size = (double)feed_size(staff->setup.feed), read = (double)feed_bytes_read(staff->setup.feed);
    return staff->gauge.bytes * MAX(size - read, 0) / MAX(read, 1);
}

void staff_review(Staff *staff, const LaneRound *round)
{
    Partner *partners[MAX_DESKS];
    size_t count = 0;
    int64_t now_us = g_get_monotonic_time();
    share_measure_lane(&staff->gauge, round);
    staff->gauge.remaining_bytes = remaining_bytes(staff);
    for (Desk *desk = staff->desks; desk < staff->desks + staff->count; desk++) {
        if (!desk->deputy)
            continue;
        measure(staff, desk, round->elapsed_us, now_us);
        staff->expects_more |= deputy_state(desk->deputy) == DEPUTY_STARTING;
        partners[count++] = &desk->partner;
    }
    if (sends_all(staff))
        share_all_out(partners, count);
    else
        share_out(&staff->gauge, partners, count, round->elapsed_us);
}

/* Recalling */

static bool is_too_slow(const Desk *desk)
{
    return desk->is_too_far || desk->partner.is_to_be_recalled;
}

static bool has_failed(const Desk *desk)
{
    DeputyState state = deputy_state(desk->deputy);
    return state == DEPUTY_LOST || (state != DEPUTY_FINISHED &&
                                    (is_too_slow(desk) || desk->partner.latest.silent_us > SILENCE_LIMIT_US));
}

static bool is_due(const Desk *desk, Recall which)
{
    return which == RECALL_ALL || (which == RECALL_UNUSED && desk->docket->grants->len == 0) ||
           has_failed(desk);
}

static Understudy *replace(Staff *staff, Desk *desk)
{
    const ScanJob *job = staff->setup.job;
    g_mutex_lock(&staff->lock);
    desk->queue = queue_new(job->dispatcher, job->matcher, job->binding);
    if (staff->cancelled)
        queue_cancel(desk->queue);
    g_mutex_unlock(&staff->lock);
    staff->shards.local += desk->docket->grants->len;
    staff->shards.retried += desk->docket->grants->len;
    return desk->understudy = understudy_new(desk->docket, &staff->setup.model, desk->queue);
}

static void dismiss(Staff *staff, Desk *desk, GPtrArray *understudies)
{
    Helpers *helpers = staff->setup.job->helpers;
    if (is_too_slow(desk))
        helpers->note_slow(helpers, desk->helper.id, desk->partner.capacity);
    release_deputy(staff, desk);
    if (desk->docket->grants->len > 0)
        g_ptr_array_add(understudies, replace(staff, desk));
    else
        docket_deliver(desk->docket, NULL, POSITION_LAST, &(Counters){ 0 });
}

static void catch_up(Staff *staff, GPtrArray *understudies, Position reached)
{
    const StaffSetup *setup = &staff->setup;
    ShardMap map = shard_map_new(&setup->job->settings->flow, setup->lane, setup->lane_count);
    understudies_catch_up(understudies, setup->job, &map, reached, &staff->cancelled);
    shard_map_clear(&map);
}

void staff_recall(Staff *staff, Position reached, Recall which)
{
    g_autoptr(GPtrArray) understudies = NULL;
    for (Desk *desk = staff->desks; desk < staff->desks + staff->count; desk++) {
        if (!desk->deputy || !is_due(desk, which))
            continue;
        understudies = understudies ? understudies : g_ptr_array_new();
        dismiss(staff, desk, understudies);
    }
    if (!understudies)
        return;
    if (understudies->len > 0)
        catch_up(staff, understudies, reached);
    staff->hires_from_us = g_get_monotonic_time() + ((int64_t)SETBACK_US << staff->setbacks);
    staff->setbacks += staff->setbacks < MAX_DOUBLINGS;
}
