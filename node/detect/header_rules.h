/* The rules that read no buffer. They never leave the worker, which tries them on every packet. */
#pragma once

#include "node/output/occasion.h"
#include "node/rules/ruleset.h"

/* Read-only, shared between threads. It borrows the rule set. */
typedef struct HeaderRules HeaderRules;

HeaderRules *header_rules_new(const Ruleset *ruleset);
void header_rules_free(HeaderRules *rules);

/*
 * Appends to `found`, an array of uint32_t, the rules whose header and facts hold; one may come twice.
 * `opening` tells that IP-only rules apply: this is a flow's first packet one way, or a packet with no flow.
 */
void header_rules_find(const HeaderRules *rules, const Unit *unit, const Occasion *occasion, bool opening,
                       GArray *found);
