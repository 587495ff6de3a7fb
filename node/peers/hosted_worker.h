/* A worker that runs here for an origin's scan: frames of packets in, results out. */
#pragma once

#include "gpu/dispatch/pool.h"
#include "node/peers/origin.h"
#include "node/shard/settings.h"

/* The crew does its work, a frame at a time. These functions are for its link's thread. */
typedef struct HostedWorker HostedWorker;

/* Takes the settings. NULL if the origin has no memory left here for one more. */
HostedWorker *hosted_worker_new(Origin *origin, Endpoint *serving, Binding *binding,
                                ShardSettings *shard_settings);
/* It stops as soon as it can, and frees itself. */
void hosted_worker_stop(HostedWorker *hosted);

/* Room for a frame of that size, until hosted_worker_give() or hosted_worker_stop(). NULL if that is beyond
 * its window. */
uint8_t *hosted_worker_place(HostedWorker *hosted, size_t size);
void hosted_worker_give(HostedWorker *hosted);

/* The oldest result that is not yet taken, or NULL. It counts as the origin's memory until it is freed. */
GBytes *hosted_worker_take_result(HostedWorker *hosted);

typedef enum { HOSTED_WORKING, HOSTED_FINISHED, HOSTED_GAVE_UP } HostedState;

/* Once it is not working, it makes no more results. `reason` is set if it gave up, and lives as long as it.
 */
HostedState hosted_worker_state(HostedWorker *hosted, const char **reason);
