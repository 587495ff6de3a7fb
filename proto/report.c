#include "proto/report.h"

#include <glib.h>

void report_add(Report *report, uint32_t unit, uint32_t rule)
{
    if (report->count == report->capacity) {
        report->capacity = MAX(256, 2 * report->capacity);
        report->matches = g_renew(Match, report->matches, report->capacity);
    }
    report->matches[report->count++] = (Match){ unit, rule };
}

void report_reset(Report *report)
{
    *report = (Report){ .matches = report->matches, .capacity = report->capacity };
}

void report_clear(Report *report)
{
    g_free(report->matches);
    *report = (Report){ 0 };
}

static uint64_t rank_of(const Match *match)
{
    return (uint64_t)match->unit << 32 | match->rule;
}

static int compare_matches(const void *a, const void *b)
{
    return (rank_of(a) > rank_of(b)) - (rank_of(a) < rank_of(b));
}

static bool is_in_order(const Report *report)
{
    for (uint32_t i = 1; i < report->count; i++)
        if (rank_of(&report->matches[i - 1]) >= rank_of(&report->matches[i]))
            return false;
    return true;
}

void report_sort(Report *report)
{
    if (is_in_order(report))
        return;
    qsort(report->matches, report->count, sizeof(Match), compare_matches);
    uint32_t kept = 1;
    for (uint32_t i = 1; i < report->count; i++)
        if (rank_of(&report->matches[i]) != rank_of(&report->matches[kept - 1]))
            report->matches[kept++] = report->matches[i];
    report->count = kept;
}

bool report_same_matches(const Report *a, const Report *b)
{
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->matches, b->matches, a->count * sizeof(Match)) == 0);
}

bool report_equal(const Report *a, const Report *b)
{
    return report_same_matches(a, b) && memcmp(a->limits, b->limits, sizeof a->limits) == 0;
}
