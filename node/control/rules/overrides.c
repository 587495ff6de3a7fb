/* `rules disable`, `suppress` and `enable`. */
#include "node/cluster/overrides.h"

#include <inttypes.h>

#include "node/control/rules/rules.h"
#include "proto/duration.h"

enum { CONFIRMATION_LIMIT_MS = 60000 };

/* Waiting for the nodes. The request's data is the Override, with no action for `enable`. */

/* Adds the node's row, and returns whether it is worth waiting for. */
static bool survey_node(const Request *request, const GArray *overrides, const Member *member, json_t *rows,
                        GString *gaps)
{
    const Cluster *cluster = request->node->cluster;
    const Override *change = request->data;
    Sighting seen = cluster_sighting(cluster, &member->key);
    g_autofree char *obstacle = override_obstacle(seen.heard);
    g_autofree char *gap = member_override_gap(cluster, overrides, member);
    bool is_dead = seen.health == HEALTH_DEAD;
    if (obstacle && !change->action)
        g_clear_pointer(&gap, g_free);
    else if (!gap && (is_dead || !seen.heard->version[0]))
        gap = g_strdup("it is offline");
    const char *result = !gap ? "done" : obstacle ? "failed" : is_dead ? "offline" : "waiting";
    json_array_append_new(
        rows, json_pack("{ss ss ss?}", "name", member_name(member), "result", result, "error", gap));
    if (gap)
        g_string_append_printf(gaps, "%s%s (%s)", gaps->len ? ", " : "", member_name(member), gap);
    return gap && !obstacle && !is_dead;
}

/* As "3:7 is suppressed for 10.0.0.0/8". */
static char *describe_change(const Override *change)
{
    static const char *const outcomes[] = {
        "enabled", [OVERRIDE_DISABLE] = "disabled", [OVERRIDE_SUPPRESS] = "suppressed"
    };
    g_autofree char *gid = change->gid == 1 ? g_strdup("") : g_strdup_printf("%" PRIu64 ":", change->gid);
    return g_strdup_printf("%s%" PRIu64 " is %s%s%s", gid, change->sid, outcomes[change->action],
                           change->addresses[0] ? " for " : "", change->addresses);
}

static unsigned count_overrides_of_rule(const Cluster *cluster, const Override *change)
{
    g_autoptr(GArray) overrides = ledger_overrides(cluster_ledger(cluster), wall_seconds());
    unsigned count = 0;
    for (guint i = 0; i < overrides->len; i++)
        count += overrides_share_rule(&g_array_index(overrides, Override, i), change);
    return count;
}

static bool conclude_change(Request *request, json_t *rows, const char *gaps, GError **error)
{
    const Override *change = request->data;
    g_autofree char *outcome = describe_change(change),
                    *until = change->until ? time_text(change->until) : NULL;
    request->result = json_pack("{sI sI ss? sO}", "sid", (json_int_t)change->sid, "gid",
                                (json_int_t)change->gid, "until", until, "nodes", rows);
    if (*gaps)
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "sid %s, except on %s", outcome, gaps);
    else
        request_note(request, "Sid %s on %s%s%s.", outcome, change->nodes[0] ? change->nodes : "every node",
                     until ? " until " : "", until ? until : "");
    if (count_overrides_of_rule(request->node->cluster, change) > (change->action ? 1 : 0))
        request_note(request, "Other overrides of this rule stay in force: see `picketctl rules overrides`.");
    return !*gaps;
}

static bool await_nodes(Request *request, GError **error)
{
    const Override *change = request->data;
    const Ledger *ledger = cluster_ledger(request->node->cluster);
    g_autoptr(GArray) overrides = ledger_overrides(ledger, wall_seconds());
    g_autoptr(GString) gaps = g_string_new(NULL);
    json_auto_t *rows = json_array();
    bool must_wait = false;
    for (guint i = 0; i < ledger->members->len; i++)
        if (member_is_current(ledger->members->pdata[i]) &&
            override_covers(change, ledger->members->pdata[i]))
            must_wait |= survey_node(request, overrides, ledger->members->pdata[i], rows, gaps);
    if (must_wait && !request->is_interrupted && steady_ms() < request->received_ms + CONFIRMATION_LIMIT_MS)
        return request_wait(request, await_nodes);
    return conclude_change(request, rows, gaps->str, error);
}

/* Reading the request */

static bool parse_rule_id(const char *text, Override *override, GError **error)
{
    const char *colon = strchr(text, ':');
    g_autofree char *gid = colon ? g_strndup(text, colon - text) : g_strdup("1");
    if (g_ascii_string_to_unsigned(gid, 10, 1, UINT32_MAX, &override->gid, NULL) &&
        g_ascii_string_to_unsigned(colon ? colon + 1 : text, 10, 1, UINT32_MAX, &override->sid, NULL))
        return true;
    g_set_error(error, PICKET_ERROR, ERROR_USAGE, "'%s' names no rule: give SID or GID:SID", text);
    return false;
}

