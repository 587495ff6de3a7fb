#include "node/shard/share.h"

#include <glib.h>

enum {
    MEMORY_US = 100000,      /* over about so long, measurements fade */
    STANDING_US = 15000,     /* a queue this long shows that a worker is behind */
    LEAST_LOSING_US = 40000, /* before a recall, so that a hiccup causes none */
    LEAST_SAMPLE = 64 << 10, /* bytes from which a pace is taken */
    SHARD_LIFE = 4,          /* the shards in use are taken to last for so many times the input so far */
    DRAIN_BYTES = 96 << 20,  /* of the lane's input, over which a backlog is to be worked off */
};

static const double LEAST_CAPACITY = 0.001;
static const double GROWTH = 2;        /* at most, of a capacity that is not put to the test */
static const double STEERING = 3;      /* how hard new shards make up for what the old ones bring */
static const double MOST_AWAY = 0.98;  /* of the new shards, so that the local pace stays measured */
static const double LEAST_GAIN = 0.04; /* of the lane's speed, for which a peer is worth the risk */
static const double MOST_TAKEN = 0.6;  /* of a lane's time by links; any more must be that of spare cores */
static const double STAKE = 0.02; /* of the lane's remaining time, which may go on finding out about a peer */
static const double RECALL_MARGIN = 1.5; /* since steering goes on to relieve a worker that is kept */

static double fading(double elapsed_us)
{
    return MEMORY_US / (MEMORY_US + elapsed_us);
}

static void fade_in(double *sum, double sample, double kept)
{
    *sum = *sum * kept + sample;
}

void share_measure_lane(LaneGauge *lane, const LaneRound *round)
{
    LaneRound *recent = &lane->recent;
    double kept = lane->kept = fading(round->elapsed_us - round->waited_us);
    fade_in(&recent->elapsed_us, round->elapsed_us - round->waited_us, kept);
    fade_in(&recent->bytes, round->bytes, kept);
    fade_in(&recent->local_us, round->local_us, kept);
    fade_in(&recent->kept_bytes, round->kept_bytes, kept);
    fade_in(&recent->packed_us, round->packed_us, kept);
    if (recent->kept_bytes >= LEAST_SAMPLE)
        lane->local_pace = recent->local_us / recent->kept_bytes;
    if (recent->bytes - recent->kept_bytes >= LEAST_SAMPLE)
        lane->pack_pace = recent->packed_us / (recent->bytes - recent->kept_bytes);
    lane->bytes += round->bytes;
    lane->read_us += round->read_us;
}

/* Only a worker that is behind shows what its link can carry. Of any other, the peer tells what its cores
 * can. */
static double capacity_of(const Partner *partner, double kept)
{
    if (partner->behind_us >= STANDING_US)
        return partner->behind_bytes / partner->behind_us;
    if (partner->behind_us > 0 || partner->done_bytes < LEAST_SAMPLE)
        return partner->capacity;
    double by_cores = partner->latest.core_share * partner->done_bytes / MAX(partner->busy_us, 1);
    return kept * partner->capacity + (1 - kept) * MIN(by_cores, GROWTH * partner->capacity);
}

void share_measure_partner(Partner *partner, const PartnerRound *round, double elapsed_us)
{
    double kept = fading(elapsed_us);
    bool is_behind = round->queued_us > STANDING_US;
    partner->latest = *round;
    partner->total_done_bytes += round->done_bytes;
    fade_in(&partner->done_bytes, round->done_bytes, kept);
    fade_in(&partner->busy_us, round->busy_us, kept);
    fade_in(&partner->behind_bytes, is_behind ? round->done_bytes : 0, is_behind ? kept : 0);
    fade_in(&partner->behind_us, is_behind ? elapsed_us : 0, is_behind ? kept : 0);
    if (round->link_rate > 0)
        partner->capacity = MIN(partner->capacity, GROWTH * round->link_rate);
    partner->capacity = MAX(capacity_of(partner, kept), LEAST_CAPACITY);
}

/* The lane's time for a byte of its input, as the shards lie now, if it never had to wait. */
static double lane_pace(const LaneGauge *lane)
{
    return lane->recent.elapsed_us / MAX(lane->recent.bytes, 1);
}

/*
 * What the lane saves on a byte that it sends. It is negative where sending costs more than inspecting. The
 * links' threads take their time from the lanes' cores, and so are in every pace that the lane measures.
 */
