/*
 * A router stands between a lane's feed and its worker, and deals the lane's shards to that worker and to
 * others on peers. The input must be files, which can be read again when a peer fails. It belongs to the
 * lane's thread, except for shard_router_cancel().
 */
#pragma once

#include "node/scan/owners.h"

typedef struct ShardRouter ShardRouter;

ShardRouter *shard_router_new(const OwnersSetup *setup);
void shard_router_free(ShardRouter *router);

/* In place of worker_take() and worker_finish(). Each may wait for a peer. */
void shard_router_take(ShardRouter *router, Worker *worker, const PacketRun *run);
void shard_router_finish(ShardRouter *router, Worker *worker);

/* Takes all shards back from peers for good. From then on, none of their batches leaves this host either. */
void shard_router_keep_home(ShardRouter *router);

/* Once, when the lane ends for any reason: ends the other workers, and adds what they did. */
void shard_router_end(ShardRouter *router, BatchCounts *batches, ShardCounts *shards);

void shard_router_cancel(ShardRouter *router);
