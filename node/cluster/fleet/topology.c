/*
 * Whom a node of a fleet keeps links to, sends work to, and fetches sets from. Each node works that out from
 * its ledger and from which of its dials fail, so none of it needs etcd.
 */
#include "node/cluster/fleet/parts.h"

enum {
    NEIGHBOURS = 2,       /* that a node dials. About as many dial it */
    NEIGHBOUR_CHOICE = 6, /* how far along the ring it looks for them, which also caps those that dial it */
    FAN_OUT = 4,
    MAX_SOURCES = 16,
    HELPER_MS = 10000, /* how long a worker stays chosen once there is no work */
};

/* Both point into the ledger, and are made anew when they are next needed after it has changed. */
struct Topology {
    GPtrArray *ring;    /* the current members, by zone and then by key */
    guint own_place;    /* on the ring, if this node is a member */
    GPtrArray *workers; /* those that may take this node's work, the best first */
};

Topology *topology_new(void)
{
    return g_new0(Topology, 1);
}

void topology_ledger_changed(Topology *topology)
{
    g_clear_pointer(&topology->ring, g_ptr_array_unref);
    g_clear_pointer(&topology->workers, g_ptr_array_unref);
}

void topology_free(Topology *topology)
{
    topology_ledger_changed(topology);
    g_free(topology);
}

static bool share_zone(const Member *a, const Member *b)
{
    return g_str_equal(member_zone(a), member_zone(b));
}

/* Neighbours */

static int compare_places(const void *a, const void *b)
{
    const Member *x = *(const Member *const *)a, *y = *(const Member *const *)b;
    int order = strcmp(member_zone(x), member_zone(y));
    return order ? order : key_compare(&x->key, &y->key);
}

static const GPtrArray *ring_of(const Cluster *cluster)
{
    Topology *topology = cluster->fleet->topology;
    if (topology->ring)
        return topology->ring;
    const GPtrArray *members = cluster_ledger(cluster)->members;
    topology->ring = g_ptr_array_new();
    for (guint i = 0; i < members->len && member_is_current(cluster_me(cluster)); i++)
        if (member_is_current(members->pdata[i]))
            g_ptr_array_add(topology->ring, members->pdata[i]);
    g_ptr_array_sort(topology->ring, compare_places);
    g_ptr_array_find(topology->ring, cluster_me(cluster), &topology->own_place);
    return topology->ring;
}

/* Neighbours compare ledgers, so a record gets round even if etcd hides it from a node, or is cut off. */
void topology_keep_neighbours(Cluster *cluster)
{
    const GPtrArray *ring = ring_of(cluster);
    for (guint step = 1, kept = 0; step < MIN(ring->len, NEIGHBOUR_CHOICE + 1) && kept < NEIGHBOURS; step++) {
        const Member *member = ring->pdata[(cluster->fleet->topology->own_place + step) % ring->len];
        if (!member_address(member)[0])
            continue;
        Peer *peer = find_peer(cluster, &member->key);
        peer_keep(cluster, peer);
        kept += !peer->is_unreachable;
    }
}

/* Workers */

/* Differs for each pair of nodes, so that origins spread over the workers, and stay put as others come and
 * go. */
static Hash affinity(const Member *origin, const Member *worker)
{
    PublicKey pair[] = { origin->key, worker->key };
    return hash_of(pair, sizeof pair);
}

static int compare_workers(const void *a, const void *b, void *me)
{
    const Member *x = *(const Member *const *)a, *y = *(const Member *const *)b;
    if (share_zone(x, me) != share_zone(y, me))
        return share_zone(x, me) ? -1 : 1;
    if (member_has(x, RIGHT_GOVERN) != member_has(y, RIGHT_GOVERN))
        return member_has(x, RIGHT_GOVERN) ? 1 : -1;
    Hash first = affinity(me, x), second = affinity(me, y);
    return memcmp(&first, &second, sizeof first);
}

static bool may_take_work(const Cluster *cluster, const Member *member)
{
    const char *const *send_to = cluster->fleet->settings.send_to;
    return member != cluster_me(cluster) && member_has(member, RIGHT_SERVE) &&
           member_standing(member) == STANDING_ACTIVE && member_address(member)[0] &&
           (!send_to || g_strv_contains(send_to, member_name(member)));
}

static const GPtrArray *workers_of(const Cluster *cluster)
{
    Topology *topology = cluster->fleet->topology;
    if (topology->workers)
        return topology->workers;
    const GPtrArray *ring = ring_of(cluster);
    topology->workers = g_ptr_array_new();
    for (guint i = 0; i < ring->len; i++)
        if (may_take_work(cluster, ring->pdata[i]))
            g_ptr_array_add(topology->workers, ring->pdata[i]);
    g_ptr_array_sort_with_data(topology->workers, compare_workers, (Member *)cluster_me(cluster));
    return topology->workers;
}

