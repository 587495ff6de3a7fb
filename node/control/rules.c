/* The `rules` commands that concern one node's copies, or only look. */
#include "node/control/rules.h"

#include <errno.h>

#include "net/inputs.h"
#include "node/cluster/overrides.h"
#include "node/control/lookout.h"
#include "node/control/watchlist.h"

enum { MIN_HASH_PREFIX = 6, MAX_PROBLEMS_SHOWN = 10000 };

void request_note_problems(Request *request, const CompiledSet *compiled)
{
    for (guint i = 0; i < MIN(compiled->problems->len, MAX_PROBLEMS_SHOWN); i++) {
        const Problem *problem = &g_array_index(compiled->problems, Problem, i);
        request_note(request, "%s: %s", problem->kind == PROBLEM_INVALID ? "error" : "warning",
                     problem->message);
    }
    if (compiled->problems->len > MAX_PROBLEMS_SHOWN)
        request_note(request, "and %u more", compiled->problems->len - MAX_PROBLEMS_SHOWN);
}

bool request_has_bundle(const Request *request, GError **error)
{
    return request->attached.bundle || FAIL(error, "no rules came with the request");
}

json_t *json_compiled_set(const CompiledSet *compiled)
{
    return json_pack("{so sI sI sI}", "hash", json_hash(&compiled->set->hash), "loaded",
                     (json_int_t)compiled->loaded, "invalid", (json_int_t)compiled->invalid, "unsupported",
                     (json_int_t)compiled->binding->ruleset->unsupported);
}

json_t *json_names(const char *names)
{
    g_auto(GStrv) words = g_strsplit(names, ",", -1);
    json_t *list = json_array();
    for (char **word = words; *word; word++)
        json_array_append_new(list, json_text(*word));
    return list;
}

bool find_set(const Ledger *ledger, const char *prefix, Hash *set, GError **error)
{
    Trial trial;
    guint count = ledger->pushes->len + (ledger_trial(ledger, &trial) != NULL);
    *set = (Hash){ 0 };
    for (guint i = 0; i < count && strlen(prefix) >= MIN_HASH_PREFIX; i++) {
        const Hash *rules =
            i < ledger->pushes->len ? &((const Record *)ledger->pushes->pdata[i])->says.rules : &trial.rules;
        if (g_ascii_strncasecmp(hash_text(rules).text, prefix, strlen(prefix)) != 0)
            continue;
        if (hash_is_set(set) && !hash_equal(set, rules))
            return FAIL(error, "several sets begin with %s: give more of the hash", prefix);
        *set = *rules;
    }
    return hash_is_set(set) ||
           FAIL(error, "%s is not a set in `picketctl rules history`: give %d or more digits of one", prefix,
                MIN_HASH_PREFIX);
}

GBytes *read_stored_set(const Node *node, const Hash *set, GError **error)
{
    GBytes *stored = store_read_set(node->store, set);
    if (!stored)
        g_set_error(error, PICKET_ERROR, ERROR_FAILED, "set %.12s is not stored on this node",
                    hash_text(set).text);
    return stored;
}

/* export and reload */

static bool write_export(Request *request, GError **error)
{
    return write_fully(g_array_index(request->attached.logs, Input, 0).fd, bytes_of_block(request->data)) ||
           FAIL(error, "cannot hand the set over: %s", g_strerror(errno));
}

static bool conclude_export(G_GNUC_UNUSED Request *request, G_GNUC_UNUSED GError **error)
{
    return true;
}

/* The set goes whole into the caller's descriptor, and the caller makes files of it. */
bool serve_rules_export(Request *request, GError **error)
{
    const Cluster *cluster = request->node->cluster;
    Hash set = cluster_state(cluster)->active;
    if (request->attached.logs->len != 1)
        return FAIL(error, "an export needs a descriptor to write to");
    if (request_argument(request, 1) &&
        !find_set(cluster_ledger(cluster), request_argument(request, 0), &set, error))
        return false;
    if (!hash_is_set(&set))
        return FAIL(error, "this node has no rule set yet");
    request->data = read_stored_set(request->node, &set, error);
    request->free_data = (GDestroyNotify)g_bytes_unref;
    request->result = request->data ? json_pack("{so}", "hash", json_hash(&set)) : NULL;
    return request->data && request_work(request, write_export, conclude_export);
}

static bool await_layer(Request *request, GError **error)
{
    const Node *node = request->node;
    if (library_is_catching_up(node->library))
        return request_wait(request, await_layer);
    library_step(node->library);
    const Hash *layer = &cluster_sighting(node->cluster, &node->self.key).heard->use.layer;
    request->result = json_pack("{so}", "layer", json_hash(layer));
    if (hash_is_set(layer))
        request_note(request, "This node's layer is %s.", hash_text(layer).text);
    else
        request_note(request, "This node has no layer.");
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    library_warn(node->library, warnings);
    for (guint i = 0; i < warnings->len; i++)
        request_note(request, "warning: %s", (const char *)warnings->pdata[i]);
    if (warnings->len > 0)
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "not all of the layer is in use");
    return warnings->len == 0;
}

