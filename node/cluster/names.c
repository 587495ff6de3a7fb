#include "node/cluster/names.h"

#include "node/cluster/governance.h"
#include "proto/error.h"

bool names_include(const char *names, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = names; length > 0 && (at = strstr(at, name)); at++)
        if ((at == names || at[-1] == ',') && (at[length] == ',' || !at[length]))
            return true;
    return false;
}

static bool append_name(char names[NAMES_SIZE], const char *name)
{
    if (names[0])
        g_strlcat(names, ",", NAMES_SIZE);
    return g_strlcat(names, name, NAMES_SIZE) < NAMES_SIZE;
}

int compare_member_names(const void *a, const void *b)
{
    return strcmp(member_name(*(const Member *const *)a), member_name(*(const Member *const *)b));
}

static bool choose_named(GPtrArray *chosen, const Cluster *cluster, const char *text, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, ", ", -1);
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        const Member *member = cluster_find(cluster, *word, error);
        if (!member || !(member_is_current(member) || FAIL(error, "%s has left the cluster", *word)))
            return false;
        if (!g_ptr_array_find(chosen, member, NULL))
            g_ptr_array_add(chosen, (Member *)member);
    }
    if (chosen->len == 0)
        g_set_error(error, PICKET_ERROR, ERROR_USAGE, "name at least one node, as in NAME,NAME");
    return chosen->len > 0;
}

GPtrArray *members_named(const Cluster *cluster, const char *text, GError **error)
{
    const GPtrArray *members = cluster_ledger(cluster)->members;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    bool are_all = g_str_equal(text, "all");
    for (guint i = 0; are_all && i < members->len; i++)
        if (member_is_current(members->pdata[i]))
            g_ptr_array_add(chosen, members->pdata[i]);
    if (!are_all && !choose_named(chosen, cluster, text, error))
        return NULL;
    g_ptr_array_sort(chosen, compare_member_names);
    return g_steal_pointer(&chosen);
}

bool names_parse(const Cluster *cluster, const char *text, char names[NAMES_SIZE], GError **error)
{
    g_autoptr(GPtrArray) chosen = members_named(cluster, text, error);
    names[0] = '\0';
    for (guint i = 0; chosen && i < chosen->len; i++)
        if (!append_name(names, member_name(chosen->pdata[i])))
            return FAIL(error, "the names take more than %d bytes: choose fewer nodes", NAMES_SIZE - 1);
    return chosen != NULL;
}

void names_remove(char names[NAMES_SIZE], const char *others)
{
    g_auto(GStrv) words = g_strsplit(names, ",", -1);
    names[0] = '\0';
    for (char **word = words; *word; word++)
        if (!names_include(others, *word))
            append_name(names, *word);
}
