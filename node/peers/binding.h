/* A binding: a rule set's source, one site's settings, and what they compile to. Read-only, shared. */
#pragma once

#include "gpu/matcher/matcher.h"
#include "node/detect/plan.h"
#include "proto/bytes.h"

typedef struct {
    Hash id; /* of the source's hash and the terms */
    Bundle *source;
    GBytes *terms; /* the settings that decide what matches, as they travel */
    Ruleset *ruleset;
    Matcher *matcher;
    Plan *plan; /* see binding_plan() */
} Binding;

/* Names rules that are already compiled. Keeps references, and copies what it needs of the settings. */
Binding *binding_new(Bundle *source, const RuleSettings *rules, const MatcherSettings *matching,
                     Ruleset *ruleset, Matcher *matcher);

/* Compiles a source under a peer's terms. `local` gives the filter and the magic file. */
Binding *binding_compile(Bundle *source, GBytes *terms, const MatcherSettings *local, GError **error);

/* For peers' workers. It is made when it is first asked for, from any thread. */
Plan *binding_plan(Binding *binding);

Hash binding_id(const Hash *source, Bytes terms);

Binding *binding_ref(Binding *binding);
void binding_unref(Binding *binding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binding, binding_unref)
