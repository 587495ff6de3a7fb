/* Renders alerts as Suricata's EVE JSON. */
#pragma once

#include "node/output/occasion.h"
#include "node/output/settings.h"
#include "node/rules/ruleset.h"

typedef struct {
    const Occasion *occasion;
    uint32_t rule;
    StepNote step;
    const char *marks; /* the members of "metadata", as JSON; may be empty */
} Alert;

/* Borrows both arguments. It may be shared between threads. */
typedef struct Eve Eve;

Eve *eve_new(const Ruleset *ruleset, const OutputSettings *settings);
void eve_free(Eve *eve);

/* Appends one line. */
void eve_put_alert(Eve *eve, const Alert *alert, GString *out);
