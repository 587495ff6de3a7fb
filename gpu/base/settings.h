/* The settings of matching. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The literal filters to choose from: the setting `mpm-algo`. */
typedef enum { FILTER_AUTO, FILTER_QGRAM, FILTER_AC, FILTER_B2G } FilterAlgorithm;

typedef struct {
    FilterAlgorithm filter;
    uint32_t pcre_match_limit, pcre_depth_limit;
    const char *magic_file; /* NULL for the system's */
    bool profiles_rules;    /* see matcher_costs() */
} MatcherSettings;
