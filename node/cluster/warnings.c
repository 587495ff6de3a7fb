/* What an operator should put right. */
#include "node/cluster/fabric.h"
#include "node/cluster/recovery.h"

static void warn_about_admins(const Cluster *cluster, unsigned count, GPtrArray *warnings)
{
    bool can_recover = ledger_has_recovery_key(cluster_ledger(cluster));
    if (count == 0)
        g_ptr_array_add(warnings,
                        g_strconcat("no admin is left, so nothing can change: ",
                                    can_recover ? "run `picketctl recover FILE`" : "found a new cluster",
                                    NULL));
    else if (count == 1 && !can_recover)
        g_ptr_array_add(warnings, g_strdup("there is one admin and no recovery key: run `picketctl "
                                           "recovery-key FILE` on it, or make a second admin"));
}

static void warn_about_members(const Cluster *cluster, GPtrArray *warnings)
{
    const GPtrArray *members = cluster_ledger(cluster)->members;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned admins = 0;
    for (guint i = 0; i < members->len; i++) {
        const Member *member = members->pdata[i];
        admins += member_has(member, RIGHT_GOVERN);
        if (member_is_current(member) && !g_hash_table_add(names, (char *)member_name(member)))
            g_ptr_array_add(warnings,
                            g_strdup_printf("two members are called %s: remove one by its key, which "
                                            "`picketctl --json members` shows",
                                            member_name(member)));
    }
    warn_about_admins(cluster, admins, warnings);
    if (cluster->is_split)
        g_ptr_array_add(
            warnings, g_strdup("the cluster has split in two, because admins removed or demoted each other: "
                               "choose one side, and have the nodes of the other leave and join it"));
}

GPtrArray *cluster_warnings(const Cluster *cluster)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    if (member_is_current(cluster_me(cluster)))
        warn_about_members(cluster, warnings);
    cluster->fabric->warn(cluster, warnings);
    if (cluster->saving.error)
        g_ptr_array_add(warnings, g_strdup_printf("changes are not on disk yet: %s", cluster->saving.error));
    const NeededSet *wanted = find_needed_set(cluster, &cluster->assigned);
    if (wanted && wanted->objection[0])
        g_ptr_array_add(warnings, g_strdup_printf("rule set %.12s: %s", hash_text(&wanted->hash).text,
                                                  wanted->objection));
    return warnings;
}
