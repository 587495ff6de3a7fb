#include "node/detect/plan.h"

#include "node/detect/settings.h"

const DetectSettings detect_defaults = { .packet_alert_max = 255, .threshold_memcap = 1 << 30 };

static void note_mixed(Plan *plan, const Rule *rule, Direction direction)
{
    if (rule->required & (direction == TO_SERVER ? UNIT_TO_CLIENT : UNIT_TO_SERVER))
        return;
    plan->mixed_protos[direction] |= rule->app_protos;
    for (size_t i = 0; i < G_N_ELEMENTS(rule->needs.bits); i++)
        plan->mixed_buffers[direction].bits[i] |= rule->needs.bits[i];
}

static void note_buffers(Plan *plan, const Program *program, const Rule *rule)
{
    bool reads_packet = false, reads_transaction = false;
    unsigned file_sections = 0;
    for (uint32_t i = 0; i < rule->sections.count; i++) {
        const Section *section = &program_sections(program)[rule->sections.first + i];
        for (Buffer buffer = section->first_buffer; buffer <= section->last_buffer; buffer++)
            buffer_set_add(&plan->wanted, buffer);
        if (section->flags & (SECTION_IF_ABSENT | SECTION_ONLY_ABSENT))
            buffer_set_add(&plan->wanted_absent, section->first_buffer);
        if (section->first_buffer == BUF_APP_EVENT)
            plan->event_protos |= rule->app_protos;
        if (section->first_buffer == BUF_FILE_DATA && ++file_sections > 1)
            plan->many_file_protos |= rule->app_protos;
        reads_packet |= section->first_buffer < BUF_APP_EVENT;
        reads_transaction |= section->first_buffer >= BUF_APP_EVENT;
    }
    if (reads_packet && reads_transaction) {
        note_mixed(plan, rule, TO_SERVER);
        note_mixed(plan, rule, TO_CLIENT);
    }
}

static bool needs_arbiter(const Plan *plan, const RuleInfo *rule)
{
    for (uint32_t i = 0; i < rule->mark_ops.count; i++) {
        const MarkOp *op = &plan->ruleset->mark_ops[rule->mark_ops.first + i];
        if (plan_arbitrates(plan, op) || (op->scope == MARK_FLOWINT && op->value_name != NO_MARK &&
                                          plan->arbitrated_names[op->value_name]))
            return true;
    }
    return rule->action != ACTION_ALERT && rule->thresholds.count > 0;
}

/* A lone test of a flowbit can stay with the worker. Whatever else the rule names goes with it. */
static void hand_to_arbiter(Plan *plan, uint32_t rule)
{
    Run run = plan->ruleset->rules[rule].mark_ops;
    const MarkOp *ops = plan->ruleset->mark_ops + run.first;
    plan->arbitrated_rules[rule] = true;
    for (uint32_t i = 0; i < run.count; i++) {
        bool is_alternative = ops[i].or_next || (i > 0 && ops[i - 1].or_next);
        bool is_lone_test = ops[i].scope == MARK_FLOWBIT && ops[i].verb < MARK_SET && !is_alternative;
        if (mark_is_of_flow(&ops[i]) && !is_lone_test)
            plan->arbitrated_names[ops[i].name] = true;
        if (ops[i].scope == MARK_FLOWINT && ops[i].value_name != NO_MARK)
            plan->arbitrated_names[ops[i].value_name] = true;
    }
}

static void find_arbitrated(Plan *plan)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t i = 0; i < plan->ruleset->count; i++) {
            if (!plan->arbitrated_rules[i] && needs_arbiter(plan, &plan->ruleset->rules[i])) {
                hand_to_arbiter(plan, i);
                grew = true;
            }
        }
    }
}

Plan *plan_new(Ruleset *ruleset)
{
    Plan *plan = g_atomic_rc_box_new0(Plan);
    plan->ruleset = ruleset_ref(ruleset);
    plan->header_rules = header_rules_new(ruleset);
    plan->arbitrated_rules = g_new0(bool, ruleset->count);
    plan->arbitrated_names = g_new0(bool, ruleset->mark_count);
    plan->mark_keys = g_new(GQuark, ruleset->mark_count);
    for (uint32_t i = 0; i < ruleset->mark_count; i++)
        plan->mark_keys[i] = g_quark_from_string(ruleset->mark_names[i]);

    const Program *program = ruleset_program(ruleset);
    for (uint32_t i = 0; i < ruleset->count; i++)
        note_buffers(plan, program, &program_rules(program)[i]);
    find_arbitrated(plan);
    return plan;
}

Plan *plan_ref(Plan *plan)
{
    return g_atomic_rc_box_acquire(plan);
}

static void plan_clear(void *data)
{
    Plan *plan = data;
    header_rules_free(plan->header_rules);
    g_free(plan->arbitrated_rules);
    g_free(plan->arbitrated_names);
    g_free(plan->mark_keys);
    ruleset_unref(plan->ruleset);
}

void plan_unref(Plan *plan)
{
    g_atomic_rc_box_release_full(plan, plan_clear);
}
