/* The inside of a Cluster, for the files of this folder and of fleet/ alone. */
#pragma once

#include "node/cluster/rollout.h"
#include "proto/allowance.h"
#include "proto/error.h"

typedef struct Fabric Fabric;
typedef struct Fleet Fleet;

/* Another node, as this process has met it. */
typedef struct {
    PublicKey key;
    bool is_linked, is_dialling;
    bool is_contact;     /* it is one of the cluster's `contacts` */
    bool is_unreachable; /* the last dial failed, or the heartbeats stopped */
    int64_t needed_until_ms;
    bool was_heard; /* since this process started */
    bool was_told;  /* that it was removed, or that this node left */
    int64_t heard_ms, beat_due_ms;
    int64_t dial_due_ms, dial_wait_ms;
    int64_t sync_due_ms, sync_wait_ms;
    int64_t not_dead_ms;            /* when an admin last found it so */
    bool has_beacon, has_lost_link; /* these and the next two matter only in a fleet */
    int64_t called_ms, helper_until_ms;
    Allowance presences;
    Heartbeat heard;
    char last_error[REASON_SIZE];
} Peer;

typedef enum { SET_WANTED, SET_FETCHING, SET_COMPILING, SET_READY, SET_FAILED } SetPhase;

/* A rule set that this node needs, and how far it has got with it. */
typedef struct {
    Hash hash;
    SetPhase phase;
    char objection[REASON_SIZE];
    uint32_t rule_count;
    int64_t due_ms; /* when a fetch counts as stalled, or a failure is tried again */
    int64_t retry_wait_ms;
    GArray *asked; /* of PublicKey: the peers that were tried; the last is the source */
    GByteArray *received;
    uint64_t requested;
    bool is_source_upstream;      /* it is nearer to the pusher, so waiting for it makes no circle */
    int64_t asked_ms, ask_due_ms; /* when the source was chosen, and when to ask it for the first chunk */
} NeededSet;

typedef struct {
    bool is_owed; /* the state has changed since the last write began */
    bool is_under_way;
    bool is_overtaken; /* that write, by one that was waited for */
    Hash active;       /* the set that it records */
    char *error;       /* set while writes fail */
    int64_t due_ms;
} Saving;

struct Cluster {
    const ClusterHost *host;
    void *context;
    const Fabric *fabric;
    Fleet *fleet; /* NULL on a mesh */
    Self self;
    State *state;
    Heartbeat own; /* the part of its heartbeats that is the same for every peer */
    bool has_news; /* the next heartbeats are due now */
    bool is_split; /* see ledger_is_contested_by() */
    Saving saving;
    int64_t ticked_ms, chores_due_ms;
    int64_t roll_call_ms, governs_since_ms;
    GPtrArray *peers, *needed_sets;
    GHashTable *peers_by_key;
    GPtrArray *contacts; /* the peers that are linked or needed, which are all that a tick looks at */
    Hash assigned;       /* the set that the ledger gives this node, if any */
    Hash running;        /* the set that the host was last told to activate */
    Hash spare;          /* during a trial, the set that it gives the others */
    bool lacks_spare;    /* it is not known to be stored here */
    Push *push;
    uint64_t sets_sent;
    uint64_t refusals[REFUSAL_COUNT];
};

/* cluster.c */
int64_t now_ms(const Cluster *cluster);
uint64_t wall_s(const Cluster *cluster);
uint64_t random_number(const Cluster *cluster);
void send_message(const Cluster *cluster, const Peer *peer, FrameType type, const Field *schema,
                  const void *body);

/* changes.c: a change is made on a draft from state_copy(), which becomes the state once it is on disk. */
Claim claim_about(const Member *member, RecordKind kind); /* a grant or removal, with its name and role */
Record *sign_claim(const Cluster *cluster, const Ledger *ledger, Claim claim);
bool draft_sign(const Cluster *cluster, State *draft, Claim claim, GError **error);
/* A record that fails this is not built on, and does not outlast its signer's rights. */
bool serial_is_plausible(const Cluster *cluster, const Record *record);
/* Fails, and says what to do, unless a record can follow `last`, which may be NULL. */
bool may_succeed(const Cluster *cluster, const Record *last, GError **error);
/* Signs a grant or removal, with all that its subject has signed so far as kept. */
bool draft_ruling(const Cluster *cluster, State *draft, Claim claim, GError **error);
bool draft_presence(const Cluster *cluster, State *draft, Standing standing, GError **error);
/* Signs the next word on a matter. An empty body closes it. */
bool draft_decree(const Cluster *cluster, State *draft, Topic topic, const Hash *matter, Bytes body,
                  GError **error);
