/* `rules overrides`: which there are, and where they are in force. */
#include "node/cluster/overrides.h"
#include "node/control/rules/rules.h"
#include "proto/duration.h"

char *override_obstacle(const Heartbeat *heard)
{
    if (heartbeat_ignores(heard, TOPIC_OVERRIDE))
        return g_strdup_printf("it runs picket %s, which has no overrides", heard->version);
    return heard->use.has_own_rules ? g_strdup("its sensor uses the rules of -S") : NULL;
}

char *member_override_gap(const Cluster *cluster, const GArray *overrides, const Member *member)
{
    Sighting seen = cluster_sighting(cluster, &member->key);
    Hash wanted = overrides_digest(overrides, member);
    char *obstacle = hash_is_set(&wanted) ? override_obstacle(seen.heard) : NULL;
    if (obstacle || hash_equal(&wanted, &seen.heard->use.overrides))
        return obstacle;
    return g_strdup(seen.health == HEALTH_DEAD ? "it is offline" : "it has yet to catch up");
}

void warn_about_decrees(const Cluster *cluster, GPtrArray *warnings)
{
    const Ledger *ledger = cluster_ledger(cluster);
    g_autoptr(GArray) overrides = ledger_overrides(ledger, wall_seconds());
    Trial trial;
    ledger_trial(ledger, &trial);
    for (guint i = 0; i < ledger->members->len; i++) {
        const Member *member = ledger->members->pdata[i];
        const Heartbeat *heard = cluster_sighting(cluster, &member->key).heard;
        if (!member_is_current(member))
            continue;
        Hash wanted = overrides_digest(overrides, member);
        g_autofree char *obstacle = hash_is_set(&wanted) ? override_obstacle(heard) : NULL;
        if (obstacle)
            g_ptr_array_add(warnings, g_strdup_printf("overrides are not in force on %s: %s",
                                                      member_name(member), obstacle));
        if (names_include(trial.nodes, member_name(member)) && heartbeat_ignores(heard, TOPIC_TRIAL))
            g_ptr_array_add(warnings, g_strdup_printf("the trial is not in force on %s: it runs picket %s",
                                                      member_name(member), heard->version));
    }
}

static json_t *describe_override(const Cluster *cluster, const Override *override, const GPtrArray *gaps)
{
    const Claim *says = &override->decree->says;
    g_autofree char *since = time_text(says->time),
                    *until = override->until ? time_text(override->until) : NULL;
    json_t *missing = json_array();
    for (guint i = 0; i < gaps->len; i++)
        if (override_covers(override, gaps->pdata[i]))
            json_array_append_new(missing, json_text(member_name(gaps->pdata[i])));
    return json_pack("{sI sI ss ss? so ss? ss? ss ss so}", "sid", (json_int_t) override->sid, "gid",
                     (json_int_t) override->gid, "action", override_action_name(override), "ip",
                     override->addresses[0] ? override->addresses : NULL, "on",
                     override->nodes[0] ? json_names(override->nodes) : json_null(), "until", until, "reason",
                     override->reason[0] ? override->reason : NULL, "by",
                     member_name(ledger_member(cluster_ledger(cluster), &says->signer)), "time", since,
                     "unconfirmed", missing);
}

static int compare_overrides(const void *first, const void *second)
{
    const Override *a = first, *b = second;
    return a->sid != b->sid ? (a->sid > b->sid) - (a->sid < b->sid)
                            : (a->decree->says.time > b->decree->says.time) -
                                  (a->decree->says.time < b->decree->says.time);
}

bool serve_rules_overrides(Request *request, G_GNUC_UNUSED GError **error)
{
    const Cluster *cluster = request->node->cluster;
    const GPtrArray *members = cluster_ledger(cluster)->members;
    g_autoptr(GArray) overrides = ledger_overrides(cluster_ledger(cluster), wall_seconds());
    g_autoptr(GPtrArray) gaps = g_ptr_array_new();
    for (guint i = 0; i < members->len; i++) {
        g_autofree char *gap = member_is_current(members->pdata[i])
                                   ? member_override_gap(cluster, overrides, members->pdata[i])
                                   : NULL;
        if (gap) {
            g_ptr_array_add(gaps, members->pdata[i]);
            request_note(request, "Not confirmed by %s: %s.", member_name(members->pdata[i]), gap);
        }
    }
    g_array_sort(overrides, compare_overrides);
    request->result = json_array();
    for (guint i = 0; i < overrides->len; i++)
        json_array_append_new(request->result,
                              describe_override(cluster, &g_array_index(overrides, Override, i), gaps));
    return true;
}
