/* The rule sets that the node has compiled, and the upkeep of those that it has stored. */
#pragma once

#include "node/control/node.h"

typedef struct {
    Binding *binding;
    GArray *problems; /* of Problem */
} CompiledSet;

/* From any thread. Rules that do not load are problems, and no failure. */
CompiledSet *compiled_set_new(const Config *config, GBytes *source, GError **error);
void compiled_set_free(CompiledSet *compiled);
/* Why the set should not be pushed, or NULL. The caller frees it. */
char *compiled_set_objection(const CompiledSet *compiled);

Library *library_new(Node *node);
void library_free(Library *library);

/* See ClusterHost. A set that is discarded can still be found until library_tidy(). */
void library_stage(Library *library, const Hash *set, GBytes *source);
void library_activate(Library *library, const Hash *set);
void library_discard(Library *library, const Hash *set);
/* Frees what was discarded, and deletes stored sets that the cluster no longer needs. */
void library_tidy(Library *library);

/* Each may give NULL. */
const CompiledSet *library_find(const Library *library, const Hash *set);
const CompiledSet *library_active(const Library *library);
