/* What flowbits, flowint and xbits mean, wherever their values are kept. */
#pragma once

#include "node/detect/plan.h"

typedef struct {
    bool is_set;
    uint32_t value;
} Mark;

/*
 * The first member of a keeper of marks. A worker and the arbiter are one each, and skip the other's marks.
 */
typedef struct MarkKeeper MarkKeeper;
struct MarkKeeper {
    Plan *plan;
    bool is_arbiter;
    /* Returns false if nothing can have such a mark here, as for a flowbit with no flow. */
    bool (*read)(MarkKeeper *keeper, MarkScope scope, uint32_t name, Mark *mark);
    void (*write)(MarkKeeper *keeper, const MarkOp *op, Mark mark);
};

/* The first of the rule's tests that fails, or NULL. */
const MarkOp *marks_first_failure(MarkKeeper *keeper, const RuleInfo *rule);

/* Carries out what a rule does once it has matched. */
void marks_apply(MarkKeeper *keeper, const RuleInfo *rule);
