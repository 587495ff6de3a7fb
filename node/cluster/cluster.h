/*
 * One node's part in a cluster, as a state machine. It does no I/O and reads no clock: its host tells it what
 * happens, and it acts through the host. It belongs to one thread, and no host function may call back into
 * it.
 *
 * The host calls cluster_tick() every CLUSTER_TICK_MS, and soon after any other call that changes something.
 * governance.h has what people ask of it, and rollout.h the rule sets.
 */
#pragma once

#include "node/cluster/state.h"
#include "proto/frame.h"

enum { CLUSTER_TICK_MS = 100 };

typedef struct {
    int64_t steady_ms; /* never runs backwards */
    uint64_t wall_s;   /* since 1970. Only the expiry of tokens and overrides depends on it */
} Clock;

typedef struct {
    Clock (*now)(void *context);
    void (*random)(void *context, void *bytes, size_t length);
    SignFunction *sign;
    VerifyFunction *verify;

    /* Replaces the state file, whole and for good, or not at all. */
    bool (*save)(void *context, Bytes state, GError **error);
    /* The same without waiting; it later answers with cluster_saved(). A later save() prevails over it. */
    void (*save_soon)(void *context, GBytes *state);
    void (*audit)(void *context, const char *sentence);

    /* Opens a control link, and later answers with cluster_link_up() or cluster_dial_failed(). */
    void (*dial)(void *context, const PublicKey *peer, const char *address);
    void (*hang_up)(void *context, const PublicKey *peer, const char *reason);
    void (*send)(void *context, const PublicKey *peer, FrameType type, Bytes body);

    /* A stored rule set, or NULL. */
    GBytes *(*read_set)(void *context, const Hash *set);
    /* Checks, compiles and stores a set, and later answers with cluster_staged(). */
    void (*stage)(void *context, const Hash *set, GBytes *source);
    void (*activate)(void *context, const Hash *set);
    /* A set that was staged need not stay compiled. */
    void (*discard)(void *context, const Hash *set);
} ClusterHost;

typedef struct {
    PublicKey key;
    char name[NAME_SIZE]; /* to ask for; a member is called what its grant says */
    bool name_is_default;
    char address[ADDRESS_SIZE]; /* empty if it only dials out */
    char zone[NAME_SIZE];
} Self;

typedef struct Cluster Cluster;

/* Takes over `state`, and borrows `host`. */
Cluster *cluster_new(const Self *self, State *state, const ClusterHost *host, void *context);
void cluster_free(Cluster *cluster);

void cluster_tick(Cluster *cluster);
/* `failure` is NULL if it worked. */
void cluster_saved(Cluster *cluster, const char *failure);
/* Saves what is not on disk yet, as before stopping. */
bool cluster_flush(Cluster *cluster, GError **error);
void cluster_set_vitals(Cluster *cluster, const Vitals *vitals);
void cluster_set_mismatches(Cluster *cluster, unsigned count);

/* Links */

GBytes *cluster_hello(const Cluster *cluster, Purpose purpose);
/* Judges the hello of a key that the link has proved. The error is safe to tell to that key. */
bool cluster_admit(Cluster *cluster, const PublicKey *key, Bytes hello, Purpose *purpose, GError **error);
/* The body of a FRAME_DISMISSAL for a key that was removed, or NULL. */
GBytes *cluster_dismissal(const Cluster *cluster, const PublicKey *key);

/* A new control link replaces any other to that peer. */
void cluster_link_up(Cluster *cluster, const PublicKey *key);
void cluster_link_down(Cluster *cluster, const PublicKey *key, const char *reason);
/* `was_heard` if the peer got as far as reading our hello, or we as reading its own. */
void cluster_dial_failed(Cluster *cluster, const PublicKey *key, const char *reason, bool was_heard);

/*
 * A frame from a control link, or a dismissal from a peer that was dialled. It may hang up on the peer.
 * Returns false, having done so, if the frame was malformed or forged.
 */
