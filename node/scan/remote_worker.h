/* A worker on a peer, as its lane sees it. It belongs to the lane's thread. */
#pragma once

#include "node/scan/assignment.h"
#include "node/shard/share.h"
#include "node/shard/worker_pipe.h"

typedef struct RemoteWorker RemoteWorker;

/*
 * Takes the pipe, and borrows the rest. It is ready for shards once the peer has answered a first, empty
 * frame. If it `sounds` the link, two frames of ballast follow that one.
 */
RemoteWorker *remote_worker_new(WorkerPipe *pipe, Assignment *assignment, Plan *plan, bool logs_flows,
                                bool sounds);
/* Ends the worker, unless it has finished. */
void remote_worker_free(RemoteWorker *remote);

/* A packet of its shards, and then the end of each run. Neither waits. */
void remote_worker_give(RemoteWorker *remote, const Packet *packet);
void remote_worker_advance(RemoteWorker *remote, Position reached, int64_t now_us);
/* The input has ended. */
void remote_worker_finish(RemoteWorker *remote);

/* Checks the results that have come, and delivers them to the assignment. */
void remote_worker_collect(RemoteWorker *remote);

typedef enum {
    REMOTE_STARTING,
    REMOTE_WORKING,
    REMOTE_BEHIND, /* the lane must wait for it, or recall it */
    REMOTE_FINISHED,
    REMOTE_LOST, /* it or its link has gone, it has sent a bad result, or its findings pile up */
} RemoteState;

RemoteState remote_worker_state(const RemoteWorker *remote);

/* What became of it since the last call. The members that are about its peer are left 0. */
PartnerRound remote_worker_take_round(RemoteWorker *remote, int64_t now_us);

uint64_t remote_worker_batches(const RemoteWorker *remote);
uint64_t remote_worker_bytes_sent(const RemoteWorker *remote);
