/*
 * Work between nodes: this node's batches and shards go to peers, and theirs are done here. The cluster
 * decides who is a member, dials and authenticates the links, and hands them over. The origin dials, so one
 * link carries batches one way. Links run on threads of their own. All functions are called from one thread.
 */
#pragma once

#include "gpu/dispatch/dispatcher.h"
#include "net/link.h"
#include "node/peers/binding.h"
#include "node/scan/helpers.h"

typedef struct {
    const char *const *send_to; /* cluster.send-to: the names that may see our payloads; NULL for all */
    unsigned threads;           /* that match batches for peers */
    MatcherSettings matcher;
    bool sends_shards;
    uint64_t shard_memcap; /* cluster.shard-memcap: for the workers of each origin here */
} PeersSettings;

typedef struct Peers Peers;

/* Copies the settings and borrows the dispatcher. */
Peers *peers_new(Dispatcher *dispatcher, const PeersSettings *settings);
void peers_free(Peers *peers);

/* For this node's scans, on any thread. It lives as long as `peers`. */
Helpers *peers_helpers(Peers *peers);

typedef struct {
    const char *name;
    bool serves; /* its role lets it, and it is neither draining nor dead */
} PeerInfo;

/*
 * Gives all other current members, whenever they may have changed. The links of a name that is missing are
 * closed, so leave a member out once when its key changes. `serving` is false while this node's role or a
 * drain forbids it to take batches; those that it has are still answered.
 */
void peers_update(Peers *peers, const PeerInfo *members, size_t count, bool serving);

/* How many more work links the cluster should dial to that member, beyond those that it has handed over. */
unsigned peers_links_missing(Peers *peers, const char *name);

/* Keeps why a dial failed, for the status. */
void peers_dial_failed(Peers *peers, const char *name, const char *reason);

/* Takes over a link to a member, which is authenticated, greeted and set to CHANNEL_WORK. */
void peers_adopt(Peers *peers, const char *name, Link *link, bool dialled);

/* Tells of this node's active rules, or NULL, so that a peer with the same need not send them. */
void peers_set_active(Peers *peers, Binding *binding);

typedef struct {
    char name[80];
    unsigned links, credits, in_flight; /* of our batches, there */
    uint64_t batches_sent, bytes_sent;
    uint64_t batches_served; /* of its batches, here */
    bool takes_shards;
    unsigned workers, workers_served; /* ours there, and its here */
    uint64_t shard_bytes_sent, shard_bytes_served;
    double latency_ms;
    bool is_incompatible; /* it refuses our rules because its release matches or compiles differently */
    char error[200];      /* why a link last closed, a binding was refused or the peer is not used; or "" */
} PeerStatus;

typedef struct {
    uint64_t batches_served, bytes_served;
    uint64_t refused; /* malformed frames, batches and reports, and bindings that were turned down */
    unsigned queued;  /* peers' batches that are not yet answered */
    GArray *peers;    /* of PeerStatus; the caller frees it */
} PeersStatus;

PeersStatus peers_status(Peers *peers);