bool cluster_receive(Cluster *cluster, const PublicKey *key, FrameType type, Bytes body);

typedef enum { REACH_FAILED, REACH_PENDING, REACH_LINKED } Reach;

/*
 * Asks for a control link to a member, which is dialled if need be. Call it at each step for as long as the
 * link is needed. The cause of a failure is the member's `last_error`.
 */
Reach cluster_reach(Cluster *cluster, const PublicKey *key);
/* Call it at each step while this node has work to give. The members to give it to become `is_helper`. */
void cluster_seek_workers(Cluster *cluster);
/* Of PublicKey: the keys that it has or wants a link to, which on a mesh is all. The caller frees it. */
GArray *cluster_contacts(const Cluster *cluster);

/* The store that members share. A mesh has none, and so is never in arrears. */

typedef struct {
    bool has_store;
    bool is_behind;      /* cluster_catch_up() has not been answered yet */
    bool is_busy;        /* with a change, so that another would be pending */
    unsigned unstored;   /* records of this node's own that the store has yet to confirm */
    const char *failure; /* why the store cannot be used just now, or NULL */
    int64_t failing_ms;  /* for how long */
    unsigned failures;   /* rises with each attempt that fails */
} Arrears;

/* Has the node read what the store holds now; with `on_members`, also how every member is. */
void cluster_catch_up(Cluster *cluster, bool on_members);
Arrears cluster_arrears(const Cluster *cluster);
/* Fails while the store is away, as does every function that would sign a record. */
bool cluster_takes_changes(const Cluster *cluster, GError **error);

/* Of a change that may have to wait for the store. Ask for the same again while it is pending. */
typedef enum { OUTCOME_FAILED, OUTCOME_PENDING, OUTCOME_DONE } Outcome;

/* What was turned away */

typedef enum {
    REFUSED_TOKEN,
    REFUSED_STRANGER,
    REFUSED_FORMER_MEMBER,
    REFUSED_OTHER_CLUSTER,
    REFUSED_FORGED_RECORD,
    REFUSED_ROLLBACK,
    REFUSED_MALFORMED,
    REFUSED_ROLE,
    REFUSED_VERSION,
    REFUSED_OVERSIZED,
    REFUSED_TLS,
    REFUSED_STALLED,
    REFUSED_CLOGGED,
    REFUSED_CROWDED,
    REFUSAL_COUNT,
} Refusal;

void cluster_count(Cluster *cluster, Refusal refusal);
uint64_t cluster_refusals(const Cluster *cluster, Refusal refusal);
const char *refusal_name(Refusal refusal);

/* What it knows. Pointers hold until the next call that takes a cluster that is not const. */

typedef enum { HEALTH_ALIVE, HEALTH_SUSPECT, HEALTH_DEAD } Health;

typedef struct {
    Health health;
    bool is_linked;
    const Heartbeat *heard; /* the last; zeros if there was none */
    const char *last_error; /* of its control link, or "" */
    bool is_heard;          /* `heard` is kept up to date, by a link or through the store */
    bool is_contact;        /* see cluster_contacts() */
    bool is_helper;         /* this node may send it work, if its role and standing allow that */
    bool is_out_of_sight;   /* this node does not follow it just now, so the rest may be old */
} Sighting;

const Self *cluster_self(const Cluster *cluster);
const State *cluster_state(const Cluster *cluster);
const Ledger *cluster_ledger(const Cluster *cluster);
/* This node in its ledger, or NULL. */
const Member *cluster_me(const Cluster *cluster);
/* Of any key, this node's too. */
Sighting cluster_sighting(const Cluster *cluster, const PublicKey *key);
/* Whether another member has learnt that this node left. */
bool cluster_departure_is_known(const Cluster *cluster);
/* Sentences about what an operator should put right. The caller frees the array. */
GPtrArray *cluster_warnings(const Cluster *cluster);
