#include "node/scan/assignment.h"

Assignment *assignment_new(const LaneOutput *output, Position since)
{
    Assignment *assignment = g_new0(Assignment, 1);
    assignment->output = output;
    assignment->strand = merge_add_strand(output->merge, since);
    assignment->grants = g_array_new(false, false, sizeof(uint64_t));
    assignment->reached = since;
    return assignment;
}

void assignment_free(Assignment *assignment)
{
    g_array_unref(assignment->grants);
    g_free(assignment);
}

static void add_counts(Assignment *assignment, const Counters *totals)
{
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        uint64_t *counted = &assignment->counted.of[counter];
        if (totals->of[counter] > *counted) {
            counters_raise(assignment->output->counters, counter, totals->of[counter] - *counted);
            *counted = totals->of[counter];
        }
    }
}

static uint64_t count_from(const Findings *findings, Position position)
{
    unsigned end = findings ? findings->list->len : 0, first = end;
    while (first > 0 &&
           !position_before(g_array_index(findings->list, Finding, first - 1).position, position))
        first--;
    return end - first;
}

void assignment_deliver(Assignment *assignment, Findings *findings, Position reached, const Counters *totals)
{
    if (position_before(assignment->reached, reached)) {
        assignment->reached = reached;
        assignment->tied = 0;
    }
    assignment->tied += count_from(findings, assignment->reached);
    add_counts(assignment, totals);
    assignment->output->deliver(assignment->output->context, assignment->strand, findings,
                                assignment->reached);
}
