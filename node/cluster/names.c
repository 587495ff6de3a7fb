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

bool names_parse(const Cluster *cluster, const char *text, char names[NAMES_SIZE], GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    g_autoptr(GTree) chosen = g_tree_new((GCompareFunc)strcmp);
    for (char **word = words; *word; word++) {
        if (!*g_strstrip(*word))
            continue;
        const Member *member = cluster_find(cluster, *word, error);
        if (!member || !(member_is_current(member) || FAIL(error, "%s has left the cluster", *word)))
            return false;
        g_tree_insert(chosen, (char *)member_name(member), NULL);
    }
    names[0] = '\0';
    for (GTreeNode *at = g_tree_node_first(chosen); at; at = g_tree_node_next(at))
        if (!append_name(names, g_tree_node_key(at)))
            return FAIL(error, "the names take more than %d bytes: choose fewer nodes", NAMES_SIZE - 1);
    if (!names[0])
        g_set_error(error, PICKET_ERROR, ERROR_USAGE, "name at least one node, as in NAME,NAME");
    return names[0];
}

void names_remove(char names[NAMES_SIZE], const char *others)
{
    g_auto(GStrv) words = g_strsplit(names, ",", -1);
    names[0] = '\0';
    for (char **word = words; *word; word++)
        if (!names_include(others, *word))
            append_name(names, *word);
}
