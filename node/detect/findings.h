/* What a worker hands to the merge: rules that matched as far as one flow can tell, in packet order. */
#pragma once

#include <glib.h>

#include "node/base/position.h"
#include "proto/address.h"

typedef struct {
    Position position;
    Instant time;
    uint64_t flow_id; /* set only with `has_flow` */
    Address source, destination;
    uint32_t rule;
    uint32_t record_length; /* 0 for a rule that writes no alert */
    size_t record_offset;
    bool has_flow, ipv6;
    bool takes_flow;   /* as a pass or drop, it ends the inspection of its flow */
    bool opens_moment; /* the findings of one moment follow each other, by rank */
} Finding;

typedef struct {
    GArray *list;     /* of Finding */
    GString *records; /* their EVE lines */
} Findings;

Findings *findings_new(void);
void findings_free(Findings *findings);
