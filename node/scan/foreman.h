/*
 * A foreman stands between a lane's feed and its worker, and deals the lane's shards to that worker and to
 * others on peers. The input must be files, which can be read again when a peer fails. It belongs to the
 * lane's thread, except for foreman_cancel().
 */
#pragma once

#include "node/scan/staff.h"

typedef struct Foreman Foreman;

Foreman *foreman_new(const StaffSetup *setup);
void foreman_free(Foreman *foreman);

/* In place of worker_take() and worker_finish(). Each may wait for a peer. */
void foreman_take(Foreman *foreman, Worker *worker, const PacketRun *run);
void foreman_finish(Foreman *foreman, Worker *worker);

/* Takes all shards back from peers for good. From then on, none of their batches leaves this host either. */
void foreman_keep_home(Foreman *foreman);

/* Once, when the lane ends for any reason: ends the other workers, and adds what they did. */
void foreman_retire(Foreman *foreman, BatchCounts *batches, ShardCounts *shards);

void foreman_cancel(Foreman *foreman);
