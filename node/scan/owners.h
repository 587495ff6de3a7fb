/*
 * The owners of a lane's shards, other than its own worker: remote workers, and the replay workers that have
 * taken over from some. Here they are engaged, measured and given vacant shards, and recalled if they are
 * lost or too slow. It all belongs to the lane's thread, except for owners_cancel().
 */
#pragma once

#include "node/scan/remote_worker.h"
#include "node/scan/replay_worker.h"

/* All of it is borrowed. */
typedef struct {
    const ScanJob *job;
    const Feed *feed;
    GBytes *shard_settings;
    WorkerSetup model; /* of the lane's own worker */
    LaneOutput output;
    unsigned lane, lane_count;
} OwnersSetup;

/* One owner of shards. It has a remote worker, later perhaps a replay worker, or in the end neither. */
typedef struct {
    Assignment *assignment;
    RemoteWorker *remote;
    ReplayWorker *replay;
    Queue *queue; /* the replay worker's */
    Helper helper;
    Partner partner;
    bool is_too_far; /* its link is too slow for it to be worth a shard */
} Owner;

/* The numbers in a ShardMap. Those from OWNER_FIRST_LISTED on are places in Owners.list. */
enum { OWNER_LANE = OWNER_VACANT + 1, OWNER_FIRST_LISTED, MAX_OWNERS = OWNER_LIMIT - OWNER_FIRST_LISTED };

typedef struct {
    OwnersSetup setup;
    Bell *bell;
    Owner list[MAX_OWNERS];
    unsigned count;

    LaneGauge gauge;
    double dice;
    unsigned setbacks;
    int64_t engages_from_us;
    bool expects_more; /* a peer or a remote worker is not ready yet */

    GMutex lock; /* to set `cancelled`, or to set or use another thread's owner's `queue` */
    atomic_bool cancelled;
    ShardCounts shards;
    BatchCounts batches; /* of workers that have ended */
} Owners;

Owners *owners_new(const OwnersSetup *setup);
/* Ends the workers that are left, and completes the counts. */
void owners_end(Owners *owners);
void owners_free(Owners *owners);
void owners_cancel(Owners *owners);

/* Gives out the shard that this packet found vacant, and returns its owner. */
unsigned owners_grant(Owners *owners, const Packet *packet);

/* Engages whoever would pay now, for packets from `reached` on. */
void owners_engage(Owners *owners, Position reached);
/* Takes a round's measurements, and shares out anew by them. */
void owners_review(Owners *owners, const LaneRound *round);

typedef enum {
    RECALL_FAILED, /* those that are lost or too slow */
    RECALL_UNUSED, /* also those that were never given a shard */
    RECALL_ALL,
} Recall;

/* Replaces those remote workers, which may take as long as reading the input up to `reached`. */
void owners_recall(Owners *owners, Position reached, Recall which);
