/* What the interpreter makes of one rule on one unit. */
#pragma once

typedef enum {
    VERDICT_NO_MATCH,
    VERDICT_MATCH,
    VERDICT_OUT_OF_STEPS, /* no match, and counted as LIMIT_STEPS */
    VERDICT_PCRE_LIMIT,   /* no match, and counted as LIMIT_PCRE; from the host only */
    VERDICT_NEEDS_HOST,   /* all holds that a device can tell */
} Verdict;
