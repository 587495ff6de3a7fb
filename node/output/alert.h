/* EVE's "alert" record. */
#pragma once

#include "node/output/members.h"
#include "node/output/rule_members.h"

typedef struct {
    const RuleInfo *rule;
    const RuleMembers *members;
    StepNote step;
    bool reads_stream;
} Alert;

/* `xff` is the client that a proxy names, or empty. */
void put_alert(const EveDraft *draft, const Alert *alert, Bytes xff);
