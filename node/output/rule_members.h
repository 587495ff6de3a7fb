/* The part of an alert that depends on its rule alone. */
#pragma once

#include "node/rules/ruleset.h"

/* The members of EVE's "alert" object, as JSON. The caller owns the result. */
char *rule_members(const RuleInfo *rule);
