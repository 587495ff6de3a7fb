/*
 * Chooses the flow that is least harmful to lose. Flows are of kinds, by the memory that they hold and by
 * whether they are established. The kind that holds the most gives up an idle one, so a flood pushes out its
 * own flows and leaves the others alone.
 *
 * Packets do nothing for this. The kinds are counted on a tour of all flows, which each choice takes further.
 */
#pragma once

#include "node/flow/agenda.h"

enum { FLOW_SIZES = 16, FLOW_KINDS = 2 * FLOW_SIZES };

typedef struct {
    size_t flows;
    struct {
        size_t flows, held;
    } kinds[FLOW_KINDS];
} Headcount;

/* It starts as all zeros. */
typedef struct {
    size_t place;        /* of the tour, in the agenda */
    Headcount headcount; /* of the tour so far */
    unsigned kind;       /* that held the most on the last tour */
    unsigned sample;     /* of so many of that kind, the longest idle goes; 0 until a tour has ended */
} Eviction;

/* Returns the flow's place in the agenda, which must not be empty. */
size_t eviction_choose(Eviction *eviction, const Agenda *agenda);
