/* A push, on the node that makes it: check here, stage everywhere, sign, and see it become active. */
#include "node/cluster/governance.h"
#include "node/cluster/machine.h"

enum { STAGING_LIMIT_MS = 300 * 1000, ACTIVATION_LIMIT_MS = 30 * 1000 };

bool push_is_running(const Cluster *cluster)
{
    return cluster->push && cluster->push->phase < PUSH_COMPLETE;
}

const Push *cluster_last_push(const Cluster *cluster)
{
    return cluster->push;
}

void push_free(Push *push)
{
    if (push)
        g_array_unref(push->nodes);
    g_free(push);
}

static Hash top_set(const Cluster *cluster)
{
    const Record *top = ledger_top_push(cluster_ledger(cluster));
    return top ? top->says.rules : (Hash){ 0 };
}

static void list_nodes(const Ledger *ledger, GArray *nodes)
{
    for (guint i = 0; i < ledger->members->len; i++) {
        const Member *member = ledger->members->pdata[i];
        PushedNode node = { .key = member->key };
        g_strlcpy(node.name, member_name(member), sizeof node.name);
        if (member_is_current(member))
            g_array_append_val(nodes, node);
    }
}

bool cluster_push(Cluster *cluster, const Hash *set, GBytes *source, GError **error)
{
    if (!cluster_may(cluster, RIGHT_PUSH, error))
        return false;
    if (push_is_running(cluster))
        return FAIL(error, "another push is running on this node: try again when it has ended");
    push_free(cluster->push);
    cluster->push = g_new(Push, 1);
    *cluster->push = (Push){
        .set = *set,
        .parent = top_set(cluster),
        .attempt = random_number(cluster) | 1,
        .started_ms = now_ms(cluster),
        .nodes = g_array_new(false, false, sizeof(PushedNode)),
    };
    holding_renew(cluster, set, source);
    return true;
}

static void enter_phase(Cluster *cluster, PushPhase phase)
{
    Push *push = cluster->push;
    push->phase = phase;
    if (phase == PUSH_STAGING)
        list_nodes(cluster_ledger(cluster), push->nodes);
    cluster->own.proposal = phase == PUSH_STAGING ? push->set : (Hash){ 0 };
    cluster->own.attempt = phase == PUSH_STAGING ? push->attempt : 0;
    cluster->has_news = true;
}

G_GNUC_PRINTF(3, 4) static void give_up(Cluster *cluster, PushPhase phase, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(cluster->push->reason, sizeof cluster->push->reason, format, arguments);
    va_end(arguments);
    enter_phase(cluster, phase);
}

void cluster_abandon_push(Cluster *cluster)
{
    if (push_is_running(cluster) && cluster->push->phase != PUSH_ACTIVATING)
        give_up(cluster, PUSH_FAILED, "the push was abandoned");
}

static bool has_lost(Cluster *cluster)
{
    const Push *push = cluster->push;
    const Record *top = ledger_top_push(cluster_ledger(cluster));
    if (!top || hash_equal(&top->says.rules, &push->set) ||
        (push->phase != PUSH_ACTIVATING && hash_equal(&top->says.rules, &push->parent)))
        return false;
    give_up(cluster, PUSH_LOST, "%s pushed set %.12s at the same time, and that push won",
            member_name(ledger_member(cluster_ledger(cluster), &top->says.signer)),
            hash_text(&top->says.rules).text);
    return true;
}

static void check(Cluster *cluster)
{
    const Holding *holding = find_holding(cluster, &cluster->push->set);
    if (holding->phase >= SET_READY && holding->objection[0])
        give_up(cluster, PUSH_FAILED, "%s", holding->objection);
    else if (holding->phase == SET_READY)
        enter_phase(cluster, PUSH_STAGING);
}

