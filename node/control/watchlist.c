#include "node/control/watchlist.h"

#include "node/control/mesh.h"
#include "node/control/scans/jobs.h"
#include "node/control/sensor/lookout.h"

enum { DIAL_FIRST_WAIT_MS = 100, DIAL_LONGEST_WAIT_MS = 2000, RATE_PERIOD_MS = 1000 };

/* Another current member, which this node has or wants a link to. */
typedef struct {
    PublicKey key;
    char name[NAME_SIZE];
    bool serves;
    Health health;
    int64_t dial_due_ms, dial_wait_ms;
} Watched;

struct Watchlist {
    Node *node;
    GArray *members; /* of Watched */
    bool is_serving;
    Vitals vitals;
    int64_t rated_ms;
    uint64_t rated_bytes, throughput;
};

const char *member_state(const Cluster *cluster, const Member *member)
{
    static const char *const names[] = {
        [HEALTH_ALIVE] = "alive", [HEALTH_SUSPECT] = "suspect", [HEALTH_DEAD] = "dead"
    };
    if (member && !member_is_current(member))
        return "left";
    Health health = member ? cluster_sighting(cluster, &member->key).health : HEALTH_ALIVE;
    return health == HEALTH_ALIVE && member_standing(member) == STANDING_DRAINING ? "draining"
                                                                                  : names[health];
}

static bool may_serve(const Member *member)
{
    return member_has(member, RIGHT_SERVE) && member_standing(member) == STANDING_ACTIVE;
}

static void publish(const Watchlist *watchlist)
{
    g_autofree PeerInfo *infos = g_new(PeerInfo, watchlist->members->len + 1);
    for (guint i = 0; i < watchlist->members->len; i++) {
        const Watched *watched = &g_array_index(watchlist->members, Watched, i);
        infos[i] = (PeerInfo){ .name = watched->name, .serves = watched->serves };
    }
    peers_update(watchlist->node->peers, infos, watchlist->members->len, watchlist->is_serving);
}

/* Published apart from any newcomer, so that a new key under an old name inherits no link. */
static void drop_former_members(Watchlist *watchlist)
{
    const Cluster *cluster = watchlist->node->cluster;
    guint count = watchlist->members->len;
    for (guint i = count; i-- > 0;) {
        const Watched *watched = &g_array_index(watchlist->members, Watched, i);
        if (!member_is_current(cluster_me(cluster)) || !cluster_sighting(cluster, &watched->key).is_contact ||
            !member_is_current(ledger_member(cluster_ledger(cluster), &watched->key)))
            g_array_remove_index(watchlist->members, i);
    }
    if (watchlist->members->len < count)
        publish(watchlist);
}

/* NULL for the second of two members with one name, since work links go by name. */
static Watched *watch(Watchlist *watchlist, const Member *member, bool *has_changed)
{
    for (guint i = 0; i < watchlist->members->len; i++) {
        Watched *watched = &g_array_index(watchlist->members, Watched, i);
        if (g_str_equal(watched->name, member_name(member)))
            return key_equal(&watched->key, &member->key) ? watched : NULL;
    }
    Watched fresh = { .key = member->key, .health = HEALTH_SUSPECT };
    g_strlcpy(fresh.name, member_name(member), sizeof fresh.name);
    g_array_append_val(watchlist->members, fresh);
    *has_changed = true;
    return &g_array_index(watchlist->members, Watched, watchlist->members->len - 1);
}

static void follow(Watchlist *watchlist, const Member *member, bool *has_changed)
{
    Watched *watched = watch(watchlist, member, has_changed);
    if (!watched)
        return;
    Sighting seen = cluster_sighting(watchlist->node->cluster, &member->key);
    if (seen.health != watched->health)
        log_notice("%s is %s", watched->name, member_state(watchlist->node->cluster, member));
    bool serves = may_serve(member) && seen.is_helper && member_address(member)[0];
    *has_changed |= serves != watched->serves;
    watched->serves = serves;
    watched->health = seen.health;
}

static void follow_members(Watchlist *watchlist)
{
    const Node *node = watchlist->node;
    const Member *me = cluster_me(node->cluster);
    g_autoptr(GArray) contacts = cluster_contacts(node->cluster);
    bool is_serving = may_serve(me) && !node->stopping_since_ms,
         has_changed = is_serving != watchlist->is_serving;
    watchlist->is_serving = is_serving;
    for (guint i = 0; i < contacts->len && member_is_current(me); i++) {
        const Member *member =
            ledger_member(cluster_ledger(node->cluster), &g_array_index(contacts, PublicKey, i));
        if (member_is_current(member))
            follow(watchlist, member, &has_changed);
    }
    if (has_changed)
        publish(watchlist);
}

