#include "node/rules/intervals.h"

#include <stdbool.h>

GArray *intervals_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Interval));
}

void intervals_add(GArray *intervals, Number low, Number high)
{
    Interval interval = { low, high };
    g_array_append_val(intervals, interval);
}

static int compare_intervals(const void *a, const void *b)
{
    const Interval *left = a, *right = b;
    return (left->low > right->low) - (left->low < right->low);
}

void intervals_normalise(GArray *intervals)
{
    g_array_sort(intervals, compare_intervals);
    Interval *all = (Interval *)intervals->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < intervals->len; i++)
        if (kept > 0 && (all[i].low <= all[kept - 1].high || all[i].low - 1 == all[kept - 1].high))
            all[kept - 1].high = MAX(all[kept - 1].high, all[i].high);
        else
            all[kept++] = all[i];
    g_array_set_size(intervals, kept);
}

GArray *intervals_subtract(const GArray *whole, const GArray *holes)
{
    GArray *left = intervals_new();
    unsigned next = 0;
    for (unsigned i = 0; i < whole->len; i++) {
        Interval rest = g_array_index(whole, Interval, i);
        bool covered = false;
        while (!covered && next < holes->len && g_array_index(holes, Interval, next).low <= rest.high) {
            Interval hole = g_array_index(holes, Interval, next);
            if (hole.low > rest.low)
                intervals_add(left, rest.low, hole.low - 1);
            covered = hole.high >= rest.high;
            rest.low = MAX(rest.low, hole.high + 1);
            next += !covered;
        }
        if (!covered)
            intervals_add(left, rest.low, rest.high);
    }
    return left;
}