bool draft_commit(Cluster *cluster, State **draft, GError **error);
/* What members must do one at a time, where the fabric can see to that. */
typedef enum { TURN_PUSH, TURN_ADMISSION } Turn;
/*
 * Commits the draft's new records, unless another node has taken that turn since this one last looked. If it
 * is pending, the records may reach the ledger later: look there first, and offer a new draft if they have
 * not.
 */
Outcome draft_offer(Cluster *cluster, State **draft, Turn turn, GError **error);
/* The records of `after` that `before` lacks. The caller frees the array. */
GPtrArray *records_added(const Ledger *before, const Ledger *after);
/* Takes in those that count of some records, in any order, whose signatures were checked. */
void merge_genuine_records(Cluster *cluster, const GPtrArray *records);
/* Takes in a list of records from outside. Fails at one that is malformed or forged. */
bool merge_records(Cluster *cluster, Bytes list);
void do_chores(Cluster *cluster);

/* saving.c */
bool save_now(Cluster *cluster, const State *state, GError **error);
void save_now_or_later(Cluster *cluster, const State *state);
/* Begins a write if one is due. `next_active` becomes the state's active set once it is on disk. */
void saving_tick(Cluster *cluster, const Hash *next_active);
/* Whether a write is to come that is expected to work. */
bool saving_is_behind(const Cluster *cluster);

/* audit.c */
G_GNUC_PRINTF(2, 3) void audit(const Cluster *cluster, const char *format, ...);
void audit_changes(const Cluster *cluster, const Ledger *before, const Ledger *after);

/* membership.c */
Peer *find_peer(const Cluster *cluster, const PublicKey *key);
Sighting sighting_by_link(const Cluster *cluster, const Peer *peer);
/* Has a link to the peer dialled, and kept for a while. */
void peer_keep(Cluster *cluster, Peer *peer);
/* Takes in a heartbeat, however it came. */
void peer_hear(Cluster *cluster, Peer *peer, Heartbeat beat);
void peer_hang_up(Cluster *cluster, Peer *peer, const char *reason);
/* Brings the peers and the heartbeat into line with the ledger. */
void membership_review(Cluster *cluster);
void membership_tick(Cluster *cluster);
bool receive_heartbeat(Cluster *cluster, Peer *peer, Bytes body);

/* needed_sets.c */
void needed_set_free(void *data);
NeededSet *find_needed_set(const Cluster *cluster, const Hash *set);
/* Starts on a set, or starts again if it had failed. `source` may be NULL. */
void needed_set_renew(Cluster *cluster, const Hash *set, GBytes *source);
void needed_set_stage(Cluster *cluster, NeededSet *needed, GBytes *source);
void needed_set_fail(Cluster *cluster, NeededSet *needed, const char *objection);
/* Fills in the answer to a peer's proposal, if there is one yet. */
void needed_sets_answer(const Cluster *cluster, const Peer *peer, Heartbeat *beat);
/* A set that was not to be had may be now. */
void needed_sets_try_new_link(Cluster *cluster);
/* Takes from the ledger which sets are needed. */
void needed_sets_review(Cluster *cluster);
void needed_sets_tick(Cluster *cluster);

/* fetch.c */
bool was_asked(const NeededSet *needed, const Peer *peer);
Peer *linked_source(Cluster *cluster, const NeededSet *needed);
void fetch_from_next_peer(Cluster *cluster, NeededSet *needed);
void fetch_tick(Cluster *cluster, NeededSet *needed);
bool receive_fetch(Cluster *cluster, Peer *peer, Bytes body);
bool receive_chunk(Cluster *cluster, Peer *peer, Bytes body);

/* invitations.c */
/* The draft's invitation with that secret, or NULL unless it admits the newcomer. */
Invitation *find_invitation(const Cluster *cluster, State *draft, const PublicKey *newcomer,
                            const TokenSecret *secret, GError **error);

/* pruning.c */
void take_roll_call(Cluster *cluster);

/* push.c */
bool push_is_running(const Cluster *cluster);
void push_free(Push *push);
void push_tick(Cluster *cluster);
