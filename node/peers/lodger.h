/* A worker that runs here for an origin's scan: frames of packets in, results out. */
#pragma once

#include "gpu/dispatch/pool.h"
#include "node/peers/origin.h"
#include "node/shard/charter.h"

/* The crew does its work, a frame at a time. These functions are for its link's thread. */
typedef struct Lodger Lodger;

/* Takes the charter. NULL if the origin has no memory left here for one more. */
Lodger *lodger_new(Origin *origin, Endpoint *guest, Binding *binding, Charter *charter);
/* It stops as soon as it can, and frees itself. */
void lodger_evict(Lodger *lodger);

/* Room for a frame of that size, until lodger_give() or lodger_evict(). NULL if that is beyond its window. */
uint8_t *lodger_place(Lodger *lodger, size_t size);
void lodger_give(Lodger *lodger);

/* The oldest result that is not yet taken, or NULL. It counts as the origin's memory until it is freed. */
GBytes *lodger_take_result(Lodger *lodger);

typedef enum { LODGER_WORKING, LODGER_FINISHED, LODGER_GAVE_UP } LodgerState;

/* Once it is not working, it makes no more results. `reason` is set if it gave up, and lives as long as it.
 */
LodgerState lodger_state(Lodger *lodger, const char **reason);
