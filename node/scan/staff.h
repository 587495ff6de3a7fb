/*
 * The workers that one lane has beside its own: deputies on peers, and the understudies that have taken over
 * from some. It hires deputies, measures them, says who gets a vacant shard, and recalls those that are lost
 * or too slow. It belongs to the lane's thread, except for staff_cancel().
 */
#pragma once

#include "node/scan/deputy.h"
#include "node/scan/understudy.h"

/* All of it is borrowed. */
typedef struct {
    const ScanJob *job;
    const Feed *feed;
    GBytes *charter;
    WorkerSetup model; /* of the lane's own worker */
    Outfall outfall;
    unsigned lane, lane_count;
} StaffSetup;

/* One owner of shards. It has a deputy, later perhaps an understudy, or in the end neither. */
typedef struct {
    Docket *docket;
    Deputy *deputy;
    Understudy *understudy;
    Queue *queue; /* the understudy's */
    Helper helper;
    Partner partner;
    bool is_too_far; /* its link is too slow for it to be worth a shard */
} Desk;

/* The numbers in a ShardMap. Those from FIRST_DESK on are places in Staff.desks. */
enum { OWNER_LANE = OWNER_VACANT + 1, FIRST_DESK, MAX_DESKS = OWNER_LIMIT - FIRST_DESK };

typedef struct {
    StaffSetup setup;
    Bell *bell;
    Desk desks[MAX_DESKS];
    unsigned count;

    LaneGauge gauge;
    double dice;
    unsigned setbacks;
    int64_t hires_from_us;
    bool expects_more; /* a peer or a deputy is not ready yet */

    GMutex lock; /* to set `cancelled`, or to set or use another thread's desk's `queue` */
    atomic_bool cancelled;
    ShardCounts shards;
    BatchCounts batches; /* of workers that have ended */
} Staff;

Staff *staff_new(const StaffSetup *setup);
/* Ends the workers that are left, and completes the counts. */
void staff_disband(Staff *staff);
void staff_free(Staff *staff);
void staff_cancel(Staff *staff);

/* Gives out the shard that this packet found vacant, and returns its owner. */
unsigned staff_grant(Staff *staff, const Packet *packet);

/* Hires whoever would pay now, for packets from `reached` on. */
void staff_hire(Staff *staff, Position reached);
/* Takes a round's measurements, and shares out anew by them. */
void staff_review(Staff *staff, const LaneRound *round);

typedef enum {
    RECALL_FAILED, /* those that are lost or too slow */
    RECALL_UNUSED, /* also those that were never given a shard */
    RECALL_ALL,
} Recall;

/* Replaces those deputies, which may take as long as reading the input up to `reached`. */
void staff_recall(Staff *staff, Position reached, Recall which);
