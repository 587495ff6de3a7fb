/* The part of an alert that depends on its rule alone. */
#pragma once

#include "node/rules/ruleset.h"

/* Members of EVE's "alert" object, as JSON. */
typedef struct {
    char *identity;
    char *metadata; /* may be empty */
} RuleMembers;

RuleMembers *rule_members_new(const RuleInfo *rule);
void rule_members_free(RuleMembers *members);
