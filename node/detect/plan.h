/* What detection works out from a rule set before the first packet. Read-only, shared between threads. */
#pragma once

#include "node/detect/header_rules.h"
#include "node/detect/witness.h"

typedef struct {
    Ruleset *ruleset;
    HeaderRules *header_rules;
    Witness *witness; /* borrowed; NULL unless a rule is being explained */

    BufferSet wanted, wanted_absent; /* as in Step */
    uint64_t event_protos;           /* as in AppContext */
    uint64_t many_file_protos; /* of rules with several `file.data`, which Suricata tries across files */
    /*
     * Some rules read both the raw stream and a transaction. By Direction: their protocols and their buffers.
     */
    uint64_t mixed_protos[2];
    BufferSet mixed_buffers[2];

    /*
     * What spans flows is decided after the merge, by the arbiter: xbits, a pass or drop that a threshold may
     * hold back, and the flowbits and flowints that such rules write. A worker decides all else.
     */
    bool *arbitrated_rules; /* by rule */
    bool *arbitrated_names; /* by mark name */

    GQuark *mark_keys; /* by mark name: what a mark is kept under, which is the same in every rule set */
} Plan;

Plan *plan_new(Ruleset *ruleset);
Plan *plan_ref(Plan *plan);
void plan_unref(Plan *plan);

static inline bool mark_is_of_flow(const MarkOp *op)
{
    return op->scope == MARK_FLOWBIT || op->scope == MARK_FLOWINT;
}

static inline bool plan_arbitrates(const Plan *plan, const MarkOp *op)
{
    return mark_is_of_flow(op) ? plan->arbitrated_names[op->name] : op->scope != MARK_TRANSACTION;
}
