/* `rules status` and `rules history`. */
#include "node/cluster/overrides.h"
#include "node/control/json_digest.h"
#include "node/control/rules/rules.h"
#include "proto/duration.h"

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

static void note_own_rules(Request *request, const json_t *nodes)
{
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (json_is_true(json_object_get(json_array_get(nodes, i), "own_rules")))
            request_note(request, "Note: the sensor of %s uses the rules of its -S, and not this set.",
                         json_string_value(json_object_get(json_array_get(nodes, i), "name")));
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
    note_own_rules(request, nodes);
    request->result = top ? describe_push(request->node, top) : json_pack("{sn}", "hash");
    json_object_set_new(request->result, "layer",
                        json_hash(&cluster_sighting(cluster, &request->node->self.key).heard->use.layer));
    json_object_set_new(request->result, "trial", describe_trial(ledger));
    json_object_set_new(request->result, "overrides", json_integer(overrides->len));
    json_object_set_new(request->result, "nodes", nodes);
    return true;
}