static void dial_work_links(const Node *node, Watched *watched)
{
    if (!watched->serves || steady_ms() < watched->dial_due_ms ||
        !cluster_sighting(node->cluster, &watched->key).is_linked)
        return;
    unsigned missing = peers_links_missing(node->peers, watched->name);
    if (missing == 0) {
        watched->dial_wait_ms = 0;
        return;
    }
    const char *address = member_address(ledger_member(cluster_ledger(node->cluster), &watched->key));
    for (unsigned count = mesh_work_links_under_way(node->mesh, &watched->key); count < missing; count++)
        mesh_dial(node->mesh, &watched->key, address, PURPOSE_WORK);
    watched->dial_wait_ms = CLAMP(2 * watched->dial_wait_ms, DIAL_FIRST_WAIT_MS, DIAL_LONGEST_WAIT_MS);
    watched->dial_due_ms = steady_ms() + g_random_int_range(watched->dial_wait_ms / 2, watched->dial_wait_ms);
}

static void take_vitals(Watchlist *watchlist)
{
    const Node *node = watchlist->node;
    PeersStatus served = peers_status(node->peers);
    unsigned mismatches = 0;
    for (guint i = 0; i < served.peers->len; i++)
        mismatches += g_array_index(served.peers, PeerStatus, i).is_incompatible;
    cluster_set_mismatches(node->cluster, mismatches);
    g_array_unref(served.peers);
    ScanProgress scanned = jobs_progress(node->jobs);
    Counters live = { 0 };
    lookout_count(node->lookout, &live);
    Vitals *vitals = &watchlist->vitals;
    *vitals = (Vitals){
        .jobs = jobs_count(node->jobs),
        .bytes_scanned = scanned.bytes_read + live.of[COUNT_BYTES],
        .alerts = scanned.alerts + live.of[COUNT_ALERTS],
        .batches_served = served.batches_served,
        .bytes_served = served.bytes_served,
        .batches_queued = served.queued,
    };
    g_strlcpy(vitals->engine, dispatcher_status(node->dispatcher).gpus > 0 ? "gpu" : "cpu",
              sizeof vitals->engine);
    cluster_set_vitals(node->cluster, vitals);

    int64_t period_ms = steady_ms() - watchlist->rated_ms;
    uint64_t bytes = vitals->bytes_scanned + vitals->bytes_served;
    if (period_ms >= RATE_PERIOD_MS) {
        watchlist->throughput = (bytes - watchlist->rated_bytes) * 1000 / period_ms;
        watchlist->rated_bytes = bytes;
        watchlist->rated_ms += period_ms;
    }
}

static bool has_work_for_others(const Node *node)
{
    bool sends_batches = dispatcher_uses_peers(node->dispatcher);
    return jobs_count(node->jobs) > 0 ? sends_batches || node->config->scan.shards != SHARDS_NONE
                                      : sends_batches && node->lookout;
}

void watchlist_step(Watchlist *watchlist)
{
    if (watchlist->node->config->cluster.keeps_workers || has_work_for_others(watchlist->node))
        cluster_seek_workers(watchlist->node->cluster);
    drop_former_members(watchlist);
    follow_members(watchlist);
    for (guint i = 0; i < watchlist->members->len; i++)
        dial_work_links(watchlist->node, &g_array_index(watchlist->members, Watched, i));
    take_vitals(watchlist);
}

/* By key, or a member could pass for another of its name, and keep the link after its own removal. */
void watchlist_adopt(Watchlist *watchlist, const PublicKey *key, Link *link, bool dialled)
{
    cluster_reach(watchlist->node->cluster, key); /* the control link may not be up yet */
    watchlist_step(watchlist);
    for (guint i = 0; i < watchlist->members->len; i++) {
        const Watched *watched = &g_array_index(watchlist->members, Watched, i);
        if (key_equal(&watched->key, key)) {
            if (watchlist->node->throttle.bytes_per_second > 0)
                link_set_throttle(link, &watchlist->node->throttle);
            peers_adopt(watchlist->node->peers, watched->name, link, dialled);
            return;
        }
    }
    link_close(link, "two members have that name, and work goes with the other");
}

void watchlist_forget(Watchlist *watchlist)
{
    g_array_set_size(watchlist->members, 0);
    publish(watchlist);
}

const Vitals *watchlist_vitals(const Watchlist *watchlist)
{
    return &watchlist->vitals;
}

uint64_t watchlist_throughput(const Watchlist *watchlist)
{
    return watchlist->throughput;
}

Watchlist *watchlist_new(Node *node)
{
    Watchlist *watchlist = g_new(Watchlist, 1);
    *watchlist = (Watchlist){ .node = node, .members = g_array_new(false, false, sizeof(Watched)) };
    return watchlist;
}

void watchlist_free(Watchlist *watchlist)
{
    g_array_unref(watchlist->members);
    g_free(watchlist);
}