static bool read_layer(Request *request, G_GNUC_UNUSED GError **error)
{
    request->data = layer_read(request->node->config);
    return true;
}

static bool take_layer(Request *request, G_GNUC_UNUSED GError **error)
{
    library_set_layer(request->node->library, g_steal_pointer(&request->data));
    return request_wait(request, await_layer);
}

bool serve_rules_reload(Request *request, GError **error)
{
    if (lookout_has_own_rules(request->node->lookout))
        return FAIL(error, "this node was started with -S, and so has no layer: SIGUSR2 reloads its rules");
    request->free_data = (GDestroyNotify)layer_free;
    return request_work(request, read_layer, take_layer);
}

/* status and history */

static json_t *describe_push(const Node *node, const Record *push)
{
    const Claim *says = &push->says;
    g_autoptr(GBytes) stored = store_read_set(node->store, &says->rules);
    g_autofree char *when = time_text(says->time);
    return json_pack(
        "{sI so so sI ss ss sb sb}", "generation", (json_int_t)says->serial, "hash", json_hash(&says->rules),
        "parent", json_hash(&says->parent), "loaded", (json_int_t)says->rule_count, "by",
        member_name(ledger_member(cluster_ledger(node->cluster), &says->signer)), "time", when, "active",
        push == ledger_top_push(cluster_ledger(node->cluster)), "stored", stored != NULL);
}

bool serve_rules_history(Request *request, G_GNUC_UNUSED GError **error)
{
    const GPtrArray *pushes = cluster_ledger(request->node->cluster)->pushes;
    request->result = json_array();
    for (guint i = 0; i < pushes->len; i++) {
        const Record *push = pushes->pdata[i], *later = i > 0 ? pushes->pdata[i - 1] : NULL;
        json_t *row = describe_push(request->node, push);
        json_object_set_new(row, "lost", json_boolean(later && later->says.serial == push->says.serial));
        json_array_append_new(request->result, row);
    }
    return true;
}

bool member_lags(const Cluster *cluster, const Member *member)
{
    Hash assigned;
    return ledger_assignment(cluster_ledger(cluster), member, &assigned) &&
           !hash_equal(&assigned, &cluster_sighting(cluster, &member->key).heard->active);
}

static json_t *describe_trial(const Ledger *ledger)
{
    Trial trial;
    const Record *decree = ledger_trial(ledger, &trial);
    if (!decree)
        return json_null();
    g_autofree char *when = time_text(decree->says.time);
    return json_pack("{so sI so ss ss}", "hash", json_hash(&trial.rules), "loaded",
                     (json_int_t)trial.rule_count, "nodes", json_names(trial.nodes), "by",
                     member_name(ledger_member(ledger, &decree->says.signer)), "time", when);
}

static json_t *describe_use(const Cluster *cluster, const GArray *overrides, const Member *member)
{
    Trial trial;
    ledger_trial(cluster_ledger(cluster), &trial);
    const Heartbeat *heard = cluster_sighting(cluster, &member->key).heard;
    g_autofree char *gap = member_override_gap(cluster, overrides, member);
    return json_pack("{ss ss so sb sb so sb ss?}", "name", member_name(member), "state",
                     member_state(cluster, member), "rules", json_hash(&heard->active), "current",
                     !member_lags(cluster, member), "trial", names_include(trial.nodes, member_name(member)),
                     "layer", json_hash(&heard->use.layer), "own_rules", heard->use.has_own_rules != 0,
                     "overrides_missing", gap);
}

bool serve_rules_status(Request *request, G_GNUC_UNUSED GError **error)
{
    const Cluster *cluster = request->node->cluster;
    const Ledger *ledger = cluster_ledger(cluster);
    const Record *top = ledger_top_push(ledger);
    g_autoptr(GArray) overrides = ledger_overrides(ledger, wall_seconds());
    json_t *nodes = json_array();
    for (guint i = 0; i < ledger->members->len; i++)
        if (member_is_current(ledger->members->pdata[i]))
            json_array_append_new(nodes, describe_use(cluster, overrides, ledger->members->pdata[i]));
    request->result = top ? describe_push(request->node, top) : json_pack("{sn}", "hash");
    json_object_set_new(request->result, "layer",
                        json_hash(&cluster_sighting(cluster, &request->node->self.key).heard->use.layer));
    json_object_set_new(request->result, "trial", describe_trial(ledger));
    json_object_set_new(request->result, "overrides", json_integer(overrides->len));
    json_object_set_new(request->result, "nodes", nodes);
    return true;
}