static NodeProgress progress_of(const Cluster *cluster, PushedNode *node)
{
    const Push *push = cluster->push;
    Sighting seen = cluster_sighting(cluster, &node->key);
    node->active = seen.heard->active;
    if (seen.health == HEALTH_DEAD)
        return NODE_OFFLINE;
    if (push->phase == PUSH_ACTIVATING) {
        bool is_proven = seen.is_linked && hash_equal(&node->active, &push->set) &&
                         hash_equal(&seen.heard->push, &cluster->own.push);
        return is_proven ? NODE_ACTIVE : NODE_WAITING;
    }
    if (key_equal(&node->key, &cluster->self.key))
        return NODE_STAGED;
    if (seen.heard->answered != push->attempt)
        return NODE_WAITING;
    g_strlcpy(node->objection, seen.heard->objection, sizeof node->objection);
    return node->objection[0] ? NODE_FAILED : NODE_STAGED;
}

static void survey(Cluster *cluster)
{
    GArray *nodes = cluster->push->nodes;
    for (guint i = nodes->len; i-- > 0;) {
        PushedNode *node = &g_array_index(nodes, PushedNode, i);
        if (!member_is_current(ledger_member(cluster_ledger(cluster), &node->key))) {
            g_array_remove_index(nodes, i);
        } else if (node->progress != NODE_ACTIVE) {
            NodeProgress progress = progress_of(cluster, node);
            if (progress != node->progress)
                node->elapsed_ms = now_ms(cluster) - cluster->push->started_ms;
            node->progress = progress;
        }
    }
}

static const PushedNode *any_node(const Push *push, NodeProgress progress)
{
    for (guint i = 0; i < push->nodes->len; i++)
        if (g_array_index(push->nodes, PushedNode, i).progress == progress)
            return &g_array_index(push->nodes, PushedNode, i);
    return NULL;
}

/* A set that is on top already needs no new record. */
static bool sign_push(Cluster *cluster, GError **error)
{
    const Record *top = ledger_top_push(cluster_ledger(cluster));
    Claim claim = {
        .kind = RECORD_PUSH,
        .serial = top ? top->says.serial + 1 : 1,
        .rules = cluster->push->set,
        .parent = top_set(cluster),
        .rule_count = find_holding(cluster, &cluster->push->set)->rule_count,
    };
    if (hash_equal(&claim.rules, &claim.parent))
        return true;
    g_autoptr(State) draft = state_copy(cluster->state);
    return draft_sign(cluster, draft, claim, error) && draft_commit(cluster, &draft, error);
}

static void stage(Cluster *cluster)
{
    survey(cluster);
    const PushedNode *failed = any_node(cluster->push, NODE_FAILED),
                     *slow = any_node(cluster->push, NODE_WAITING);
    g_autoptr(GError) error = NULL;
    if (failed)
        give_up(cluster, PUSH_FAILED, "%s cannot use the set: %s", failed->name, failed->objection);
    else if (slow && now_ms(cluster) - cluster->push->started_ms > STAGING_LIMIT_MS)
        give_up(cluster, PUSH_FAILED, "%s did not stage the set within %d s", slow->name,
                STAGING_LIMIT_MS / 1000);
    else if (!slow && !sign_push(cluster, &error))
        give_up(cluster, PUSH_FAILED, "%s", error->message);
    else if (!slow) {
        cluster->push->signed_after_ms = now_ms(cluster) - cluster->push->started_ms;
        enter_phase(cluster, PUSH_ACTIVATING);
    }
}

static void await_activation(Cluster *cluster)
{
    const Push *push = cluster->push;
    survey(cluster);
    bool some_wait = any_node(push, NODE_WAITING);
    if (!some_wait || now_ms(cluster) - push->started_ms > push->signed_after_ms + ACTIVATION_LIMIT_MS)
        enter_phase(cluster, some_wait || any_node(push, NODE_OFFLINE) ? PUSH_PARTIAL : PUSH_COMPLETE);
}

void push_tick(Cluster *cluster)
{
    g_autoptr(GError) error = NULL;
    if (!push_is_running(cluster) || has_lost(cluster))
        return;
    if (cluster->push->phase == PUSH_ACTIVATING)
        await_activation(cluster);
    else if (!cluster_may(cluster, RIGHT_PUSH, &error))
        give_up(cluster, PUSH_FAILED, "%s", error->message);
    else if (cluster->push->phase == PUSH_CHECKING)
        check(cluster);
    else
        stage(cluster);
}
