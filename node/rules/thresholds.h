/* Thresholds: the settings that rules and threshold.config share, and which of them apply to a rule. */
#pragma once

#include "node/rules/ruleset.h"
#include "node/rules/sets.h"

/* The values of the `threshold` and `detection_filter` keywords. */
bool parse_threshold(char *text, Threshold *threshold);
bool parse_detection_filter(char *text, Threshold *threshold);

/* The lines of a bundle's threshold files. */
typedef struct Filters Filters;

/* A malformed line is reported to `problems` and skipped. Borrows `source` and `problems`. */
Filters *filters_new(const Bundle *source, Sets *sets, GArray *problems);
void filters_free(Filters *filters);

/*
 * Appends to `thresholds` those of the rule, in the order in which they apply. `rule->thresholds` is a run of
 * `stated` before, and of `thresholds` after. A rule that is suppressed outright becomes silent.
 */
void filters_apply(Filters *filters, RuleInfo *rule, const GArray *stated, GArray *thresholds);

/* Warns of the lines whose sid was not applied to any rule. */
void filters_report_unused(const Filters *filters);
