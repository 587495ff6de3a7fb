/* Turns checked drafts into the rows of a program and of a Ruleset, sharing what they have in common. */
#pragma once

#include "node/rules/draft.h"
#include "node/rules/sets.h"

typedef struct {
    Tables tables;
    Sets *sets;
    Lists *lists;
    GStringChunk *strings;
    GArray *fact_tests, *mark_ops;
    GPtrArray *mark_names;
    GHashTable *marks[MARK_TRANSACTION + 1]; /* by scope: from a name to its place in `mark_names` */
    GHashTable *regexes;                     /* from options and pattern to a place in TABLE_REGEXES */
    GString *key;
} Emitter;

/* Borrows its arguments. The emitter must not move. */
void emitter_init(Emitter *emitter, const Bundle *source, const RuleSettings *settings,
                  GStringChunk *strings);
void emitter_clear(Emitter *emitter);

/* Compiles the draft's addresses, ports and lists. If one is at fault, it gives the draft its verdict. */
bool emitter_resolve(Emitter *emitter, Draft *draft);

/* Completes the draft's `rule` and `info`, and adds all that they refer to. The caller places those two. */
void emitter_add(Emitter *emitter, Draft *draft);
