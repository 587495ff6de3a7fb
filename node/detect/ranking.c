#include "node/detect/ranking.h"

/* More than any one rule set has alert. Further rules are not ranked. */
enum { MAX_RANKED = 1 << 16 };

struct Ranking {
    GMutex lock;
    GHashTable *rules; /* a set of RankedRule */
};

static guint hash_rule(const void *rule)
{
    return ((const RankedRule *)rule)->sid;
}

static gboolean is_same_rule(const void *first, const void *second)
{
    const RankedRule *a = first, *b = second;
    return a->gid == b->gid && a->sid == b->sid;
}

Ranking *ranking_new(void)
{
    Ranking *ranking = g_new(Ranking, 1);
    g_mutex_init(&ranking->lock);
    ranking->rules = g_hash_table_new_full(hash_rule, is_same_rule, g_free, NULL);
    return ranking;
}

void ranking_free(Ranking *ranking)
{
    g_hash_table_unref(ranking->rules);
    g_mutex_clear(&ranking->lock);
    g_free(ranking);
}

void ranking_count(Ranking *ranking, const RuleInfo *rule)
{
    RankedRule fresh = { .gid = rule->gid, .sid = rule->sid };
    g_mutex_lock(&ranking->lock);
    RankedRule *ranked = g_hash_table_lookup(ranking->rules, &fresh);
    if (!ranked && g_hash_table_size(ranking->rules) < MAX_RANKED) {
        ranked = g_memdup2(&fresh, sizeof fresh);
        g_hash_table_add(ranking->rules, ranked);
    }
    if (ranked) {
        ranked->alerts++;
        ranked->priority = rule->priority;
        g_strlcpy(ranked->message, rule->message ? rule->message : "", sizeof ranked->message);
    }
    g_mutex_unlock(&ranking->lock);
}

static bool outranks(const RankedRule *a, const RankedRule *b)
{
    return a->alerts != b->alerts ? a->alerts > b->alerts : a->sid < b->sid;
}

unsigned ranking_top(Ranking *ranking, RankedRule *top, unsigned most)
{
    unsigned count = 0;
    GHashTableIter rules;
    g_mutex_lock(&ranking->lock);
    g_hash_table_iter_init(&rules, ranking->rules);
    for (void *rule; g_hash_table_iter_next(&rules, &rule, NULL);) {
        unsigned place = count;
        while (place > 0 && outranks(rule, &top[place - 1]))
            place--;
        if (place == most)
            continue;
        count = MIN(count + 1, most);
        memmove(top + place + 1, top + place, (count - place - 1) * sizeof *top);
        top[place] = *(const RankedRule *)rule;
    }
    g_mutex_unlock(&ranking->lock);
    return count;
}
