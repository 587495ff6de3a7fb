/* A choice of members, as "NAME,NAME". Names outlast a change of key. */
#pragma once

#include "node/cluster/cluster.h"

enum { NAMES_SIZE = 4096 };

bool names_include(const char *names, const char *name);
/* For g_ptr_array_sort(), of Member. */
int compare_member_names(const void *a, const void *b);
/*
 * The current members that a person has named, or every one for "all": sorted by name, each once. The caller
 * frees the array, which holds until the ledger changes.
 */
GPtrArray *members_named(const Cluster *cluster, const char *text, GError **error);
/* The names of those. */
bool names_parse(const Cluster *cluster, const char *text, char names[NAMES_SIZE], GError **error);
/* Takes `others` out of `names`. */
void names_remove(char names[NAMES_SIZE], const char *others);
