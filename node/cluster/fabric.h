/*
 * A fabric is how a node learns of records and of other members: over a link to each one (full_mesh.c), or
 * through etcd (fleet/). The rest of the machine is the same on both. It is private, as machine.h is.
 */
#pragma once

#include "node/cluster/machine.h"

struct Fabric {
    /* The first thing in a tick, and the last before links are dialled and heartbeats sent. */
    void (*receive)(Cluster *cluster);
    void (*transmit)(Cluster *cluster);
    /* The ledger has changed. `signed_here` are the new records that this node made. */
    void (*publish)(Cluster *cluster, const Ledger *before, const GPtrArray *signed_here);

    bool (*takes_changes)(const Cluster *cluster, GError **error);
    bool (*is_vacant)(const Cluster *cluster, GError **error); /* for a new cluster */
    bool (*is_shared_with)(const Cluster *cluster, const PublicKey *member, GError **error); /* for a join */
    Outcome (*offer)(Cluster *cluster, State **draft, Turn turn, GError **error); /* see draft_offer() */
    void (*catch_up)(Cluster *cluster, bool on_members);
    Arrears (*arrears)(const Cluster *cluster);

    Sighting (*sight)(const Cluster *cluster, const Peer *peer);
    Reach (*reach)(Cluster *cluster, Peer *peer);
    void (*seek_workers)(Cluster *cluster);
    /* Whom to ask for a set next, of those that were not asked yet; or NULL. */
    Peer *(*choose_source)(Cluster *cluster, NeededSet *needed);

    void (*warn)(const Cluster *cluster, GPtrArray *warnings);
    void (*free)(Cluster *cluster);

    /* How long a record may be on its way, before a peer that lacks it is sent the whole ledger. */
    int64_t sync_wait_ms;
};

extern const Fabric full_mesh;
