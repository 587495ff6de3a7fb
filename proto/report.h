/* A report: what matched in one batch. Every engine gives the same report for the same batch. */
#pragma once

#include "proto/portable.h"

typedef struct {
    uint32_t unit;
    uint32_t rule; /* its place among the rules that loaded, in the order of the source */
} Match;

/* Evaluations that were given up, and so count as no match. */
typedef enum { LIMIT_STEPS, LIMIT_PCRE, LIMIT_COUNT } Limit;

typedef struct {
    Match *matches; /* sorted by unit, then rule, each pair once */
    uint32_t count, capacity;
    uint32_t limits[LIMIT_COUNT];
} Report;

/* A zeroed Report is empty. These are for the host. */
void report_add(Report *report, uint32_t unit, uint32_t rule);
/* Empties it and keeps its memory. */
void report_reset(Report *report);
/* Frees its memory and leaves it empty. */
void report_clear(Report *report);
/* Puts matches that were added in any order into a report's order, and drops repeats. */
void report_sort(Report *report);
/* Leaves out the limits. Those follow the choice of keys, which may differ between releases. */
bool report_same_matches(const Report *a, const Report *b);
bool report_equal(const Report *a, const Report *b);
