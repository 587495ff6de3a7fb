/*
 * Brings what packets will need into the cache while earlier ones are handled. A flow's memory is a chain of
 * pointers, so each packet passes through stages that each read only what the stage before has asked for.
 */
#pragma once

#include "node/flow/index.h"

enum { LOOKAHEAD_RING = 64 };

typedef struct {
    FlowKey key;
    const FlowRecord *guess; /* its flow, most likely, while there is more of that to fetch; else NULL */
} Upcoming;

/* For one run of packets. */
typedef struct {
    const FlowIndex *index;
    const HashSeed *seed;
    bool with_vlans;
    Packet *const *packets;
    size_t count;
    size_t steps; /* taken so far */
    Upcoming ring[LOOKAHEAD_RING];
} Lookahead;

/* The key of a packet, valid until the next call. `number` counts up from 0. */
const FlowKey *lookahead_key(Lookahead *lookahead, size_t number);

/* Must be called when flows that it may have met were released. The keys stay. */
void lookahead_forget_flows(Lookahead *lookahead);
