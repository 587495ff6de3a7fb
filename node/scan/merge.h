/*
 * The merge puts the findings of all shards in one order, has the arbiter decide on them, and writes the log.
 * It has no thread: whichever worker delivers findings does the merging, unless another is at it.
 */
#pragma once

#include "node/detect/arbiter.h"

typedef struct Merge Merge;

/* Borrows `arbiter` and `fd`. */
Merge *merge_new(unsigned shards, Arbiter *arbiter, int fd);
void merge_free(Merge *merge);

/*
 * Takes `findings`, which may be NULL, with the promise that none of the shard's later ones is before
 * `reached`. Returns false once the log cannot be written. From any thread.
 */
bool merge_deliver(Merge *merge, unsigned shard, Findings *findings, Position reached);

/* How many alerts were written so far. From any thread. */
uint64_t merge_alert_count(const Merge *merge);

/* After the last delivery: writes what is left. Returns 0, or the errno of the write that failed. */
int merge_finish(Merge *merge);
