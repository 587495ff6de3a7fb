#include "node/rules/order.h"

#include <stdlib.h>

#include "node/rules/problems.h"

typedef struct {
    uint64_t major; /* action, use of marks and priority */
    uint32_t sid, index;
} SortKey;

/*
 * Two bits for each kind of mark: 0 if the rule only sets it, 1 if it sets and tests, 2 only tests, 3
 * neither.
 */
static unsigned mark_order(const RuleInfo *rule, const MarkOp *mark_ops)
{
    enum { SETS = 1, TESTS = 2, KINDS = 4 };
    static const uint8_t kinds[] = {
        [MARK_FLOWBIT] = 0, [MARK_FLOWINT] = 1, [MARK_SOURCE] = 2, [MARK_DESTINATION] = 2, [MARK_PAIR] = 3,
    };
    static const uint8_t places[] = { [SETS] = 0, [SETS | TESTS] = 1, [TESTS] = 2, [0] = 3 };
    uint8_t uses[KINDS] = { 0 };
    for (uint32_t i = 0; i < rule->mark_ops.count; i++) {
        const MarkOp *op = &mark_ops[rule->mark_ops.first + i];
        if (op->scope != MARK_TRANSACTION)
            uses[kinds[op->scope]] |= op->verb >= MARK_SET ? SETS : TESTS;
    }
    unsigned order = 0;
    for (int kind = 0; kind < KINDS; kind++)
        order = order << 2 | places[uses[kind]];
    return order;
}

static int compare_keys(const void *a, const void *b)
{
    const SortKey *left = a, *right = b;
    if (left->major != right->major)
        return left->major < right->major ? -1 : 1;
    if (left->sid != right->sid)
        return left->sid < right->sid ? -1 : 1;
    return (left->index > right->index) - (left->index < right->index);
}

void rank_rules(RuleInfo *rules, uint32_t count, const MarkOp *mark_ops)
{
    if (count == 0)
        return;
    g_autofree SortKey *keys = g_new(SortKey, count);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t group = (unsigned)rules[i].action << 8 | mark_order(&rules[i], mark_ops);
        keys[i] = (SortKey){ .major = group << 32 | rules[i].priority, .sid = rules[i].sid, .index = i };
    }
    qsort(keys, count, sizeof *keys, compare_keys);
    for (uint32_t rank = 0; rank < count; rank++)
        rules[keys[rank].index].rank = rank;
}

static void find_set_marks(const Ruleset *ruleset, bool *is_set)
{
    for (uint32_t i = 0; i < ruleset->count; i++) {
        Run run = ruleset->rules[i].mark_ops;
        for (uint32_t at = run.first; at < run.first + run.count; at++)
            is_set[ruleset->mark_ops[at].name] |=
                ruleset->mark_ops[at].verb == MARK_SET || ruleset->mark_ops[at].verb == MARK_TOGGLE;
    }
}

void report_unset_flowbits(const Ruleset *ruleset, GArray *problems)
{
    g_autofree bool *is_set = g_new0(bool, ruleset->mark_count + 1);
    find_set_marks(ruleset, is_set);

    ProblemTally *tally = problem_tally_new();
    for (uint32_t i = 0; i < ruleset->count; i++) {
        const RuleInfo *rule = &ruleset->rules[i];
        for (uint32_t n = 0; n < rule->mark_ops.count; n++) {
            const MarkOp *op = &ruleset->mark_ops[rule->mark_ops.first + n];
            if (op->scope != MARK_FLOWBIT || op->verb >= MARK_SET || is_set[op->name])
                continue;
            const char *name = ruleset->mark_names[op->name];
            g_autofree char *cause =
                g_strdup_printf("the flowbit '%s' is tested, but no loaded rule sets it", name);
            problem_tally_add(tally, name, PROBLEM_WARNING,
                              (SourcePlace){ rule->file, rule->line, rule->sid }, cause);
        }
    }
    problem_tally_report(tally, problems);
    problem_tally_free(tally);
}
