/*
 * The merge puts the findings of all workers in one order, has the arbiter decide on them, and writes the
 * logs. It has no thread: whichever worker delivers findings does the merging, unless another is at it.
 */
#pragma once

#include "node/detect/arbiter.h"
#include "node/output/logs.h"

typedef struct Merge Merge;

/* Borrows `arbiter` and `logs`. */
Merge *merge_new(Arbiter *arbiter, Logs *logs);
void merge_free(Merge *merge);

/* One worker's findings. The merge owns it. */
typedef struct Strand Strand;

/* For findings from `since` on, which some other strand has not yet passed. From any thread. */
Strand *merge_add_strand(Merge *merge, Position since);

/*
 * Takes `findings`, which may be NULL, with the promise that none of the strand's later ones is before
 * `reached`. Returns false once a log cannot be written. From any thread.
 */
bool merge_deliver(Merge *merge, Strand *strand, Findings *findings, Position reached);

/* The memory of its findings that wait for their turn. From any thread. */
size_t strand_held_size(const Strand *strand);

/* The same of all strands. */
size_t merge_held_size(const Merge *merge);

/*
 * Lets the strands that are behind catch up, until this one holds no more than `size`. They may be waiting
 * for its thread in turn, so it gives up after a moment, and waits no more until they have moved.
 */
void merge_hold_back(Merge *merge, const Strand *strand, size_t size);

/* How many alerts were written so far. From any thread. */
uint64_t merge_alert_count(const Merge *merge);
