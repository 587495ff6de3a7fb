/*
 * The origin's account of one remote worker: which shards it was given, and what of its findings has gone to
 * the merge. It outlives the worker, so that another can repeat the work and go on where that one stopped.
 */
#pragma once

#include "node/detect/worker.h"
#include "node/scan/merge.h"

/* Where a lane's findings and counts go. */
typedef struct {
    Merge *merge;
    void (*deliver)(void *context, Strand *strand, Findings *findings, Position reached);
    void *context;
    Counters *counters;
} LaneOutput;

/* Tells two runs of packets apart, short of malice. */
typedef struct {
    uint64_t count, sum;
} Fingerprint;

static inline void fingerprint_add(Fingerprint *print, const Packet *packet)
{
    print->count++;
    print->sum += (packet->header.position.serial + (uint64_t)packet->header.time) * packet->frame_size;
}

typedef struct {
    const LaneOutput *output;
    Strand *strand;
    GArray *grants; /* of uint64_t: the serial of the packet with which each shard became its own */
    Fingerprint given;

    Position reached; /* all findings before this were delivered, */
    uint64_t tied;    /* and so many at it */
    Counters counted;
} Assignment;

/* For a worker whose packets come from `since` on. Borrows the output. */
Assignment *assignment_new(const LaneOutput *output, Position since);
void assignment_free(Assignment *assignment);

/* As a FindingsSink, with the worker's totals so far. What an earlier worker had counted is not added again.
 */
void assignment_deliver(Assignment *assignment, Findings *findings, Position reached, const Counters *totals);
