#include "node/detect/tally.h"

#include <glib.h>
#include <string.h>

enum {
    OWNER_BITS = 8,     /* of the hash by which lines are counted for their rule or name */
    LINE_OVERHEAD = 48, /* in the allocator and the hash table */
};

typedef struct {
    TallyKey key;
    unsigned hash;
    TallyEntry entry;
    GList link;
} Line;

struct Tally {
    GHashTable *lines;
    GQueue round; /* the order in which lines are checked for expiry, and forgotten */
    uint32_t owned[1 << OWNER_BITS];
    unsigned greatest_owner;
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
        .max_lines = MAX(memcap / (sizeof(Line) + LINE_OVERHEAD), 1),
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

static bool is_full(const Tally *tally)
{
    return tally->round.length >= tally->max_lines;
}

static void send_to_back(Tally *tally, Line *line)
{
    g_queue_unlink(&tally->round, &line->link);
    g_queue_push_tail_link(&tally->round, &line->link);
}

TallyEntry *tally_find(Tally *tally, const TallyKey *key, Instant now)
{
    Line wanted = line_for(tally, key), *line = g_hash_table_lookup(tally->lines, &wanted);
    return line && now <= line->entry.expires ? &line->entry : NULL;
}

static unsigned owner_of(const Line *line)
{
    const TallyKey *key = &line->key;
    return (key->sid + 31 * key->name + 1021 * key->kind) * UINT32_C(0x9e3779b1) >> (32 - OWNER_BITS);
}

static void add(Tally *tally, Line *line)
{
    line->link.data = line;
    g_queue_push_tail_link(&tally->round, &line->link);
    g_hash_table_add(tally->lines, line);
    if (++tally->owned[owner_of(line)] > tally->owned[tally->greatest_owner])
        tally->greatest_owner = owner_of(line);
}

static void forget(Tally *tally, Line *line)
{
    tally->owned[owner_of(line)]--;
    g_queue_unlink(&tally->round, &line->link);
    g_hash_table_remove(tally->lines, line);
}

/* A flood that one rule matches must not make the others forget. */
static bool must_give_way(const Tally *tally, const Line *line)
{
    return is_full(tally) && tally->owned[owner_of(line)] >= tally->owned[tally->greatest_owner] / 2;
}

/* Checking two lines for each that is added keeps the expired ones to a fraction of the rest. */
static void make_room(Tally *tally, Instant now)
{
    for (int checked = 0; (checked < 2 || is_full(tally)) && tally->round.length > 0; checked++) {
        Line *line = g_queue_peek_head(&tally->round);
        bool is_live = now <= line->entry.expires;
        if (is_live && !must_give_way(tally, line)) {
            send_to_back(tally, line);
        } else {
            counters_raise(tally->counters, COUNT_THRESHOLD_MEMCAP, is_live);
            forget(tally, line);
        }
    }
}

TallyEntry *tally_obtain(Tally *tally, const TallyKey *key, Instant now)
{
    Line wanted = line_for(tally, key), *line = g_hash_table_lookup(tally->lines, &wanted);
    if (!line) {
        make_room(tally, now);
        line = g_memdup2(&wanted, sizeof wanted);
        add(tally, line);
    } else if (now > line->entry.expires) {
        line->entry = (TallyEntry){ 0 };
    }
    if (is_full(tally))
        send_to_back(tally, line);
    return &line->entry;
}
