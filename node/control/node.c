#include "node/control/node.h"

#include "node/cluster/fleet/fleet.h"
#include "node/control/links.h"
#include "node/control/work_links.h"

void node_wake(Node *node)
{
    timer_start(node->step, 0);
}

void node_audit(Node *node, const char *sentence)
{
    g_autoptr(GError) error = NULL;
    log_notice("%s", sentence);
    if (!store_audit(node->store, sentence, &error))
        log_warning("%s", error->message);
}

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

const char *const *node_send_to(const Node *node)
{
    const ClusterSettings *settings = &node->config->cluster;
    return settings->send_to->len > 0 ? (const char *const *)settings->send_to->pdata : NULL;
}

void node_start_cluster(Node *node, State *state)
{
    cluster_free(node->cluster);
    node->self.key = *identity_key(node->identity);
    node->cluster = cluster_new(&node->self, state, node->host, node);
    const ClusterSettings *settings = &node->config->cluster;
    FleetSettings fleet = { settings->etcd.prefix, settings->etcd.lease_s, settings->max_workers,
                            node_send_to(node) };
    if (node->etcd)
        fleet_start(node->cluster, node->etcd, &fleet);
}

const PublicKey *node_next_key(Node *node, GError **error)
{
    if (!node->next_identity)
        node->next_identity = store_make_next_identity(node->store, error);
    return node->next_identity ? identity_key(node->next_identity) : NULL;
}

static bool switch_key(Node *node, GError **error)
{
    if (!cluster_flush(node->cluster, error) || !store_switch_identity(node->store, error))
        return false;
    identity_free(node->identity);
    node->identity = g_steal_pointer(&node->next_identity);
    links_close_all(node->links, "the node has a new key");
    work_links_forget(node->work_links);
    node_start_cluster(node, state_copy(cluster_state(node->cluster)));
    return true;
}

bool node_shed_former_key(Node *node, GError **error)
{
    const Member *me = cluster_me(node->cluster);
    return !me || member_is_current(me) || (node_next_key(node, error) && switch_key(node, error));
}

/* An admin that has granted it to itself first sees that into the store, for the old key has signed it. */
void node_take_up_granted_key(Node *node)
{
    if (node->next_identity && cluster_arrears(node->cluster).unstored == 0 &&
        ledger_member(cluster_ledger(node->cluster), identity_key(node->next_identity)))
        switch_key(node, NULL);
}
