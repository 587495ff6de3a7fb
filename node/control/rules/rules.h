/* What the `rules` commands share. */
#pragma once

#include "node/control/requests.h"
#include "node/control/rules/library.h"

bool request_has_bundle(const Request *request, GError **error);
/* A note for each rule that did not load. */
void request_note_problems(Request *request, const GArray *problems);
json_t *json_compiled_set(const CompiledSet *compiled);
json_t *json_names(const char *names);
/* A set of the history or the trial, by the start of its hash. */
bool find_set(const Ledger *ledger, const char *prefix, Hash *set, GError **error);
/* Fails, and says so, if it is not stored here. */
GBytes *read_stored_set(const Node *node, const Hash *set, GError **error);

/* Whether the member is not known to use the set that it should. */
bool member_lags(const Cluster *cluster, const Member *member);
/* What keeps overrides from a member, and waiting will not mend; or NULL. The caller frees it. */
char *override_obstacle(const Heartbeat *heard);
/* Why the overrides that cover a member are not known to be in force there, or NULL. The caller frees it. */
char *member_override_gap(const Cluster *cluster, const GArray *overrides, const Member *member);
/* Appends a sentence for each member whose release or settings keep an override or the trial from it. */
void warn_about_decrees(const Cluster *cluster, GPtrArray *warnings);
