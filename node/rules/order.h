/* What follows from a rule set's marks as a whole: the order of its rules, and tests that cannot succeed. */
#pragma once

#include "node/rules/ruleset.h"

/*
 * Sets each `rank` to Suricata's order: by action; then setters before testers, for flowbits, flowint, host
 * bits and pair bits in turn; then by priority and sid.
 */
void rank_rules(RuleInfo *rules, uint32_t count, const MarkOp *mark_ops);

/* Warns once of each flowbit that a rule waits for and that no rule sets. */
void report_unset_flowbits(const Ruleset *ruleset, GArray *problems);
