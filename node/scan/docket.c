#include "node/scan/docket.h"

Docket *docket_new(const Outfall *outfall, Position since)
{
    Docket *docket = g_new0(Docket, 1);
    docket->outfall = outfall;
    docket->strand = merge_add_strand(outfall->merge, since);
    docket->grants = g_array_new(false, false, sizeof(uint64_t));
    docket->reached = since;
    return docket;
}

void docket_free(Docket *docket)
{
    g_array_unref(docket->grants);
    g_free(docket);
}

static void add_counts(Docket *docket, const Counters *totals)
{
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        uint64_t *counted = &docket->counted.of[counter];
        if (totals->of[counter] > *counted) {
            docket->outfall->counters->of[counter] += totals->of[counter] - *counted;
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

void docket_deliver(Docket *docket, Findings *findings, Position reached, const Counters *totals)
{
    if (position_before(docket->reached, reached)) {
        docket->reached = reached;
        docket->tied = 0;
    }
    docket->tied += count_from(findings, docket->reached);
    add_counts(docket, totals);
    docket->outfall->deliver(docket->outfall->context, docket->strand, findings, docket->reached);
}
