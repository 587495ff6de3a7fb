/* FRAME_RESULT: a remote worker's findings with their lines, and how far it has come. */
#pragma once

#include "node/base/counters.h"
#include "node/detect/findings.h"

typedef struct {
    Position reached; /* no later finding is before this */
    bool answers;     /* the oldest frame of packets is done with */
    bool is_crowded;  /* the peer is short of memory, and wants no new shards */
    uint32_t busy_us; /* what that frame took */
    uint64_t batches; /* this and the counters are the worker's totals so far */
    Counters counters;
} ResultHead;

/* Appends the head, which is always of the same size. Findings follow it. */
void result_put_head(GByteArray *out, const ResultHead *head);
void result_put_finding(GByteArray *out, const Findings *findings, const Finding *finding);

/* What the origin knows a worker's next result to lie within. */
typedef struct {
    Plan *plan;
    bool logs_flows;
    uint64_t first_serial; /* of the packets that it was given */
    Position reached;      /* by its latest result */
    Position sent;         /* by the frame that it is working on */
    bool is_last;          /* that frame ends the input */
} ResultBounds;

/* Returns what is wrong with the body, or NULL and then the caller owns `*findings`, which may be NULL. */
const char *result_decode(Bytes body, const ResultBounds *bounds, ResultHead *head, Findings **findings);
