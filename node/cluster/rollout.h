/*
 * Rule sets. Each node works towards the set that its ledger assigns it, which it fetches from any peer.
 * A push is signed only once every node that can be reached has staged the set. Until then it exists only in
 * the pusher's heartbeats, so a push that fails, or whose node dies, leaves nothing behind.
 */
#pragma once

#include "node/cluster/trial.h"

typedef struct {
    bool is_usable;
    const char
        *objection; /* why it is not; or a flaw that stops a push, but not a node catching up; or NULL */
    uint32_t rule_count;
} Staging;

void cluster_staged(Cluster *cluster, const Hash *set, const Staging *staging);

/* Tells the others what this node has laid over its active set. */
void cluster_set_rule_use(Cluster *cluster, const RuleUse *use);
/* Whether the sender is known to run a release that does not obey such decrees. */
bool heartbeat_ignores(const Heartbeat *heard, Topic topic);

/* Whether a stored set is in use, on its way, or recent enough to roll back to. */
bool cluster_needs_set(const Cluster *cluster, const Hash *set);
/* Whether the set to use is being fetched or compiled just now. */
bool cluster_is_loading(const Cluster *cluster);
/* How often a peer has begun to fetch a set from this node. */
uint64_t cluster_sets_sent(const Cluster *cluster);

typedef enum {
    NODE_WAITING,
    NODE_STAGED,
    NODE_ACTIVE,
    NODE_OFFLINE,
    NODE_FAILED,
    NODE_ON_TRIAL, /* it stays with the trial's set */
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
    PUSH_COMPLETE,  /* this and the rest are final */
    PUSH_UNCHANGED, /* the set was active already */
    PUSH_PARTIAL,   /* some nodes have yet to catch up */
    PUSH_FAILED,    /* nothing changed anywhere */
    PUSH_LOST,      /* to another push */
} PushPhase;

typedef struct {
    char only[NAMES_SIZE]; /* the nodes of a trial; empty for a push to all */
    bool allows_lagging;   /* a node that cannot stage the set does not stop it */
    bool ends_trial;       /* which a push of the trial's own set does in any case */
} PushTerms;

typedef struct {
    Hash set;
    PushTerms terms;
    Hash parent;      /* the set that it replaces */
    Hash ended_trial; /* the id of the decree that it is to end, if any */
    PushPhase phase;
    uint64_t attempt;
    int64_t started_ms, signed_after_ms;
    int64_t
        offered_ms; /* when it was first offered to the fabric, after which it cannot be abandoned; or 0 */
    GArray *nodes;  /* of PushedNode; empty until the check has passed */
    char reason[2 * REASON_SIZE]; /* for PUSH_FAILED and PUSH_LOST */
} Push;

/* Without `source`, the set is read from the store or fetched. A node runs one push at a time. */
bool cluster_push(Cluster *cluster, const Hash *set, GBytes *source, const PushTerms *terms, GError **error);
/* Gives up a push that is not yet signed. */
void cluster_abandon_push(Cluster *cluster);
/* The running or last push, or NULL. */
const Push *cluster_last_push(const Cluster *cluster);