static bool copy_option(const Request *request, const char *name, char *out, size_t size, GError **error)
{
    const char *text = request_option(request, name);
    if (text && strlen(text) >= size) {
        g_set_error(error, PICKET_ERROR, ERROR_USAGE, "--%s takes up to %zu bytes", name, size - 1);
        return false;
    }
    text_copy_printable(out, size, bytes_of_text(text ? text : ""));
    return true;
}

/* By compiling the line that they will be in. An empty text would silence the rule for all addresses. */
static bool check_addresses(const Request *request, const char *addresses, GError **error)
{
    g_autoptr(Overlay) overlay = overlay_new(NULL);
    g_autoptr(GArray) none = bundle_entries_new();
    g_autoptr(Bundle) empty = bundle_new(none, NULL);
    overlay_suppress(overlay, 1, 1, addresses);
    CompiledSet *compiled = compiled_set_overlaid(request->node->config, empty, overlay, NULL);
    bool is_sound =
        addresses[0] && !strchr(addresses, '#') && compiled && compiled->binding->ruleset->invalid == 0;
    compiled_set_free(compiled);
    if (!is_sound)
        g_set_error(error, PICKET_ERROR, ERROR_USAGE,
                    "--ip takes addresses as a rule has them, such as 10.0.0.0/8, not '%s'", addresses);
    return is_sound;
}

static bool read_change(Request *request, OverrideAction action, GError **error)
{
    const Cluster *cluster = request->node->cluster;
    const char *nodes = request_option(request, "on"), *duration = request_option(request, "for");
    Override *change = request->data = g_new0(Override, 1);
    request->free_data = g_free;
    uint64_t seconds = 0;
    bool is_read = parse_rule_id(request_argument(request, 0), change, error) &&
                   (!duration || duration_parse("--for", duration, &seconds, error)) &&
                   copy_option(request, "reason", change->reason, sizeof change->reason, error) &&
                   copy_option(request, "ip", change->addresses, sizeof change->addresses, error) &&
                   (!request_option(request, "ip") || check_addresses(request, change->addresses, error)) &&
                   cluster_may(cluster, RIGHT_GOVERN, error) &&
                   (!nodes || g_str_equal(nodes, "all") || names_parse(cluster, nodes, change->nodes, error));
    change->action = action;
    change->until = seconds ? wall_seconds() + 1 + seconds : 0; /* part of this second has gone */
    return is_read;
}

static bool sets_marks(const Ruleset *ruleset, const RuleInfo *rule)
{
    for (uint32_t i = 0; i < rule->mark_ops.count; i++)
        if (ruleset->mark_ops[rule->mark_ops.first + i].verb >= MARK_SET)
            return true;
    return false;
}

/*
 * The sid may be in a later set, or in another node's layer, so one that is unknown here is no error. Nor is
 * it news if the rule had an override before, which may have taken it out.
 */
static void note_rule(Request *request, const Override *change, bool is_first)
{
    const CompiledSet *active = library_active(request->node->library);
    const Ruleset *ruleset = active ? active->binding->ruleset : NULL;
    for (uint32_t i = 0; ruleset && i < ruleset->count; i++) {
        const RuleInfo *rule = &ruleset->rules[i];
        if (rule->sid != change->sid || rule->gid != change->gid)
            continue;
        request_note(request, "%u:%u is \"%s\".", rule->gid, rule->sid, rule->message ? rule->message : "");
        if (change->action == OVERRIDE_DISABLE && sets_marks(ruleset, rule))
            request_note(request, "warning: it sets flowbits or the like, which other rules may test. "
                                  "`picketctl rules suppress` would keep those.");
        return;
    }
    if (is_first)
        request_note(request, "warning: this node has no rule %" PRIu64 ":%" PRIu64 " in use just now.",
                     change->gid, change->sid);
}

static bool set_override(Request *request, OverrideAction action, GError **error)
{
    if (!read_change(request, action, error))
        return false;
    bool is_first = count_overrides_of_rule(request->node->cluster, request->data) == 0;
    if (!cluster_override(request->node->cluster, request->data, error))
        return false;
    note_rule(request, request->data, is_first);
    node_wake(request->node);
    return request_wait(request, await_nodes);
}

bool serve_rules_disable(Request *request, GError **error)
{
    return set_override(request, OVERRIDE_DISABLE, error);
}

bool serve_rules_suppress(Request *request, GError **error)
{
    return set_override(request, OVERRIDE_SUPPRESS, error);
}

bool serve_rules_enable(Request *request, GError **error)
{
    if (!read_change(request, 0, error) ||
        !cluster_end_overrides(request->node->cluster, request->data, error))
        return false;
    node_wake(request->node);
    return request_wait(request, await_nodes);
}
