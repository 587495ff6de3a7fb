/* A push, on the node that makes it: check here, stage everywhere, sign, and see it become active. */
#include "node/cluster/governance.h"
#include "node/cluster/machine.h"

enum { STAGING_LIMIT_MS = 300 * 1000, ACTIVATION_LIMIT_MS = 30 * 1000, STORE_LIMIT_MS = 15 * 1000 };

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

static bool is_trial(const Push *push)
{
    return push->terms.only[0];
}

static void list_nodes(const Ledger *ledger, Push *push)
{
    for (guint i = 0; i < ledger->members->len; i++) {
        const Member *member = ledger->members->pdata[i];
        PushedNode node = { .key = member->key };
        g_strlcpy(node.name, member_name(member), sizeof node.name);
        if (member_is_current(member) && (!is_trial(push) || names_include(push->terms.only, node.name)))
            g_array_append_val(push->nodes, node);
    }
}

static bool would_change_anything(const Cluster *cluster, const Push *push)
{
    Trial trial;
    if (ledger_trial(cluster_ledger(cluster), &trial) && is_trial(push))
        return !hash_equal(&trial.rules, &push->set) || !g_str_equal(trial.nodes, push->terms.only);
    return !hash_equal(&push->set, &push->parent) || hash_is_set(&push->ended_trial);
}

static Push *push_new(const Cluster *cluster, const Hash *set, const PushTerms *terms)
{
    Push *push = g_new(Push, 1);
    *push = (Push){
        .set = *set,
        .terms = *terms,
        .parent = top_set(cluster),
        .attempt = random_number(cluster) | 1,
        .started_ms = now_ms(cluster),
        .nodes = g_array_new(false, false, sizeof(PushedNode)),
    };
    Trial trial;
    const Record *decree = ledger_trial(cluster_ledger(cluster), &trial);
    if (decree && !is_trial(push) && (terms->ends_trial || hash_equal(&trial.rules, set)))
        push->ended_trial = decree->id;
    return push;
}

static void enter_phase(Cluster *cluster, PushPhase phase)
{
    Push *push = cluster->push;
    push->phase = phase;
    if (phase == PUSH_STAGING)
        list_nodes(cluster_ledger(cluster), push);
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
    if (push_is_running(cluster) && cluster->push->phase != PUSH_ACTIVATING && !cluster->push->offered_ms)
        give_up(cluster, PUSH_FAILED, "the push was abandoned");
}

/* The record that has overtaken the push, or NULL. */
static const Record *find_rival(const Cluster *cluster, Hash *set)
{
    const Push *push = cluster->push;
    bool is_signed = push->phase == PUSH_ACTIVATING;
    Trial trial;
    const Record *decree = ledger_trial(cluster_ledger(cluster), &trial);
    *set = is_trial(push) ? trial.rules : top_set(cluster);
    if (hash_equal(set, &push->set))
        return NULL;
    if (is_trial(push))
        return is_signed ? decree : NULL;
    return is_signed || !hash_equal(set, &push->parent) ? ledger_top_push(cluster_ledger(cluster)) : NULL;
}

static bool has_lost(Cluster *cluster)
{
    Hash set;
    const Record *rival = find_rival(cluster, &set);
    if (rival)
        give_up(cluster, PUSH_LOST, "%s pushed set %.12s at the same time, and that push won",
                member_name(ledger_member(cluster_ledger(cluster), &rival->says.signer)),
                hash_text(&set).text);
    return rival != NULL;
}

static void check(Cluster *cluster)
{
    const NeededSet *needed = find_needed_set(cluster, &cluster->push->set);
    if (needed->phase >= SET_READY && needed->objection[0])
        give_up(cluster, PUSH_FAILED, "%s", needed->objection);
    else if (needed->phase == SET_READY)
        enter_phase(cluster, PUSH_STAGING);
}