/* Work leaves a zone only while no worker in it can be reached. A node with no zone takes any worker. */
void topology_seek_workers(Cluster *cluster)
{
    const GPtrArray *workers = workers_of(cluster);
    const Member *me = cluster_me(cluster);
    bool stays_in_zone = false;
    for (guint i = 0, found = 0; i < workers->len && found < cluster->fleet->settings.max_workers; i++) {
        const Member *member = workers->pdata[i];
        if (stays_in_zone && !share_zone(member, me))
            return;
        Peer *peer = find_peer(cluster, &member->key);
        peer_keep(cluster, peer);
        peer->helper_until_ms = now_ms(cluster) + HELPER_MS;
        found += !peer->is_unreachable;
        stays_in_zone |= !peer->is_unreachable && member_zone(me)[0] && share_zone(member, me);
    }
}

/* Rule sets */

/* The member that is proposing the set, or else that signed the top push; or NULL. */
static const Member *root_for(const Cluster *cluster, const Hash *set)
{
    const Ledger *ledger = cluster_ledger(cluster);
    for (guint i = 0; i < cluster->peers->len; i++) {
        const Peer *peer = cluster->peers->pdata[i];
        if (peer->heard.attempt && hash_equal(&peer->heard.proposal, set))
            return ledger_member(ledger, &peer->key);
    }
    const Record *top = ledger_top_push(ledger);
    return top && hash_equal(&top->says.rules, set) ? ledger_member(ledger, &top->says.signer) : NULL;
}

/* `tree` is laid out as a heap. */
static void add_ancestors(GPtrArray *path, GPtrArray *tree, const Member *member)
{
    guint place = 0;
    for (g_ptr_array_find(tree, member, &place); place > 0;) {
        place = (place - 1) / FAN_OUT;
        g_ptr_array_add(path, tree->pdata[place]);
    }
}

/*
 * A set flows down a tree from its root to the first member of each zone, and from that down a tree within
 * the zone. This is the way up from this node.
 */
static GPtrArray *path_to(const Cluster *cluster, const Member *root)
{
    const GPtrArray *ring = ring_of(cluster);
    const Member *me = cluster_me(cluster);
    g_autoptr(GPtrArray) zone = g_ptr_array_new();
    g_autoptr(GPtrArray) firsts = g_ptr_array_new();
    g_ptr_array_add(firsts, (Member *)root);
    if (share_zone(root, me))
        g_ptr_array_add(zone, (Member *)root);
    for (guint i = 0; i < ring->len; i++) {
        Member *member = ring->pdata[i];
        if (member == root || !(member == me || member_address(member)[0]))
            continue;
        if (share_zone(member, me))
            g_ptr_array_add(zone, member);
        if (!share_zone(member, root) && !share_zone(member, firsts->pdata[firsts->len - 1]))
            g_ptr_array_add(firsts, member);
    }
    GPtrArray *path = g_ptr_array_new();
    add_ancestors(path, zone, me);
    add_ancestors(path, firsts, zone->pdata[0]);
    return path;
}

static Peer *upstream_source(const Cluster *cluster, const NeededSet *needed)
{
    const Member *root = root_for(cluster, &needed->hash);
    g_autoptr(GPtrArray) path = root ? path_to(cluster, root) : g_ptr_array_new();
    for (guint i = 0; i < path->len; i++) {
        Peer *peer = find_peer(cluster, &((const Member *)path->pdata[i])->key);
        if (!was_asked(needed, peer))
            return peer;
    }
    return NULL;
}

static Peer *random_source(const Cluster *cluster, const NeededSet *needed)
{
    const GPtrArray *ring = ring_of(cluster);
    guint start = (guint)random_number(cluster) / 2;
    for (guint i = 0; i < ring->len; i++) {
        const Member *member = ring->pdata[(start + i) % ring->len];
        Peer *peer = find_peer(cluster, &member->key);
        if (peer && member_address(member)[0] && !was_asked(needed, peer))
            return peer;
    }
    return NULL;
}

/* A node that catches up has the set from a neighbour. In a push, none has it yet. */
Peer *topology_choose_source(Cluster *cluster, NeededSet *needed)
{
    if (!member_is_current(cluster_me(cluster)) || needed->asked->len >= MAX_SOURCES)
        return NULL;
    Peer *linked = linked_source(cluster, needed);
    if (linked && hash_equal(&linked->heard.active, &needed->hash))
        return linked;
    Peer *upstream = upstream_source(cluster, needed);
    needed->is_source_upstream = upstream != NULL;
    return upstream ? upstream : linked ? linked : random_source(cluster, needed);
}
