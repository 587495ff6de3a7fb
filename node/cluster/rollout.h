/*
 * Rule sets. Each node works towards the set of its ledger's top push, which it fetches from any peer.
 * A push is signed only once every node that can be reached has staged the set. Until then it exists only in
 * the pusher's heartbeats, so a push that fails, or whose node dies, leaves nothing behind.
 */
#pragma once

#include "node/cluster/cluster.h"

typedef struct {
    bool is_usable;
    const char
        *objection; /* why it is not; or a flaw that stops a push, but not a node catching up; or NULL */
    uint32_t rule_count;
} Staging;

void cluster_staged(Cluster *cluster, const Hash *set, const Staging *staging);

/* Whether a stored set is in use, on its way, or recent enough to roll back to. */
bool cluster_needs_set(const Cluster *cluster, const Hash *set);
/* Whether the set to use is being fetched or compiled just now. */
bool cluster_is_loading(const Cluster *cluster);

typedef enum {
    NODE_WAITING,
    NODE_STAGED,
    NODE_ACTIVE,
    NODE_OFFLINE,
    NODE_FAILED,
} NodeProgress;

typedef struct {
    PublicKey key;
    char name[NAME_SIZE];
    NodeProgress progress;
    Hash active;
    int64_t elapsed_ms; /* from the start of the push until `progress` was reached */
    char objection[REASON_SIZE];
} PushedNode;

typedef enum {
    PUSH_CHECKING,
    PUSH_STAGING,
    PUSH_ACTIVATING,
    PUSH_COMPLETE, /* this and the rest are final */
    PUSH_PARTIAL,  /* some nodes have yet to catch up */
    PUSH_FAILED,   /* nothing changed anywhere */
    PUSH_LOST,     /* to another push */
} PushPhase;

typedef struct {
    Hash set;
    Hash parent; /* the set that it replaces */
    PushPhase phase;
    uint64_t attempt;
    int64_t started_ms, signed_after_ms;
    GArray *nodes;                /* of PushedNode; empty until the check has passed */
    char reason[2 * REASON_SIZE]; /* for PUSH_FAILED and PUSH_LOST */
} Push;

/* Without `source`, the set is read from the store or fetched. A node runs one push at a time. */
bool cluster_push(Cluster *cluster, const Hash *set, GBytes *source, GError **error);
/* Gives up a push that is not yet signed. */
void cluster_abandon_push(Cluster *cluster);
/* The running or last push, or NULL. */
const Push *cluster_last_push(const Cluster *cluster);
