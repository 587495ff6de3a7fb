#include "node/detect/arbiter.h"

#include "node/detect/marks.h"
#include "node/detect/thresholds.h"

struct Arbiter {
    MarkKeeper keeper;
    const DetectSettings *settings;
    Counters *counters;
    Ranking *ranking;
    Tally *tally;
    bool has_passed_flows;
    const Finding *finding; /* in hand */
    bool moment_passed;
    uint32_t moment_alerts;
};

static TallyKey mark_key(const Arbiter *arbiter, MarkScope scope, uint32_t name)
{
    static const struct {
        Track track;
        uint32_t kind;
    } scopes[] = {
        [MARK_FLOWBIT] = { TRACK_FLOW, KEY_FLOWBIT },
        [MARK_FLOWINT] = { TRACK_FLOW, KEY_FLOWINT },
        [MARK_SOURCE] = { TRACK_SOURCE, KEY_HOST_BIT },
        [MARK_DESTINATION] = { TRACK_DESTINATION, KEY_HOST_BIT },
        [MARK_PAIR] = { TRACK_BOTH, KEY_PAIR_BIT },
    };
    TallyKey key = tracking_key(scopes[scope].track, arbiter->finding);
    key.kind = scopes[scope].kind;
    key.name = arbiter->keeper.plan->mark_keys[name];
    return key;
}

static bool read_mark(MarkKeeper *keeper, MarkScope scope, uint32_t name, Mark *mark)
{
    Arbiter *arbiter = (Arbiter *)keeper;
    TallyKey key = mark_key(arbiter, scope, name);
    const TallyEntry *entry = tally_find(arbiter->tally, &key, arbiter->finding->time);
    *mark = (Mark){ entry != NULL, entry ? (uint32_t)entry->count : 0 };
    return arbiter->finding->has_flow || (scope != MARK_FLOWBIT && scope != MARK_FLOWINT);
}

static void write_mark(MarkKeeper *keeper, const MarkOp *op, Mark mark)
{
    Arbiter *arbiter = (Arbiter *)keeper;
    Instant now = arbiter->finding->time;
    Instant expires = mark_is_of_flow(op) ? END_OF_TIME : now + op->expire_seconds * SECOND;
    TallyKey key = mark_key(arbiter, op->scope, op->name);
    *tally_obtain(arbiter->tally, &key, now) =
        (TallyEntry){ .expires = mark.is_set ? expires : INT64_MIN, .count = mark.value };
}

Arbiter *arbiter_new(const DetectSettings *settings, Counters *counters, Ranking *ranking)
{
    Arbiter *arbiter = g_new(Arbiter, 1);
    *arbiter = (Arbiter){
        .keeper = { .is_arbiter = true, .read = read_mark, .write = write_mark },
        .settings = settings,
        .counters = counters,
        .ranking = ranking,
        .tally = tally_new(settings->threshold_memcap, counters),
    };
    return arbiter;
}

void arbiter_free(Arbiter *arbiter)
{
    tally_free(arbiter->tally);
    g_free(arbiter);
}

static TallyKey passed_key(const Finding *finding)
{
    return (TallyKey){ .kind = KEY_PASSED_FLOW, .flow_id = finding->flow_id };
}

static void open_moment(Arbiter *arbiter, const Finding *finding)
{
    TallyKey key = passed_key(finding);
    arbiter->moment_alerts = 0;
    arbiter->moment_passed =
        arbiter->has_passed_flows && finding->has_flow && tally_find(arbiter->tally, &key, finding->time);
    counters_raise(arbiter->counters, COUNT_PASSED, arbiter->moment_passed);
}

static void obey(Arbiter *arbiter, const Finding *finding, Action action)
{
    arbiter->moment_passed = action == ACTION_PASS;
    if (action == ACTION_ALERT || !finding->takes_flow)
        return;
    TallyKey key = passed_key(finding);
    tally_obtain(arbiter->tally, &key, finding->time)->expires = END_OF_TIME;
    arbiter->has_passed_flows = true;
}

/* `failed` is set for RULING_MARK_FAILED. */
static Ruling rule_on(Arbiter *arbiter, const Finding *finding, const MarkOp **failed)
{
    const Plan *plan = arbiter->keeper.plan;
    const RuleInfo *rule = &plan->ruleset->rules[finding->rule];
    if (arbiter->moment_passed)
        return RULING_PROPOSED;
    *failed = marks_first_failure(&arbiter->keeper, rule);
    if (*failed)
        return RULING_MARK_FAILED;
    marks_apply(&arbiter->keeper, rule);

    Action action = rule->action;
    Outcome outcome = thresholds_apply(arbiter->tally, plan->ruleset, finding, &action);
    if (outcome != OUTCOME_NOT_YET && (plan->arbitrated_rules[finding->rule] || action != rule->action))
        obey(arbiter, finding, action);
    if (rule->silent)
        return RULING_SILENT;
    if (outcome != OUTCOME_ALERT || (action == ACTION_PASS && rule->action != ACTION_PASS))
        return RULING_THRESHOLD;
    uint32_t limit = arbiter->settings->packet_alert_max;
    return limit > 0 && ++arbiter->moment_alerts > limit ? RULING_ALERT_LIMIT : RULING_ALERT;
}

bool arbiter_admits(Arbiter *arbiter, Plan *plan, const Finding *finding)
{
    arbiter->keeper.plan = plan;
    arbiter->finding = finding;
    if (finding->opens_moment)
        open_moment(arbiter, finding);
    const MarkOp *failed = NULL;
    Ruling ruling = rule_on(arbiter, finding, &failed);
    counters_raise(arbiter->counters, COUNT_ALERTS_SUPPRESSED, ruling == RULING_THRESHOLD);
    counters_raise(arbiter->counters, COUNT_ALERT_LIMIT, ruling == RULING_ALERT_LIMIT);
    counters_raise(arbiter->counters, COUNT_ALERTS, ruling == RULING_ALERT);
    if (ruling == RULING_ALERT && arbiter->ranking)
        ranking_count(arbiter->ranking, &plan->ruleset->rules[finding->rule]);

    Witness *witness = plan->witness;
    if (witness_follows(witness, finding->rule))
        witness->hear(witness,
                      (Testimony){ ruling, failed, finding->position, finding->has_flow, finding->flow_id });
    return ruling == RULING_ALERT;
}
