#include "node/daemon/monitor.h"

#include "node/cluster/overrides.h"
#include "node/control/rules/rules.h"
#include "node/control/scans/jobs.h"
#include "node/control/sensor/node_sensor.h"
#include "node/daemon/status.h"

static void read_rules(const Node *node, const Record *push, Reading *reading)
{
    const CompiledSet *active = library_active(node->library);
    if (!active || node_sensor_has_own_rules(node->node_sensor))
        return;
    const Ruleset *ruleset = active->binding->ruleset;
    reading->rules_hash = ruleset->hash;
    reading->rules_loaded = ruleset->count;
    reading->rules_skipped = ruleset->invalid + ruleset->unsupported;
    reading->rules_since_s = push ? (int64_t)push->says.time : 0;
}

static bool is_in_state(const json_t *member, const char *state)
{
    return g_str_equal(json_string_value(json_object_get(member, "state")), state);
}

/* NULL for this node while it is in no cluster. */
static const Member *member_of_row(const Node *node, const json_t *row)
{
    Hash digits;
    PublicKey key;
    hash_parse(json_string_value(json_object_get(row, "key")), &digits);
    memcpy(&key, &digits, sizeof key);
    return ledger_member(cluster_ledger(node->cluster), &key);
}

/* Those that left are not missed, and of those that it does not follow this node cannot tell. */
static json_t *describe_members(Node *node, const GArray *overrides)
{
    json_auto_t *all = status_of_members(node);
    json_t *current = json_array();
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *member = json_array_get(all, i);
        const Member *known = member_of_row(node, member);
        g_autofree char *gap = known ? member_override_gap(node->cluster, overrides, known) : NULL;
        json_object_set_new(member, "up", json_boolean(!is_in_state(member, "dead")));
        json_object_set_new(member, "lagging", json_boolean(known && member_lags(node->cluster, known)));
        json_object_set_new(member, "overrides_missing", json_boolean(gap));
        if (!is_in_state(member, "left") &&
            !(known && cluster_sighting(node->cluster, &known->key).is_out_of_sight))
            json_array_append(current, member);
    }
    return current;
}

static json_t *describe_last_push(const Push *push)
{
    static const char *const results[] = { [PUSH_COMPLETE] = "complete",
                                           [PUSH_UNCHANGED] = "unchanged",
                                           [PUSH_PARTIAL] = "partial",
                                           [PUSH_FAILED] = "failed",
                                           [PUSH_LOST] = "lost" };
    if (!push || !results[push->phase])
        return json_null();
    return json_pack("{ss sb}", "result", results[push->phase], "succeeded",
                     push->phase == PUSH_COMPLETE || push->phase == PUSH_UNCHANGED);
}

void monitor_read(void *context, Reading *reading)
{
    Node *node = context;
    const Ledger *ledger = cluster_ledger(node->cluster);
    const Record *push = ledger_assignment(ledger, cluster_me(node->cluster), &(Hash){ 0 });
    g_autoptr(GArray) overrides = ledger_overrides(ledger, wall_seconds());
    json_t *status = status_of_self(node);
    json_int_t warning_count = (json_int_t)json_array_size(json_object_get(status, "warnings"));
    json_object_set_new(status, "warning_count", json_integer(warning_count));
    json_object_set_new(status, "members", describe_members(node, overrides));
    json_object_set_new(status, "overrides", json_integer(overrides->len));
    json_object_set_new(status, "trial", json_boolean(ledger_trial(ledger, &(Trial){ 0 })));
    json_object_set_new(status, "last_push", describe_last_push(cluster_last_push(node->cluster)));

    reading->node = status;
    reading->name = json_string_value(json_object_get(status, "name"));
    reading->unready = node->stopping_since_ms ? "it is stopping" : NULL;
    reading->dispatcher = node->dispatcher;
    reading->counters = jobs_counters(node->jobs);
    reading->bytes_served = node->vitals.bytes_served;
    read_rules(node, push, reading);
    if (node->node_sensor)
        reading_add_sensor(reading, node_sensor_get(node->node_sensor));
}
