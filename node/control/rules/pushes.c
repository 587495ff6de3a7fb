/* The commands that change the rule set: `rules push`, `promote` and `rollback`. */
#include "node/control/json_digest.h"
#include "node/control/rules/rules.h"

static const char *const progress_names[] = {
    [NODE_WAITING] = "waiting", [NODE_STAGED] = "staged", [NODE_ACTIVE] = "active",
    [NODE_OFFLINE] = "offline", [NODE_FAILED] = "failed", [NODE_ON_TRIAL] = "trial",
};

static json_t *describe_nodes(const Push *push)
{
    json_t *nodes = json_array();
    for (guint i = 0; i < push->nodes->len; i++) {
        const PushedNode *node = &g_array_index(push->nodes, PushedNode, i);
        json_array_append_new(
            nodes, json_pack("{ss ss so sf so}", "name", node->name, "result", progress_names[node->progress],
                             "rules", json_hash(&node->active), "seconds", (double)node->elapsed_ms / 1000,
                             "error", node->objection[0] ? json_text(node->objection) : json_null()));
    }
    return nodes;
}

/* ", except on ..." and what will become of those nodes; or "". */
static char *describe_exceptions(const Push *push)
{
    GString *text = g_string_new(NULL);
    bool some_lag = false, some_try = false;
    for (guint i = 0; i < push->nodes->len; i++) {
        const PushedNode *node = &g_array_index(push->nodes, PushedNode, i);
        if (node->progress == NODE_ACTIVE && !node->objection[0])
            continue;
        g_string_append_printf(text, ", %s%s (%s%s%s)", text->len ? "" : "except on ", node->name,
                               progress_names[node->progress], node->objection[0] ? ": " : "",
                               node->objection);
        some_try |= node->progress == NODE_ON_TRIAL;
        some_lag |= node->progress != NODE_ON_TRIAL && node->progress != NODE_ACTIVE;
    }
    if (some_lag)
        g_string_append(text, some_try ? "; those that lag will catch up unaided"
                                       : ", which will catch up unaided");
    if (some_try)
        g_string_append(text, "; the trial goes on until `picketctl rules promote` or `rollback`");
    return g_string_free(text, false);
}

static void note_success(Request *request, const Push *push, const char *exceptions)
{
    HashText hash = hash_text(&push->set);
    if (push->phase == PUSH_UNCHANGED)
        request_note(request, "Nothing to do: rule set %s is active already%s.", hash.text, exceptions);
    else if (push->terms.only[0])
        request_note(request,
                     "Rule set %s is on trial on %s. `picketctl rules promote` gives it to all, and "
                     "`picketctl rules rollback` ends the trial.",
                     hash.text, push->terms.only);
    else
        request_note(request, "%sRule set %s is active on %s.",
                     hash_is_set(&push->ended_trial) ? "The trial has ended. " : "", hash.text,
                     push->nodes->len > 1 ? "every node" : "this node");
}

static bool conclude_push(Request *request, const Push *push, GError **error)
{
    const CompiledSet *compiled = library_find(request->node->library, &push->set);
    g_autofree char *exceptions = describe_exceptions(push);
    HashText hash = hash_text(&push->set);
    request->result = compiled ? json_compiled_set(compiled) : json_pack("{ss}", "hash", hash.text);
    json_object_set_new(request->result, "nodes", describe_nodes(push));
    json_object_set_new(request->result, "unchanged", json_boolean(push->phase == PUSH_UNCHANGED));
    if (compiled && push->phase != PUSH_UNCHANGED)
        request_note_problems(request, compiled->problems);
    if (push->phase == PUSH_FAILED)
        return FAIL(error, "nothing was changed: %s", push->reason);
    if (push->phase == PUSH_LOST)
        return FAIL(error, "set %.12s is not active: %s", hash.text, push->reason);
    if (push->phase == PUSH_PARTIAL) {
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "set %.12s is %s%s", hash.text,
                    push->terms.only[0] ? "on trial" : "active", exceptions);
        return false;
    }
    note_success(request, push, exceptions);
    return true;
}