static double saving(const LaneGauge *lane, double wire_pace)
{
    const LaneRound *recent = &lane->recent;
    double taken = (recent->bytes - recent->kept_bytes) * wire_pace / MAX(recent->elapsed_us, 1);
    return (lane->local_pace - lane->pack_pace) * (1 - MIN(taken, MOST_TAKEN)) - wire_pace;
}

/* The part of the lane's recent input that went to it. */
static double part_of(const Partner *partner, const LaneGauge *lane)
{
    return partner->given_bytes / MAX(lane->recent.bytes, 1);
}

double share_first_guess(const LaneGauge *lane, double core_share)
{
    return lane->local_pace > 0 ? core_share / lane->local_pace : 1;
}

bool share_would_pay(const LaneGauge *lane, double capacity, double wire_pace)
{
    double saved = saving(lane, wire_pace);
    return lane->local_pace > 0 && capacity * saved >= LEAST_GAIN && saved >= LEAST_GAIN * lane_pace(lane);
}

static double stake_us(const LaneGauge *lane)
{
    return STAKE * lane->remaining_bytes * lane_pace(lane);
}

bool share_can_afford_a_try(const LaneGauge *lane)
{
    return lane->read_us <= stake_us(lane);
}

/*
 * The lane's pace at which every worker just keeps up. Each then gets the part `capacity * pace` of the
 * input, and the pace is today's less what the lane saves on the additional parts.
 */
static double balanced_pace(const LaneGauge *lane, Partner *const *partners, size_t count)
{
    double pace_alone = lane_pace(lane), speed_up = 1;
    for (size_t i = 0; i < count; i++) {
        double saved = MAX(saving(lane, partners[i]->latest.wire_pace), 0);
        pace_alone += part_of(partners[i], lane) * saved;
        speed_up += partners[i]->capacity * saved;
    }
    return pace_alone / speed_up;
}

static double weight_of(const Partner *partner, const LaneGauge *lane, double target)
{
    if (!partner->latest.takes_shards || saving(lane, partner->latest.wire_pace) <= 0)
        return 0;
    double wanted = target - partner->latest.backlog_bytes / DRAIN_BYTES;
    return MAX(wanted + STEERING * (wanted - part_of(partner, lane)), 0);
}

/*
 * Compares waiting for the worker with doing its shards again here, over as much input as its shards can be
 * expected to last. The dearer a recall is, the longer it must have seemed the better choice.
 */
static void weigh_recall(Partner *partner, const LaneGauge *lane, double elapsed_us)
{
    const PartnerRound *latest = &partner->latest;
    double horizon = MIN(lane->remaining_bytes, SHARD_LIFE * lane->bytes), part = part_of(partner, lane);
    double kept_us = MAX((latest->backlog_bytes + part * horizon) / partner->capacity, latest->silent_us);
    double replay_us = lane->read_us + (partner->total_done_bytes + latest->backlog_bytes) * lane->local_pace;
    double recalled_us = replay_us + horizon * (lane_pace(lane) + part * saving(lane, latest->wire_pace));
    bool is_losing = partner->behind_us > 0 && kept_us > RECALL_MARGIN * recalled_us;
    partner->losing_us = is_losing ? partner->losing_us + elapsed_us : 0;
    double patience_us = MAX(stake_us(lane), replay_us / 4);
    partner->is_to_be_recalled = partner->losing_us > MAX(patience_us, LEAST_LOSING_US);
}

static void scale_weights(Partner *const *partners, size_t count, double least, double most)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += partners[i]->weight;
    for (size_t i = 0; i < count && sum > 0; i++)
        partners[i]->weight *= CLAMP(sum, least, most) / sum;
}

void share_out(const LaneGauge *lane, Partner *const *partners, size_t count, double elapsed_us)
{
    double capacity = 0;
    for (size_t i = 0; i < count; i++) {
        fade_in(&partners[i]->given_bytes, partners[i]->latest.given_bytes, lane->kept);
        capacity += partners[i]->capacity;
    }
    double pace = MIN(balanced_pace(lane, partners, count), 1 / MAX(capacity, LEAST_CAPACITY));
    for (size_t i = 0; i < count; i++) {
        partners[i]->weight = weight_of(partners[i], lane, partners[i]->capacity * pace);
        weigh_recall(partners[i], lane, elapsed_us);
    }
    scale_weights(partners, count, 0, MOST_AWAY);
}

void share_all_out(Partner *const *partners, size_t count)
{
    for (size_t i = 0; i < count; i++)
        partners[i]->weight = partners[i]->latest.takes_shards ? partners[i]->capacity : 0;
    scale_weights(partners, count, 1, 1);
}
