/* Removing those that have been dead for long. Only an admin keeps the time, and only while it runs. */
#include "node/cluster/governance.h"
#include "node/cluster/machine.h"

enum { ROLL_CALL_MS = 1000 };

void take_roll_call(Cluster *cluster)
{
    if (!member_has(cluster_me(cluster), RIGHT_GOVERN) || !cluster->governs_since_ms)
        cluster->governs_since_ms = cluster->roll_call_ms = cluster->ticked_ms;
    if (cluster->ticked_ms - cluster->roll_call_ms < ROLL_CALL_MS)
        return;
    cluster->roll_call_ms = cluster->ticked_ms;
    for (guint i = 0; i < cluster->peers->len; i++) {
        Peer *peer = cluster->peers->pdata[i];
        if (cluster_sighting(cluster, &peer->key).health != HEALTH_DEAD)
            peer->not_dead_ms = cluster->ticked_ms;
    }
}

static bool is_dead(const Cluster *cluster, const Peer *peer)
{
    return member_is_current(ledger_member(cluster_ledger(cluster), &peer->key)) &&
           cluster_sighting(cluster, &peer->key).health == HEALTH_DEAD;
}

/* With a store, its leases tell who is dead. On a mesh, silence is all that a node has to go by. */
static bool may_be_cut_off(const Cluster *cluster)
{
    unsigned members = 1, dead = 0;
    for (guint i = 0; i < cluster->peers->len; i++) {
        const Peer *peer = cluster->peers->pdata[i];
        members += member_is_current(ledger_member(cluster_ledger(cluster), &peer->key));
        dead += is_dead(cluster, peer);
    }
    return !cluster_arrears(cluster).has_store && 2 * dead > members;
}

/* Admins and publishers are few, may well be off for long, and are hard to replace. */
static bool is_overdue(const Cluster *cluster, const Peer *peer, uint64_t dead_s)
{
    int64_t dead_ms = now_ms(cluster) - MAX(peer->not_dead_ms, cluster->governs_since_ms) - ROLL_CALL_MS;
    return is_dead(cluster, peer) && dead_ms >= (int64_t)dead_s * 1000 &&
           !member_has(ledger_member(cluster_ledger(cluster), &peer->key), RIGHT_PUSH);
}

bool cluster_prune(Cluster *cluster, uint64_t dead_s, bool is_unattended, GPtrArray *names, GError **error)
{
    if (!cluster_may(cluster, RIGHT_GOVERN, error) || !cluster_takes_changes(cluster, error))
        return false;
    if (is_unattended && may_be_cut_off(cluster))
        return true;
    g_autoptr(State) draft = NULL;
    for (guint i = 0; i < cluster->peers->len; i++) {
        const Peer *peer = cluster->peers->pdata[i];
        if (!is_overdue(cluster, peer, dead_s))
            continue;
        Claim removal = claim_about(ledger_member(cluster_ledger(cluster), &peer->key), RECORD_REMOVAL);
        removal.is_pruned = true;
        draft = draft ? draft : state_copy(cluster->state);
        if (!draft_ruling(cluster, draft, removal, error))
            return false;
        g_ptr_array_add(names, g_strdup(removal.name));
    }
    return !draft || draft_commit(cluster, &draft, error);
}
