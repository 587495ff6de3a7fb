/* Why a rule did or did not alert. It is a real scan with all the rules, watched by a witness. */
#pragma once

#include "node/config/loading.h"

typedef struct {
    uint32_t gid, sid;
} RuleName;

/* Takes a sid, or "gid:sid". */
bool rule_name_parse(const char *text, RuleName *name);

/*
 * Scans `inputs`, and appends to `out` an account for people, safe for a terminal. Fails if no such rule is
 * loaded or no input is a capture; and with ERROR_PARTIAL, after the account, if an input was damaged.
 */
bool explain_rule(RuleName name, const Config *config, const LoadedRules *rules, GArray *inputs, GString *out,
                  GError **error);
