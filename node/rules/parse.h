/* From the text of a rule to a draft with its verdict. It depends on nothing but the text and the catalog. */
#pragma once

#include "node/rules/draft.h"

/* Reads one rule into the draft. The sid is read even if the rule fails. */
RuleVerdict parse_rule(Draft *draft, Bytes text);

typedef struct {
    uint32_t gid, sid, rev;
} RuleLabel;

/* Reads only what names a rule, cutting `text` up. The sid is 0 if there is none. */
RuleLabel parse_label(char *text);

/* For parse_rule(): checks what no single option shows, and derives what kind of rule it is. */
bool check_rule(Draft *draft);