static NodeProgress staging_progress(const Cluster *cluster, PushedNode *node, const Heartbeat *heard)
{
    if (key_equal(&node->key, &cluster->self.key))
        return NODE_STAGED;
    if (is_trial(cluster->push) && heartbeat_ignores(heard, TOPIC_TRIAL))
        g_snprintf(node->objection, sizeof node->objection, "it runs picket %s, which has no trials",
                   heard->version);
    else if (heard->answered == cluster->push->attempt)
        g_strlcpy(node->objection, heard->objection, sizeof node->objection);
    else
        return NODE_WAITING;
    return node->objection[0] ? NODE_FAILED : NODE_STAGED;
}

/* A node that has the set but not yet the records could still be taken off it. */
static bool has_records_of_push(const Cluster *cluster, const Heartbeat *heard)
{
    bool has_decree = is_trial(cluster->push) || hash_is_set(&cluster->push->ended_trial);
    return hash_equal(&heard->push, &cluster->own.push) &&
           (!has_decree || heartbeat_ignores(heard, TOPIC_TRIAL) ||
            hash_equal(&heard->decrees, &cluster->own.decrees));
}

static NodeProgress progress_of(const Cluster *cluster, PushedNode *node)
{
    const Push *push = cluster->push;
    const Ledger *ledger = cluster_ledger(cluster);
    Sighting seen = cluster_sighting(cluster, &node->key);
    node->active = seen.heard->active;
    if (seen.health == HEALTH_DEAD)
        return NODE_OFFLINE;
    if (push->phase == PUSH_STAGING)
        return staging_progress(cluster, node, seen.heard);
    bool is_proven =
        seen.is_heard && hash_equal(&node->active, &push->set) && has_records_of_push(cluster, seen.heard);
    Hash assigned;
    ledger_assignment(ledger, ledger_member(ledger, &node->key), &assigned);
    if (!is_trial(push) && !hash_equal(&assigned, &push->set))
        return NODE_ON_TRIAL;
    return is_proven ? NODE_ACTIVE : node->progress == NODE_FAILED ? NODE_FAILED : NODE_WAITING;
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

static bool draft_trial(const Cluster *cluster, State *draft, uint32_t rule_count, GError **error)
{
    Trial trial = { .rules = cluster->push->set, .rule_count = rule_count };
    g_strlcpy(trial.nodes, cluster->push->terms.only, sizeof trial.nodes);
    g_autoptr(GBytes) body = trial_encode(&trial);
    return draft_decree(cluster, draft, TOPIC_TRIAL, &(Hash){ 0 }, bytes_of_block(body), error);
}

/* A set that is on top already needs no new record. A trial that began meanwhile is not this push's to end.
 */
static bool draft_push(const Cluster *cluster, State *draft, uint32_t rule_count, GError **error)
{
    const Record *top = ledger_top_push(cluster_ledger(cluster));
    Claim claim = {
        .kind = RECORD_PUSH,
        .serial = top ? top->says.serial + 1 : 1,
        .rules = cluster->push->set,
        .parent = top_set(cluster),
        .rule_count = rule_count,
    };
    return (hash_equal(&claim.rules, &claim.parent) ||
            (may_succeed(cluster, top, error) && draft_sign(cluster, draft, claim, error))) &&
           (!ledger_record(draft->ledger, &cluster->push->ended_trial) ||
            draft_decree(cluster, draft, TOPIC_TRIAL, &(Hash){ 0 }, BYTES(""), error));
}

/* It is done when there is nothing left to sign, which is how an offer that was pending ends. */
static Outcome sign_push(Cluster *cluster, GError **error)
{
    const Push *push = cluster->push;
    if (is_trial(push) && push->offered_ms && !would_change_anything(cluster, push))
        return OUTCOME_DONE;
    uint32_t rule_count = find_needed_set(cluster, &push->set)->rule_count;
    g_autoptr(State) draft = state_copy(cluster->state);
    if (!(is_trial(push) ? draft_trial : draft_push)(cluster, draft, rule_count, error))
        return OUTCOME_FAILED;
    g_autoptr(GPtrArray) added = records_added(cluster_ledger(cluster), draft->ledger);
    return added->len > 0 ? draft_offer(cluster, &draft, TURN_PUSH, error) : OUTCOME_DONE;
}

/* A store that fails is given time to elect a leader. */
static void commit(Cluster *cluster)
{
    Push *push = cluster->push;
    g_autoptr(GError) error = NULL;
    Outcome outcome = sign_push(cluster, &error);
    const char *absence = cluster_arrears(cluster).failure;
    push->offered_ms = push->offered_ms ? push->offered_ms : now_ms(cluster);
    if (outcome == OUTCOME_DONE) {
        push->signed_after_ms = now_ms(cluster) - push->started_ms;
        enter_phase(cluster, PUSH_ACTIVATING);
    } else if (outcome == OUTCOME_FAILED && !absence) {
        give_up(cluster, PUSH_FAILED, "%s", error->message);
    } else if (outcome == OUTCOME_FAILED && now_ms(cluster) - push->offered_ms > STORE_LIMIT_MS) {
        give_up(
            cluster, PUSH_FAILED,
            "etcd went away (%s). Should it have stored the push first, that takes effect when it is back",
            absence);
    }
}

static void stage(Cluster *cluster)
{
    Push *push = cluster->push;
    survey(cluster);
    const PushedNode *failed = any_node(push, NODE_FAILED), *slow = any_node(push, NODE_WAITING);
    bool is_overdue = now_ms(cluster) - push->started_ms > STAGING_LIMIT_MS;
    Arrears arrears = cluster_arrears(cluster);
    if (arrears.failing_ms > STORE_LIMIT_MS)
        give_up(cluster, PUSH_FAILED, "etcd went away (%s)", arrears.failure);
    else if (failed && !push->terms.allows_lagging)
        give_up(cluster, PUSH_FAILED, "%s cannot use the set: %s", failed->name, failed->objection);
    else if (slow && !is_overdue)
        return;
    else if (slow && !push->terms.allows_lagging)
        give_up(cluster, PUSH_FAILED, "%s did not stage the set within %d s", slow->name,
                STAGING_LIMIT_MS / 1000);
    else
        commit(cluster);
}

static bool is_whole_success(const Push *push)
{
    for (guint i = 0; i < push->nodes->len; i++) {
        const PushedNode *node = &g_array_index(push->nodes, PushedNode, i);
        if (node->progress != NODE_ACTIVE || node->objection[0])
            return false;
    }
    return true;
}

static void await_activation(Cluster *cluster)
{
    const Push *push = cluster->push;
    survey(cluster);
    if (!any_node(push, NODE_WAITING) ||
        now_ms(cluster) - push->started_ms > push->signed_after_ms + ACTIVATION_LIMIT_MS)
        enter_phase(cluster, is_whole_success(push) ? PUSH_COMPLETE : PUSH_PARTIAL);
}

bool cluster_push(Cluster *cluster, const Hash *set, GBytes *source, const PushTerms *terms, GError **error)
{
    if (!cluster_may(cluster, RIGHT_PUSH, error) || !cluster_takes_changes(cluster, error))
        return false;
    if (push_is_running(cluster))
        return FAIL(error, "another push is running on this node: try again when it has ended");
    if (terms->only[0] && !ledger_top_push(cluster_ledger(cluster)))
        return FAIL(error, "a trial needs a set to go back to: push one to all nodes first");
    push_free(cluster->push);
    cluster->push = push_new(cluster, set, terms);
    bool is_news = would_change_anything(cluster, cluster->push);
    /* Pushing again is also how a set that this node has lost comes back. */
    if (is_news || hash_equal(set, &cluster->assigned))
        needed_set_renew(cluster, set, source);
    if (!is_news) {
        cluster->push->phase = PUSH_UNCHANGED;
        list_nodes(cluster_ledger(cluster), cluster->push);
        survey(cluster);
    }
    return true;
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
    else if (cluster->push->offered_ms)
        commit(cluster);
    else
        stage(cluster);
}
