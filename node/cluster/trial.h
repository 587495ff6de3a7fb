/* A trial: some members use another rule set than the top push's, until a decree ends it. */
#pragma once

#include "node/cluster/names.h"

typedef struct {
    Hash rules;
    uint64_t rule_count;
    char nodes[NAMES_SIZE];
} Trial;

GBytes *trial_encode(const Trial *trial);
/* Fills in the trial that is under way and returns its decree; or zeros and NULL. */
const Record *ledger_trial(const Ledger *ledger, Trial *trial);
/* The record that says which set a member should use: the trial's decree or the top push. May be NULL. */
const Record *ledger_assignment(const Ledger *ledger, const Member *member, Hash *set);
