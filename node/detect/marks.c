#include "node/detect/marks.h"

static bool keeps(const MarkKeeper *keeper, const MarkOp *op)
{
    return plan_arbitrates(keeper->plan, op) == keeper->is_arbiter;
}

/* A flowint that is not set stands for 0. */
static uint32_t operand(MarkKeeper *keeper, const MarkOp *op)
{
    Mark mark = { .value = op->value };
    if (op->scope == MARK_FLOWINT && op->value_name != NO_MARK)
        keeper->read(keeper, MARK_FLOWINT, op->value_name, &mark);
    return mark.value;
}

static bool relation_holds(TestOperator relation, uint32_t left, uint32_t right)
{
    switch (relation) {
    case TEST_LT:
        return left < right;
    case TEST_LE:
        return left <= right;
    case TEST_GE:
        return left >= right;
    case TEST_GT:
        return left > right;
    default:
        return left == right;
    }
}

static bool test_holds(MarkKeeper *keeper, const MarkOp *op)
{
    Mark mark;
    if (!keeper->read(keeper, op->scope, op->name, &mark))
        return false;
    if (op->verb == MARK_COMPARE)
        return mark.is_set && relation_holds(op->relation, mark.value, operand(keeper, op)) != op->negated;
    return mark.is_set == (op->verb == MARK_IS_SET);
}

const MarkOp *marks_first_failure(MarkKeeper *keeper, const RuleInfo *rule)
{
    bool any_held = false;
    for (uint32_t i = 0; i < rule->mark_ops.count; i++) {
        const MarkOp *op = &keeper->plan->ruleset->mark_ops[rule->mark_ops.first + i];
        if (op->verb >= MARK_SET || !keeps(keeper, op))
            continue;
        any_held = any_held || test_holds(keeper, op);
        if (op->or_next)
            continue;
        if (!any_held)
            return op;
        any_held = false;
    }
    return NULL;
}

static Mark changed(Mark mark, MarkVerb verb, uint32_t value)
{
    switch (verb) {
    case MARK_SET:
        return (Mark){ true, value };
    case MARK_ADD:
        return (Mark){ true, mark.value + value };
    case MARK_SUBTRACT:
        return (Mark){ true, mark.value - value };
    default:
        return (Mark){ verb == MARK_TOGGLE && !mark.is_set, 0 };
    }
}

void marks_apply(MarkKeeper *keeper, const RuleInfo *rule)
{
    for (uint32_t i = 0; i < rule->mark_ops.count; i++) {
        const MarkOp *op = &keeper->plan->ruleset->mark_ops[rule->mark_ops.first + i];
        Mark mark;
        if (op->verb >= MARK_SET && keeps(keeper, op) && keeper->read(keeper, op->scope, op->name, &mark))
            keeper->write(keeper, op, changed(mark, op->verb, operand(keeper, op)));
    }
}
