/*
 * The merge puts the findings of all shards in one order, has the arbiter decide on them, and writes the
 * logs. It has no thread: whichever worker delivers findings does the merging, unless another is at it.
 */
#pragma once

#include "node/detect/arbiter.h"
#include "node/output/logs.h"

typedef struct Merge Merge;

/* Borrows `arbiter` and `logs`. */
Merge *merge_new(unsigned shards, Arbiter *arbiter, Logs *logs);
void merge_free(Merge *merge);

/*
 * Takes `findings`, which may be NULL, with the promise that none of the shard's later ones is before
 * `reached`. Returns false once a log cannot be written. From any thread.
 */
bool merge_deliver(Merge *merge, unsigned shard, Findings *findings, Position reached);

/* How many alerts were written so far. From any thread. */
uint64_t merge_alert_count(const Merge *merge);
