/* The tests that a rule makes on a packet's header and on its flow. */
#pragma once

#include "node/output/occasion.h"
#include "node/rules/ruleset.h"

bool fact_holds(const FactTest *test, const Occasion *occasion);

/* Whether all of the rule's tests hold. */
bool facts_hold(const Ruleset *ruleset, const RuleInfo *rule, const Occasion *occasion);
