/* The serving end of a work link, as far as shards go: the workers that its origin has started over it. */
#pragma once

#include "node/peers/lodger.h"

/* Only the link's thread uses it. It starts zeroed, but for the first two. */
typedef struct {
    Endpoint *guest;
    Origin *origin;
    GQueue rooms;
    Lodger *receiving; /* whose buffer the link is filling */
} Lodgers;

/* Each takes a frame, and may reject the link. `binding` is that of the slot which the id names, or NULL. */
void lodgers_engage(Lodgers *lodgers, uint64_t id, Binding *binding, Bytes charter);
uint8_t *lodgers_place(Lodgers *lodgers, const FrameHeader *header);
void lodgers_give(Lodgers *lodgers);
void lodgers_cancel(Lodgers *lodgers, uint64_t id);

/* Sends results, and ends the workers that are done, have given up, or may no longer run. */
void lodgers_pump(Lodgers *lodgers);
void lodgers_clear(Lodgers *lodgers);
