#include "node/cluster/trial.h"

static const Field trial_fields[] = {
    FIELD(1, FIXED, Trial, rules),
    FIELD(2, NUMBER, Trial, rule_count),
    FIELD(3, TEXT, Trial, nodes),
    { 0 },
};

GBytes *trial_encode(const Trial *trial)
{
    return fields_encode(trial_fields, trial);
}

const Record *ledger_trial(const Ledger *ledger, Trial *trial)
{
    const Record *decree = ledger_decree(ledger, TOPIC_TRIAL, &(Hash){ 0 });
    *trial = (Trial){ 0 };
    if (decree && fields_decode(trial_fields, decree->says.body, trial) && hash_is_set(&trial->rules))
        return decree;
    *trial = (Trial){ 0 };
    return NULL;
}

const Record *ledger_assignment(const Ledger *ledger, const Member *member, Hash *set)
{
    Trial trial;
    const Record *decree = ledger_trial(ledger, &trial), *top = ledger_top_push(ledger);
    if (decree && names_include(trial.nodes, member_name(member))) {
        *set = trial.rules;
        return decree;
    }
    *set = top ? top->says.rules : (Hash){ 0 };
    return top;
}
