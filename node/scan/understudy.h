/*
 * A worker on this host that takes the place of a remote one. It is given that one's packets again, finds
 * what that one found, and delivers only what comes after. It belongs to the lane's thread.
 */
#pragma once

#include <stdatomic.h>

#include "node/scan/docket.h"
#include "node/scan/scan.h"
#include "node/shard/map.h"

typedef struct Understudy Understudy;

/* Borrows all. Its worker is made like `model`, but for the queue, the counters and the sink. */
Understudy *understudy_new(Docket *docket, const WorkerSetup *model, Queue *queue);
void understudy_free(Understudy *understudy);

/* A packet of its shards, and then the end of each run, until which the packet must last. */
void understudy_give(Understudy *understudy, Packet *packet);
void understudy_advance(Understudy *understudy, Position reached);
/* As the worker's own. */
void understudy_settle(Understudy *understudy);
void understudy_finish(Understudy *understudy);

/*
 * Reads the job's input again up to `until`, in one pass, for all of `understudies`. `map` is a new one for
 * their lane. If the input has changed meanwhile, that is counted.
 */
void understudies_catch_up(GPtrArray *understudies, const ScanJob *job, ShardMap *map, Position until,
                           const atomic_bool *cancelled);
