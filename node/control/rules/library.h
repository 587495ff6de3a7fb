/*
 * The rule sets that the node has compiled, and the upkeep of those that it has stored. Each is compiled with
 * the node's layer and overrides, and again whenever those change.
 */
#pragma once

#include "node/control/node.h"
#include "node/control/rules/compiled.h"
#include "node/control/rules/layer.h"

Library *library_new(Node *node);
void library_free(Library *library);

/* Takes the layer over, or NULL. The first call must come before any set is staged. */
void library_set_layer(Library *library, RuleLayer *layer);

/* See ClusterHost. A set that is discarded can still be found until library_tidy(). */
void library_stage(Library *library, const Hash *set, GBytes *source);
void library_activate(Library *library, const Hash *set);
void library_discard(Library *library, const Hash *set);
/* Follows the overrides as they begin and end. Call it before each tick of the cluster. */
void library_step(Library *library);
/* Frees what was discarded, and deletes stored sets that the cluster no longer needs. */
void library_tidy(Library *library);

/* Each may give NULL. What they give holds until the loop next turns. */
const CompiledSet *library_find(const Library *library, const Hash *set);
/* Until the cluster has a set, this is the layer alone. */
const CompiledSet *library_active(const Library *library);

/* Whether the active set has yet to be compiled with the present layer and overrides. */
bool library_is_catching_up(const Library *library);
/* Appends a sentence for each fault of the layer or of an override. The array owns them. */
void library_warn(const Library *library, GPtrArray *warnings);
