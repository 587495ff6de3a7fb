/* A rule set with all that a scan makes of it. Read-only, shared between threads. */
#pragma once

#include "node/detect/plan.h"
#include "node/output/eve.h"
#include "node/scan/scan.h"

typedef struct {
    ScanRules rules;
    Plan *plan;
    Eve *eve;
} Edition;

/* Keeps its own references to the rule set and the matcher, and borrows the rest. */
Edition *edition_new(ScanRules rules, const OutputSettings *output, EveSource source);
Edition *edition_ref(Edition *edition);
void edition_unref(Edition *edition);
