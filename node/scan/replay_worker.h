/*
 * A worker on this host that takes the place of a remote one. It is given that one's packets again, finds
 * what that one found, and delivers only what comes after. It belongs to the lane's thread.
 */
#pragma once

#include <stdatomic.h>

#include "node/scan/assignment.h"
#include "node/scan/scan.h"
#include "node/shard/map.h"

typedef struct ReplayWorker ReplayWorker;

/* Borrows all. Its worker is made like `model`, but for the queue, the counters and the sink. */
ReplayWorker *replay_worker_new(Assignment *assignment, const WorkerSetup *model, Queue *queue);
void replay_worker_free(ReplayWorker *replay);

/* A packet of its shards, and then the end of each run, until which the packet must last. */
void replay_worker_give(ReplayWorker *replay, Packet *packet);
void replay_worker_advance(ReplayWorker *replay, Position reached);
/* As the worker's own. */
void replay_worker_settle(ReplayWorker *replay);
void replay_worker_finish(ReplayWorker *replay);

/*
 * Reads the job's input again up to `until`, in one pass, for all of `replays`. `map` is a new one for
 * their lane. If the input has changed meanwhile, that is counted.
 */
void replay_workers_catch_up(GPtrArray *replays, const ScanJob *job, ShardMap *map, Position until,
                             const atomic_bool *cancelled);
