/* The default fabric: a link to every member, and no store but the members' own disks. */
#include "node/cluster/fabric.h"

static void do_nothing(G_GNUC_UNUSED Cluster *cluster)
{
}

static void keep_every_link(Cluster *cluster)
{
    for (guint i = 0; i < cluster->peers->len; i++)
        peer_keep(cluster, cluster->peers->pdata[i]);
}

/* The links carry the records, as they do on any fabric. */
static void publish(G_GNUC_UNUSED Cluster *cluster, G_GNUC_UNUSED const Ledger *before,
                    G_GNUC_UNUSED const GPtrArray *signed_here)
{
}

static bool always(G_GNUC_UNUSED const Cluster *cluster, G_GNUC_UNUSED GError **error)
{
    return true;
}

static bool is_shared_with(G_GNUC_UNUSED const Cluster *cluster, G_GNUC_UNUSED const PublicKey *member,
                           G_GNUC_UNUSED GError **error)
{
    return true;
}

/* Nobody takes turns: what two admins sign at once is settled by the ledger's ranking. */
static Outcome offer(Cluster *cluster, State **draft, G_GNUC_UNUSED Turn turn, GError **error)
{
    return draft_commit(cluster, draft, error) ? OUTCOME_DONE : OUTCOME_FAILED;
}

static void catch_up(G_GNUC_UNUSED Cluster *cluster, G_GNUC_UNUSED bool on_members)
{
}

static Arrears arrears(G_GNUC_UNUSED const Cluster *cluster)
{
    return (Arrears){ 0 };
}

static Sighting sight(const Cluster *cluster, const Peer *peer)
{
    Sighting seen = sighting_by_link(cluster, peer);
    seen.is_helper = seen.health != HEALTH_DEAD;
    return seen;
}

static Reach reach(Cluster *cluster, Peer *peer)
{
    peer_keep(cluster, peer);
    return peer->is_linked ? REACH_LINKED : REACH_FAILED;
}

static Peer *choose_source(Cluster *cluster, NeededSet *needed)
{
    return linked_source(cluster, needed);
}

static void warn(G_GNUC_UNUSED const Cluster *cluster, G_GNUC_UNUSED GPtrArray *warnings)
{
}

const Fabric full_mesh = {
    .receive = do_nothing,
    .transmit = keep_every_link,
    .publish = publish,
    .takes_changes = always,
    .is_vacant = always,
    .is_shared_with = is_shared_with,
    .offer = offer,
    .catch_up = catch_up,
    .arrears = arrears,
    .sight = sight,
    .reach = reach,
    .seek_workers = do_nothing,
    .choose_source = choose_source,
    .warn = warn,
    .free = do_nothing,
    .sync_wait_ms = 250,
};
