/* A choice of members, as "NAME,NAME". Names outlast a change of key. */
#pragma once

#include "node/cluster/cluster.h"

enum { NAMES_SIZE = 4096 };

bool names_include(const char *names, const char *name);
/* From what a person typed: every name is a current member's, and they come out sorted, each once. */
bool names_parse(const Cluster *cluster, const char *text, char names[NAMES_SIZE], GError **error);
/* Takes `others` out of `names`. */
void names_remove(char names[NAMES_SIZE], const char *others);
