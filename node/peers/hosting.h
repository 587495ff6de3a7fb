/* The serving end of a work link, as far as shards go: the workers that its origin has started over it. */
#pragma once

#include "node/peers/hosted_worker.h"

/* Only the link's thread uses it. It starts zeroed, but for the first two. */
typedef struct {
    Endpoint *serving;
    Origin *origin;
    GQueue rooms;
    HostedWorker *receiving; /* whose buffer the link is filling */
} Hosting;

/* Each takes a frame, and may reject the link. `binding` is that of the slot which the id names, or NULL. */
void hosting_engage(Hosting *hosting, uint64_t id, Binding *binding, Bytes shard_settings);
uint8_t *hosting_place(Hosting *hosting, const FrameHeader *header);
void hosting_give(Hosting *hosting);
void hosting_cancel(Hosting *hosting, uint64_t id);

/* Sends results, and ends the workers that are done, have given up, or may no longer run. */
void hosting_pump(Hosting *hosting);
void hosting_clear(Hosting *hosting);
