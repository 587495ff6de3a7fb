/*
 * How one lane shares its shards with workers on peers. This is arithmetic that is handed its measurements,
 * in bytes and microseconds: it has no thread, lock or clock, and a scan or a simulation drives it.
 *
 * A shard stays where its first packet went, and its bytes keep coming long after. So the lane steers: it
 * works out the part of the input at which each worker would just keep up, and deals new shards so as to get
 * there. Where that comes too late, it takes all of a worker's shards back, at the price of reading them
 * again.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a lane did in one round. */
typedef struct {
    double elapsed_us;
    double waited_us;            /* for remote workers, or to make up for them */
    double read_us;              /* what reading the round's input again would take it alone */
    double bytes;                /* of all its packets */
    double local_us, kept_bytes; /* of the workers on this host */
    double packed_us;            /* to copy the other bytes into frames */
} LaneRound;

/* It starts zeroed. */
typedef struct {
    LaneRound recent;       /* sums that fade */
    double kept;            /* the part of them that the latest round left */
    double local_pace;      /* to inspect a byte here; 0 until it is measured */
    double pack_pace;       /* to put one into a frame */
    double bytes, read_us;  /* since the start */
    double remaining_bytes; /* an estimate, which the driver keeps up */
} LaneGauge;

/* What became of one remote worker in that round. */
typedef struct {
    double given_bytes, done_bytes;
    double busy_us;       /* the peer's time for those that are done */
    double core_share;    /* the part of a core that the peer has for it, at most 1 */
    double wire_pace;     /* this host's time to encrypt and send a byte */
    double backlog_bytes; /* this and the rest as they stand */
    double queued_us;     /* for how long its oldest frame has waited, beyond the link's round trip */
    double silent_us;     /* since its latest answer, if it owes one */
    bool takes_shards;
    double link_rate; /* what its link was found to carry, in the one round before its first shard; else 0 */
} PartnerRound;

/* It starts zeroed, but for its capacity. */
typedef struct {
    double capacity; /* bytes in a microsecond, by cores or by link, whichever is short */
    double weight;   /* its part of the new shards */
    bool is_to_be_recalled;

    PartnerRound latest;
    double given_bytes, done_bytes, busy_us; /* sums that fade */
    double behind_bytes, behind_us;          /* likewise, since it last kept up */
    double total_done_bytes, losing_us;
} Partner;

void share_measure_lane(LaneGauge *lane, const LaneRound *round);
void share_measure_partner(Partner *partner, const PartnerRound *round, double elapsed_us);

/* The capacity to assume of a worker on a peer that was never measured. */
double share_first_guess(const LaneGauge *lane, double core_share);
/* Whether workers with that capacity in all would make the lane noticeably faster. */
bool share_would_pay(const LaneGauge *lane, double capacity, double wire_pace);
/* Whether it is so early that a recall would cost little. */
bool share_can_afford_a_try(const LaneGauge *lane);

/* Sets each one's weight, and whether it is to be recalled. The weights leave some shards to the lane. */
void share_out(const LaneGauge *lane, Partner *const *partners, size_t count, double elapsed_us);
/* Sets weights that leave none, however slow that is. */
void share_all_out(Partner *const *partners, size_t count);
