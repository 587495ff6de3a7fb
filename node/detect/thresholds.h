/* threshold, detection_filter, and the event_filter, rate_filter and suppress lines of threshold.config. */
#pragma once

#include "node/detect/findings.h"
#include "node/detect/tally.h"
#include "node/rules/ruleset.h"

typedef enum {
    OUTCOME_NOT_YET, /* the rule has not matched often enough to count */
    OUTCOME_QUIET,   /* its action applies, but it writes no alert */
    OUTCOME_ALERT,
} Outcome;

/* Counts the finding against its rule's thresholds. A rate_filter may change `action`. */
Outcome thresholds_apply(Tally *tally, const Ruleset *ruleset, const Finding *finding, Action *action);

/* The key under which a finding is tracked, less the fields that say by what. */
TallyKey tracking_key(Track track, const Finding *finding);

/* TallyKey.kind */
enum { KEY_THRESHOLD, KEY_HOST_BIT, KEY_PAIR_BIT, KEY_FLOWBIT, KEY_FLOWINT, KEY_PASSED_FLOW };
