/* What the builders of the index's tables share. */
#pragma once

#include "gpu/filter/rarity.h"
#include "gpu/filter/scan.h"

/* The keys that one filter or one plan's probes must find. Eight bytes past any key's end can be read. */
typedef struct {
    const Key *keys; /* all of the index's */
    const uint32_t *numbers;
    uint32_t count;
    const Rarity *rarity;
    bool is_bulk; /* they are sought throughout long buffers */
} KeySet;

static inline Bytes key_bytes(const Key *key)
{
    return (Bytes){ key->bytes, key->length };
}

enum { FILTERED_KEY_MIN_LENGTH = 2 };

/* Whether a literal is long enough, and is not only zeros and spaces. */
bool filters_can_find(Bytes literal);

/* Appends a table to the block, aligned for any item, and returns its offset. */
uint32_t block_add(GByteArray *block, const void *table, size_t size);

/* The shift that takes a 32-bit hash to a table of at least `size` entries, or else of 2^max_bits. */
uint32_t hash_shift_for(size_t size, uint32_t max_bits);

/* Items on their way into Buckets. */
typedef struct {
    GArray *items, *buckets;
} Sorter;

Sorter sorter_new(size_t item_size);
void sorter_add(Sorter *sorter, uint32_t bucket, const void *item);
/* Appends the buckets to the block, each with its items in the order that they came, and frees the sorter. */
Buckets sorter_finish(Sorter *sorter, uint32_t bucket_count, GByteArray *block);

/* The clue for a key, from the place where its byte `offset` is. */
Clue clue_for(const KeySet *set, uint32_t number, int offset);
/* The same clue, from a place `distance` bytes further on. */
Clue clue_moved(Clue clue, int distance);

Probes probes_build(const KeySet *set, GByteArray *block);

/* Each sets the filter's clues and its own tables. There is at least one key, and filters_can_find() each. */
void qgram_build(const KeySet *set, GByteArray *block, Filter *filter);
void ac_build(const KeySet *set, GByteArray *block, Filter *filter);
void b2g_build(const KeySet *set, GByteArray *block, Filter *filter);

/* Likewise, but there may be no key. */
void sieve_build(const KeySet *set, GByteArray *block, Filter *filter);
