#include "node/detect/tally.h"

#include <glib.h>
#include <string.h>

typedef struct {
    TallyKey key;
    unsigned hash;
    TallyEntry entry;
    GList link;
} Line;

struct Tally {
    GHashTable *lines;
    GQueue round; /* the order in which lines are checked for expiry */
    uint64_t seed, max_lines;
    Counters *counters;
};

static unsigned line_hash(const void *line)
{
    return ((const Line *)line)->hash;
}

static gboolean lines_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(TallyKey)) == 0;
}

Tally *tally_new(uint64_t memcap, Counters *counters)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){
        .lines = g_hash_table_new_full(line_hash, lines_equal, g_free, NULL),
        .seed = (uint64_t)g_random_int() << 32 | g_random_int(),
        .max_lines = MAX(memcap / sizeof(Line), 1),
        .counters = counters,
    };
    return tally;
}

void tally_free(Tally *tally)
{
    g_hash_table_unref(tally->lines);
    g_free(tally);
}

/* Seeded, because traffic chooses the keys. */
static Line line_for(const Tally *tally, const TallyKey *key)
{
    uint64_t words[sizeof *key / sizeof(uint64_t)], hash = tally->seed;
    memcpy(words, key, sizeof words);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return (Line){ .key = *key, .hash = (unsigned)(hash >> 32) };
}

TallyEntry *tally_find(Tally *tally, const TallyKey *key, Instant now)
{
    Line wanted = line_for(tally, key), *line = g_hash_table_lookup(tally->lines, &wanted);
    return line && now <= line->entry.expires ? &line->entry : NULL;
}

/* Checking two lines for each that is added keeps the expired ones to a fraction of the rest. */
static void make_room(Tally *tally, Instant now)
{
    for (int i = 0; i < 2 && tally->round.length > 0; i++) {
        bool is_full = tally->round.length >= tally->max_lines;
        Line *line = g_queue_pop_head_link(&tally->round)->data;
        bool is_live = now <= line->entry.expires;
        if (is_live && !is_full) {
            g_queue_push_tail_link(&tally->round, &line->link);
        } else {
            tally->counters->of[COUNT_THRESHOLD_MEMCAP] += is_live;
            g_hash_table_remove(tally->lines, line);
        }
    }
}

TallyEntry *tally_obtain(Tally *tally, const TallyKey *key, Instant now)
{
    Line wanted = line_for(tally, key), *line = g_hash_table_lookup(tally->lines, &wanted);
    if (!line) {
        make_room(tally, now);
        line = g_memdup2(&wanted, sizeof wanted);
        line->link.data = line;
        g_queue_push_tail_link(&tally->round, &line->link);
        g_hash_table_add(tally->lines, line);
    } else if (now > line->entry.expires) {
        line->entry = (TallyEntry){ 0 };
    }
    return &line->entry;
}
