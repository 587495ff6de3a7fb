/*
 * The serving side's account of one peer: its links, its turn with the crew, and the bindings that were
 * compiled for it, which serve no other peer. Counted, and safe to use from any thread.
 */
#pragma once

#include "node/peers/crew.h"
#include "node/peers/endpoint.h"
#include "proto/allowance.h"

/* What all origins share. It outlives them. */
typedef struct {
    Dispatcher *dispatcher;
    Crew *crew;
    MatcherSettings matcher;
    unsigned threads;
    uint64_t shard_memcap; /* for each origin */
    uint64_t dialect;      /* see shard_dialect() */
    atomic_uint gpus;
    atomic_uint credits; /* for each link; 0 while this node takes no batches */
    GMutex lock;         /* of `active` */
    Binding *active;
} PeerService;

typedef struct {
    PeerService *service;
    PeerTally *tally;
    JobQueue lane;
    atomic_int_least64_t shard_memory;
    GMutex lock;             /* of the rest */
    GPtrArray *serving_ends; /* the Endpoints of its links, oldest first */
    GPtrArray *bindings;     /* one entry for each slot that holds it */
    unsigned compiling;
    Allowance compiling_time;
} Origin;

Origin *origin_new(PeerService *service, PeerTally *tally);
Origin *origin_ref(Origin *origin);
void origin_unref(Origin *origin);

/* Past the cap on links the oldest is closed, since an origin that restarts leaves its old ones behind. */
void origin_add_end(Origin *origin, Endpoint *serving);
void origin_remove_end(Origin *origin, Endpoint *serving);
void origin_wake_ends(Origin *origin);
void origin_close_ends(Origin *origin);

/* These return a new reference to what the origin or this node already has, or NULL. */
Binding *origin_find_binding(Origin *origin, const Hash *id);
Bundle *origin_find_source(Origin *origin, const Hash *hash);

/* Notes that a slot has taken a reference to the binding, or drops that reference. */
void origin_hold(Origin *origin, Binding *binding);
void origin_release(Origin *origin, Binding *binding);

/* Returns why the origin may not have one more binding compiled; or NULL, and then it must be ended. */
const char *origin_begin_compiling(Origin *origin);
void origin_end_compiling(Origin *origin, int64_t elapsed_us);

enum { WORKER_FIXED_COST = 16 << 20 }; /* what a worker is charged for its batches and notes */

/* How many workers an origin is invited to have: one for each thread, while half of the cap stays free. */
unsigned service_worker_count(const PeerService *service);

/* Adds to the memory that its workers take here, or subtracts. Returns whether that is within the cap. */
bool origin_charge(Origin *origin, int64_t size);
/* Whether its shards here take half of what the fixed costs leave, and so need the rest to grow in. */
bool origin_is_crowded(const Origin *origin);
