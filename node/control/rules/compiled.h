/* A rule set, compiled for this node. */
#pragma once

#include "node/config/config.h"
#include "node/peers/binding.h"
#include "node/rules/overlay.h"
#include "proto/messages.h"

typedef struct {
    Bundle *set; /* as it was pushed; the binding's source has the overlay too */
    RuleUse use; /* names that overlay; the library fills it in */
    Binding *binding;
    GArray *problems, *overlay_problems; /* of Problem */
    uint32_t loaded, invalid; /* of the set's own rules; one that the overlay took out counts as loaded */
} CompiledSet;

/* From any thread. Rules that do not load are problems, and no failure. */
CompiledSet *compiled_set_new(const Config *config, GBytes *source, GError **error);
CompiledSet *compiled_set_overlaid(const Config *config, Bundle *set, const Overlay *overlay, GError **error);
void compiled_set_free(CompiledSet *compiled);
/* Why the set should not be pushed, or NULL. The caller frees it. No fault of the overlay is held against it.
 */
char *compiled_set_objection(const CompiledSet *compiled);
