/* `--profile-rules`: the rules that cost the matcher most. */
#pragma once

#include "gpu/matcher/matcher.h"
#include "node/rules/ruleset.h"

/* Prints a table on the standard output. `costs` has an entry for each rule. */
void profile_print(const Ruleset *ruleset, const RuleCost *costs);
