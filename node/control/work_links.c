#include "node/control/work_links.h"

#include "node/control/links.h"

enum { DIAL_FIRST_WAIT_MS = 100, DIAL_LONGEST_WAIT_MS = 2000 };

/* Another current member, which this node has or wants a link to. */
typedef struct {
    PublicKey key;
    char name[NAME_SIZE];
    bool serves;
    Health health;
    int64_t dial_due_ms, dial_wait_ms;
} Watched;

struct WorkLinks {
    Node *node;
    GArray *members; /* of Watched */
    bool is_serving;
};

static bool may_serve(const Member *member)
{
    return member_has(member, RIGHT_SERVE) && member_standing(member) == STANDING_ACTIVE;
}

static void publish(const WorkLinks *work_links)
{
    g_autofree PeerInfo *infos = g_new(PeerInfo, work_links->members->len + 1);
    for (guint i = 0; i < work_links->members->len; i++) {
        const Watched *watched = &g_array_index(work_links->members, Watched, i);
        infos[i] = (PeerInfo){ .name = watched->name, .serves = watched->serves };
    }
    peers_update(work_links->node->peers, infos, work_links->members->len, work_links->is_serving);
}

/* Published apart from any newcomer, so that a new key under an old name inherits no link. */
static void drop_former_members(WorkLinks *work_links)
{
    const Cluster *cluster = work_links->node->cluster;
    guint count = work_links->members->len;
    for (guint i = count; i-- > 0;) {
        const Watched *watched = &g_array_index(work_links->members, Watched, i);
        if (!member_is_current(cluster_me(cluster)) || !cluster_sighting(cluster, &watched->key).is_contact ||
            !member_is_current(ledger_member(cluster_ledger(cluster), &watched->key)))
            g_array_remove_index(work_links->members, i);
    }
    if (work_links->members->len < count)
        publish(work_links);
}

/* Of two members with one name it gives the first, since work links go by name. */
static Watched *watch(WorkLinks *work_links, const Member *member, bool *has_changed)
{
    for (guint i = 0; i < work_links->members->len; i++) {
        Watched *watched = &g_array_index(work_links->members, Watched, i);
        if (g_str_equal(watched->name, member_name(member)))
            return watched;
    }
    Watched fresh = { .key = member->key, .health = HEALTH_SUSPECT };
    g_strlcpy(fresh.name, member_name(member), sizeof fresh.name);
    g_array_append_val(work_links->members, fresh);
    *has_changed = true;
    return &g_array_index(work_links->members, Watched, work_links->members->len - 1);
}

static void follow(WorkLinks *work_links, const Member *member, bool *has_changed)
{
    Watched *watched = watch(work_links, member, has_changed);
    if (!key_equal(&watched->key, &member->key))
        return;
    Sighting seen = cluster_sighting(work_links->node->cluster, &member->key);
    if (seen.health != watched->health)
        log_notice("%s is %s", watched->name, member_state(work_links->node->cluster, member));
    bool serves = may_serve(member) && seen.is_helper && member_address(member)[0];
    *has_changed |= serves != watched->serves;
    watched->serves = serves;
    watched->health = seen.health;
}

static void follow_members(WorkLinks *work_links)
{
    const Node *node = work_links->node;
    const Member *me = cluster_me(node->cluster);
    g_autoptr(GArray) contacts = cluster_contacts(node->cluster);
    bool is_serving = may_serve(me) && !node->stopping_since_ms,
         has_changed = is_serving != work_links->is_serving;
    work_links->is_serving = is_serving;
    for (guint i = 0; i < contacts->len && member_is_current(me); i++) {
        const Member *member =
            ledger_member(cluster_ledger(node->cluster), &g_array_index(contacts, PublicKey, i));
        if (member_is_current(member))
            follow(work_links, member, &has_changed);
    }
    if (has_changed)
        publish(work_links);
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
    for (unsigned count = links_work_links_under_way(node->links, &watched->key); count < missing; count++)
        links_dial(node->links, &watched->key, address, PURPOSE_WORK);
    watched->dial_wait_ms = CLAMP(2 * watched->dial_wait_ms, DIAL_FIRST_WAIT_MS, DIAL_LONGEST_WAIT_MS);
    watched->dial_due_ms = steady_ms() + g_random_int_range(watched->dial_wait_ms / 2, watched->dial_wait_ms);
}

void work_links_seek(WorkLinks *work_links, bool has_jobs)
{
    const Node *node = work_links->node;
    bool sends_batches = dispatcher_uses_peers(node->dispatcher);
    bool has_work = has_jobs ? sends_batches || node->config->scan.shards != SHARDS_NONE
                             : sends_batches && node->node_sensor;
    if (has_work || node->config->cluster.keeps_workers)
        cluster_seek_workers(node->cluster);
}

void work_links_step(WorkLinks *work_links)
{
    drop_former_members(work_links);
    follow_members(work_links);
    for (guint i = 0; i < work_links->members->len; i++)
        dial_work_links(work_links->node, &g_array_index(work_links->members, Watched, i));
}

/* By key, or a member could pass for another of its name, and keep the link after its own removal. */
void work_links_adopt(WorkLinks *work_links, const PublicKey *key, Link *link, bool dialled)
{
    cluster_reach(work_links->node->cluster, key); /* the control link may not be up yet */
    work_links_step(work_links);
    for (guint i = 0; i < work_links->members->len; i++) {
        const Watched *watched = &g_array_index(work_links->members, Watched, i);
        if (key_equal(&watched->key, key)) {
            if (work_links->node->throttle.bytes_per_second > 0)
                link_set_throttle(link, &work_links->node->throttle);
            peers_adopt(work_links->node->peers, watched->name, link, dialled);
            return;
        }
    }
    link_close(link, "two members have that name, and work goes with the other");
}

void work_links_forget(WorkLinks *work_links)
{
    g_array_set_size(work_links->members, 0);
    publish(work_links);
}

WorkLinks *work_links_new(Node *node)
{
    WorkLinks *work_links = g_new(WorkLinks, 1);
    *work_links = (WorkLinks){ .node = node, .members = g_array_new(false, false, sizeof(Watched)) };
    return work_links;
}

void work_links_free(WorkLinks *work_links)
{
    g_array_unref(work_links->members);
    g_free(work_links);
}
