#include "node/cli/profile.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/fields.h"

enum { LISTED_RULES = 20, MESSAGE_SIZE = 72 };

static int by_falling_time(const void *a, const void *b)
{
    const RuleCost *first = *(const RuleCost *const *)a, *second = *(const RuleCost *const *)b;
    return (first->time_ns < second->time_ns) - (first->time_ns > second->time_ns);
}

static void print_row(const RuleInfo *rule, const RuleCost *cost, uint64_t total_ns)
{
    char message[MESSAGE_SIZE];
    text_copy_printable(message, sizeof message, bytes_of_text(rule->message ? rule->message : ""));
    printf("%10" PRIu32 " %12" PRIu64 " %9" PRIu64 " %10.3f %5.1f%%  %s\n", rule->sid, cost->candidates,
           cost->matches, (double)cost->time_ns / 1e6, 100 * (double)cost->time_ns / (double)MAX(total_ns, 1),
           message);
}

void profile_print(const Ruleset *ruleset, const RuleCost *costs)
{
    g_autoptr(GPtrArray) tried = g_ptr_array_new();
    uint64_t total_ns = 0;
    for (const RuleCost *cost = costs; cost < costs + ruleset->count; cost++) {
        if (cost->candidates > 0)
            g_ptr_array_add(tried, (void *)cost);
        total_ns += cost->time_ns;
    }
    g_ptr_array_sort(tried, by_falling_time);

    printf("%10s %12s %9s %10s %6s  %s\n", "sid", "candidates", "matches", "ms", "share", "message");
    for (unsigned i = 0; i < MIN(tried->len, LISTED_RULES); i++) {
        const RuleCost *cost = tried->pdata[i];
        print_row(&ruleset->rules[cost - costs], cost, total_ns);
    }
}
