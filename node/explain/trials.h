/* The witness of `picket explain`. For each flow it keeps the closest attempt, and what stood in the way. */
#pragma once

#include "node/detect/witness.h"
#include "node/explain/attempt.h"

/* How the rule fared on one flow, or on one packet that has none. */
typedef struct {
    uint64_t key;
    uint64_t first_serial;
    RuleAttempt closest;
    Testimony testimony; /* the closest to an alert */

    uint64_t sighted_in;       /* the first packet whose payload holds the rule's longest content, or 0 */
    uint64_t payload_bytes[2]; /* by Direction */
    uint32_t bad_checksums;
    bool has_flow, saw_syn, saw_direction[2];
} FlowTrial;

typedef struct {
    Witness witness;
    const Ruleset *ruleset;
    const Op *longest_content; /* or NULL */
    InterpreterTables *tables;
    Interpreter *interpreter;
    GHashTable *by_key; /* of FlowTrial; the furthest are dropped when there are very many */
    uint64_t alert_count;
} Trials;

/* Borrows the rule set. */
Trials *trials_new(const Ruleset *ruleset, uint32_t rule, const MatcherSettings *settings);
void trials_free(Trials *trials);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trials, trials_free)

/* All of them, the closest first. The caller frees the array. */
GPtrArray *trials_ranked(const Trials *trials);
