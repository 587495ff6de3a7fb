#include "node/detect/ledger.h"

#include <glib.h>
#include <string.h>

typedef struct {
    LedgerKey key;
    unsigned hash;
    LedgerEntry entry;
    GList link;
} Line;

struct Ledger {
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
    return memcmp(a, b, sizeof(LedgerKey)) == 0;
}

Ledger *ledger_new(uint64_t memcap, Counters *counters)
{
    Ledger *ledger = g_new(Ledger, 1);
    *ledger = (Ledger){
        .lines = g_hash_table_new_full(line_hash, lines_equal, g_free, NULL),
        .seed = (uint64_t)g_random_int() << 32 | g_random_int(),
        .max_lines = MAX(memcap / sizeof(Line), 1),
        .counters = counters,
    };
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    g_hash_table_unref(ledger->lines);
    g_free(ledger);
}

/* Seeded, because traffic chooses the keys. */
static Line line_for(const Ledger *ledger, const LedgerKey *key)
{
    uint64_t words[sizeof *key / sizeof(uint64_t)], hash = ledger->seed;
    memcpy(words, key, sizeof words);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return (Line){ .key = *key, .hash = (unsigned)(hash >> 32) };
}

LedgerEntry *ledger_find(Ledger *ledger, const LedgerKey *key, Instant now)
{
    Line wanted = line_for(ledger, key), *line = g_hash_table_lookup(ledger->lines, &wanted);
    return line && now <= line->entry.expires ? &line->entry : NULL;
}

/* Checking two lines for each that is added keeps the expired ones to a fraction of the rest. */
static void make_room(Ledger *ledger, Instant now)
{
    for (int i = 0; i < 2 && ledger->round.length > 0; i++) {
        bool is_full = ledger->round.length >= ledger->max_lines;
        Line *line = g_queue_pop_head_link(&ledger->round)->data;
        bool is_live = now <= line->entry.expires;
        if (is_live && !is_full) {
            g_queue_push_tail_link(&ledger->round, &line->link);
        } else {
            ledger->counters->of[COUNT_THRESHOLD_MEMCAP] += is_live;
            g_hash_table_remove(ledger->lines, line);
        }
    }
}

LedgerEntry *ledger_obtain(Ledger *ledger, const LedgerKey *key, Instant now)
{
    Line wanted = line_for(ledger, key), *line = g_hash_table_lookup(ledger->lines, &wanted);
    if (!line) {
        make_room(ledger, now);
        line = g_memdup2(&wanted, sizeof wanted);
        line->link.data = line;
        g_queue_push_tail_link(&ledger->round, &line->link);
        g_hash_table_add(ledger->lines, line);
    } else if (now > line->entry.expires) {
        line->entry = (LedgerEntry){ 0 };
    }
    return &line->entry;
}
