/* What a worker hands to the merge: rules that matched as far as one flow can tell, in packet order. */
#pragma once

#include <glib.h>

#include "node/base/position.h"
#include "node/detect/plan.h"
#include "node/output/lines.h"
#include "proto/address.h"

/*
 * Only the merge learns whether a threshold let a flow's alerts through, so its end may come in both forms.
 */
typedef enum {
    FINDING_MATCH,
    FINDING_RECORDS, /* they are written whatever the arbiter thinks, and have no rule */
    FINDING_END_IF_QUIET,
    FINDING_END_IF_ALERTED,
} FindingKind;

typedef struct {
    Position position;
    Instant time;
    uint64_t flow_id; /* set only with `has_flow` */
    Address source, destination;
    uint32_t rule;
    uint32_t first_line, lines_end; /* there is none for a rule that writes no alert */
    uint8_t kind;                   /* FindingKind */
    bool has_flow, ipv6;
    bool takes_flow;   /* as a pass or drop, it ends the inspection of its flow */
    bool opens_moment; /* the findings of one moment follow each other, by rank */
} Finding;

typedef struct {
    Plan *plan;   /* whose rules they name */
    GArray *list; /* of Finding */
    LogLines lines;
} Findings;

Findings *findings_new(Plan *plan);
void findings_free(Findings *findings);