static bool await_push(Request *request, GError **error)
{
    Cluster *cluster = request->node->cluster;
    const Push *push = cluster_last_push(cluster);
    if (!push || push->attempt != *(const uint64_t *)request->data)
        return FAIL(error, "the push was cut short: see `picketctl rules status`");
    if (request->is_interrupted)
        cluster_abandon_push(cluster);
    return push->phase < PUSH_COMPLETE ? request_wait(request, await_push)
                                       : conclude_push(request, push, error);
}

static void note_earlier_trial(Request *request, const Push *push)
{
    Trial trial;
    if (push->terms.only[0] && push->phase != PUSH_UNCHANGED &&
        ledger_trial(cluster_ledger(request->node->cluster), &trial))
        request_note(request, "There is one trial at a time, so this is to replace that of set %.12s on %s.",
                     hash_text(&trial.rules).text, trial.nodes);
}

/* With no `source`, it is a promotion or a rollback, and so ends any trial. */
static bool begin_push(Request *request, const Hash *set, GBytes *source, GError **error)
{
    Cluster *cluster = request->node->cluster;
    const char *only = request_option(request, "only");
    PushTerms terms = { .allows_lagging = request_option(request, "allow-lagging") != NULL,
                        .ends_trial = !source };
    if (!cluster_may(cluster, RIGHT_PUSH, error) ||
        (only && !names_parse(cluster, only, terms.only, error)) ||
        !cluster_push(cluster, set, source, &terms, error))
        return false;
    note_earlier_trial(request, cluster_last_push(cluster));
    request->data = g_memdup2(&cluster_last_push(cluster)->attempt, sizeof(uint64_t));
    request->free_data = g_free;
    node_wake(request->node);
    return request_wait(request, await_push);
}

static bool hash_bundle(Request *request, G_GNUC_UNUSED GError **error)
{
    Bytes source = bytes_of_block(request->attached.bundle);
    *(Hash *)request->data = hash_of(source.at, source.length);
    return true;
}

static bool push_bundle(Request *request, GError **error)
{
    g_autofree Hash *set = g_steal_pointer(&request->data);
    return begin_push(request, set, request->attached.bundle, error);
}

bool serve_rules_push(Request *request, GError **error)
{
    if (!request_has_bundle(request, error))
        return false;
    request->data = g_new(Hash, 1);
    request->free_data = g_free;
    return request_work(request, hash_bundle, push_bundle);
}

bool serve_rules_promote(Request *request, GError **error)
{
    Trial trial;
    return cluster_may(request->node->cluster, RIGHT_PUSH, error) &&
           (ledger_trial(cluster_ledger(request->node->cluster), &trial) ||
            FAIL(error, "no trial is under way: begin one with `picketctl rules push --only NAME,...`")) &&
           begin_push(request, &trial.rules, NULL, error);
}

/* During a trial, that is the set of the other nodes. */
static bool find_previous_set(const Ledger *ledger, Hash *set, GError **error)
{
    Trial trial;
    const Record *top = ledger_top_push(ledger);
    *set = !top ? (Hash){ 0 } : ledger_trial(ledger, &trial) ? top->says.rules : top->says.parent;
    return hash_is_set(set) || FAIL(error, "there is no earlier rule set");
}

bool serve_rules_rollback(Request *request, GError **error)
{
    const Ledger *ledger = cluster_ledger(request->node->cluster);
    const char *prefix = request_argument(request, 0);
    Hash set;
    return cluster_may(request->node->cluster, RIGHT_PUSH, error) &&
           (prefix ? find_set(ledger, prefix, &set, error) : find_previous_set(ledger, &set, error)) &&
           begin_push(request, &set, NULL, error);
}
