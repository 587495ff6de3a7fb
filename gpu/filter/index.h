/*
 * The index: which rules are worth evaluating on a span. One read-only block linked by offsets, read as it is
 * by host and device.
 *
 * Each rule has one key for each buffer that can make it a candidate: a literal that it cannot match without,
 * and the place where that must be. A plan holds the keys of one buffer, and finds each in one of three ways:
 *
 *     a filter   searches the span for keys that may be anywhere, or anywhere in its head;
 *     a probe    hashes the bytes at the one place where some keys must be;
 *     a gate     reads only the unit's header, for keys with no literal.
 */
#pragma once

#include "gpu/base/settings.h"
#include "proto/rule_header.h"

enum {
    KEY_MAX_LENGTH = 32,
    HEAD_SIZE = 128, /* in long buffers, keys that end within this have a filter of their own */
};

/* Tables ignore bit 5 of every byte, which tells the cases of a letter apart. */
#define FOLD_MASK UINT64_C(0xdfdfdfdfdfdfdfdf)

enum {
    KEY_NOCASE = 1 << 0, /* bit 5 is ignored in the comparison too */
    KEY_AT_END = 1 << 1,
    KEY_WAKES = 1 << 2, /* it has no rules: see KeyPlan.sieve */
};

typedef struct {
    uint8_t bytes[KEY_MAX_LENGTH];
    uint32_t reach;    /* it ends at or before this offset */
    uint16_t earliest; /* it starts at or after this offset, which for a filter's key is at most HEAD_SIZE */
    uint8_t length;    /* 0 behind a gate */
    uint8_t flags;     /* KEY_* */
} Key;

/* A key that may be near some place in a span, with up to eight of its bytes to try first. */
typedef struct {
    uint64_t sample; /* folded, and shifted left by `unused_bits` */
    uint32_t key;
    int8_t key_at, sample_at; /* from that place */
    uint8_t unused_bits;
} Clue;

/* Bucket n holds items starts[n] up to starts[n + 1]. Here and below, a table is named by its offset. */
typedef struct {
    uint32_t starts, items;
} Buckets;

typedef struct {
    uint32_t words, shift;               /* uint16_t, and one more that a wide load may touch */
    uint32_t bucket_words, bucket_shift; /* uint32_t: bits that spare most look-ups in each bucket */
} QgramTables;

typedef struct {
    uint32_t classes;     /* uint8_t: each byte's column */
    uint32_t transitions; /* a row for each state. The top bit marks a target at which some key may end */
    uint32_t suffixes;    /* uint32_t: each state's longest proper suffix that has clues, or 0 */
    uint16_t class_count;
    bool is_wide; /* transitions have 32 bits, not 16 */
} AcTables;

typedef struct {
    uint32_t places; /* uint16_t: for each hash of two bytes, where in the window they may be */
    uint32_t guards; /* B2gGuard: one for each bucket */
    uint32_t shift;
    uint32_t window;
} B2gTables;

typedef struct {
    uint32_t reach;     /* the highest of its keys; 0 if it has none */
    uint32_t algorithm; /* FilterAlgorithm */
    Buckets clues;
    union {
        QgramTables qgram;
        AcTables ac;
        B2gTables b2g;
        uint32_t sieve_masks;
    };
} Filter;

typedef struct {
    uint64_t mask; /* folds a word, and clears what is beyond the width */
    uint64_t
        openings[2]; /* for each of the first two bytes: a bit for each value, modulo 64, that a key has */
    uint32_t least_length; /* where it ends; its width with `at_end` */
    uint8_t width;
    uint8_t last_word; /* where within the width that begins */
    bool at_end;
} FilterProbe;

/* Sorted by least length, so that a short span ends the list early. */
typedef struct {
    uint32_t list, count;
    uint32_t words, shift; /* 32 bits for each bucket, which spare most look-ups */
    Buckets keys;          /* of uint32_t */
} Probes;

typedef struct {
    uint16_t low, high;
} Range16;

/* Bounds on the header of some rules. */
typedef struct {
    uint64_t app_protos;
    Range16 source_ports, destination_ports, payload_size;
    uint32_t key;
} Gate;

enum { FILTER_HEAD, FILTER_WHOLE, PLAN_FILTERS };

typedef struct {
    BufferSet companions; /* a span that is not fresh matters only beside a fresh one of these buffers */
    uint32_t gates, gate_count;
    Probes probes;
    Filter filters[PLAN_FILTERS];

    /*
     * A faster stand-in for the whole filter, if it has clues. It lacks the keys of rules that can match only
     * where the plan finds a waking key, and such a span takes the whole filter after all.
     */
    Filter sieve;
} KeyPlan;

/* A buffer may have a plan for each view, without the rules that such units cannot match. */
enum { VIEW_TO_CLIENT = 1 << 0, VIEW_REPEATED = 1 << 1, VIEW_NOT_TCP = 1 << 2, VIEW_COUNT = 1 << 3 };

typedef struct Index {
    uint32_t size; /* of the whole block */
    uint32_t keys;
    Buckets rules;                            /* of uint32_t, by key */
    uint32_t plans[VIEW_COUNT][BUFFER_COUNT]; /* 0 for none */
} Index;

static_assert(sizeof(Key) == 40 && sizeof(Clue) == 16 && sizeof(Filter) == 32 && sizeof(Gate) == 24 &&
                  sizeof(FilterProbe) == 32 && sizeof(KeyPlan) == 144,
              "the layout is the same on host and device");

#define INDEX_TABLE(index, Type, offset) ((const Type *)((const uint8_t *)(index) + (offset)))

PORTABLE uint32_t unit_view(const Unit *unit)
{
    enum { TCP = 6 };
    return (unit->flags & UNIT_TO_CLIENT ? VIEW_TO_CLIENT : 0) |
           (unit->flags & UNIT_FIRST ? 0 : VIEW_REPEATED) | (unit->ip_proto == TCP ? 0 : VIEW_NOT_TCP);
}

/* NULL if no rule can match because of this span. */
PORTABLE const KeyPlan *index_plan(const Index *index, const Unit *unit, const UnitBuffers *buffers,
                                   const Span *span)
{
    uint32_t offset = index->plans[unit_view(unit)][span->buffer];
    const KeyPlan *plan = INDEX_TABLE(index, KeyPlan, offset);
    return offset && ((span->flags & SPAN_FRESH) || buffer_sets_meet(&plan->companions, &buffers->fresh))
               ? plan
               : NULL;
}

/* The numbers of the rules that have a key. */
PORTABLE const uint32_t *index_rules(const Index *index, uint32_t key, uint32_t *count)
{
    const uint32_t *starts = INDEX_TABLE(index, uint32_t, index->rules.starts);
    *count = starts[key + 1] - starts[key];
    return INDEX_TABLE(index, uint32_t, index->rules.items) + starts[key];
}

/* Whether a rule whose key was found is worth the interpreter's time. */
PORTABLE bool rule_is_candidate(const Program *program, const Rule *rule, const Unit *unit,
                                const UnitBuffers *buffers)
{
    return buffer_set_covers(&buffers->present, &rule->needs) && rule_header_matches(program, rule, unit);
}
