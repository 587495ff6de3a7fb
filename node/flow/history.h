/* What only the logs need to know of a flow. It is kept up only while some log asks for it. */
#pragma once

#include "node/flow/flows.h"
#include "node/flow/tcp.h"

typedef enum { ENDING_TIMEOUT, ENDING_SHUTDOWN, ENDING_REUSE, ENDING_EVICTION } Ending;

/* Arrays are by Direction. */
typedef struct {
    Instant last; /* the time of its last packet */
    uint32_t transactions;
    uint32_t unbroken[2]; /* the sequence number up to which no byte is missing */
    bool has_hole[2];     /* bytes have come that lie further on */
    uint8_t tcp_flags[2];
    uint8_t response_type, response_code; /* of ICMP */
    bool has_gap[2];
    bool midstream; /* a segment came that belongs to no known connection */
    bool parser_failed;
    uint8_t ending; /* Ending */
} FlowHistory;

/* `is_over` is set on the last call for that transaction. */
typedef void TransactionVisitor(void *context, Transaction *transaction, bool is_over);

/*
 * For the observer, at each moment of a flow, after taking its steps. Adds the moment to the flow's history,
 * and visits the transactions that may have changed, or with `all`, each one that is open too.
 */
void flow_review(const Moment *moment, bool all, TransactionVisitor *visit, void *context);

/* For the observer: the stream's bytes that the moment is about. Empty for a flow that has no stream. */
Bytes flow_recent_stream(const Moment *moment);

typedef struct {
    const FlowHistory *history;
    TcpPhase phase;
    bool established, closed;
} FlowSummary;

FlowSummary flow_summary(const Flow *flow);
