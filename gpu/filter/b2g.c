#include "gpu/filter/b2g.h"

#include "gpu/filter/tables.h"

enum { BUCKETS_PER_KEY = 64, MAX_BUCKET_BITS = 15 };

static uint32_t window_for(const KeySet *set)
{
    uint32_t window = B2G_MAX_WINDOW;
    for (uint32_t i = 0; i < set->count; i++)
        window = MIN(window, set->keys[set->numbers[i]].length);
    return window;
}

/* The window starts the part, and the bucket's guard may read the rest. */
static Bytes part_of(const KeySet *set, uint32_t i, uint32_t window)
{
    return rarity_best_part(set->rarity, key_bytes(&set->keys[set->numbers[i]]),
                            MAX(window, sizeof(uint64_t)));
}

void b2g_build(const KeySet *set, GByteArray *block, Filter *filter)
{
    uint32_t window = window_for(set),
             shift = hash_shift_for((size_t)set->count * BUCKETS_PER_KEY, MAX_BUCKET_BITS);
    uint32_t bucket_count = 1U << (32 - shift);
    g_autofree uint16_t *places = g_new0(uint16_t, bucket_count);
    g_autofree B2gGuard *guards = g_new0(B2gGuard, bucket_count);
    Sorter clues = sorter_new(sizeof(Clue));

    for (uint32_t i = 0; i < set->count; i++) {
        Bytes part = part_of(set, i, window);
        for (uint32_t at = 0; at + 1 < window; at++)
            places[b2g_pair_hash(part.at + at, shift)] |= 1U << at;

        uint32_t bucket = b2g_pair_hash(part.at, shift), least = guards[bucket].least_length;
        guards[bucket].least_length = (uint32_t)MIN(part.length, least ? least : sizeof(uint64_t));
        Clue clue = clue_for(set, set->numbers[i], (int)(part.at - set->keys[set->numbers[i]].bytes));
        sorter_add(&clues, bucket, &clue);
    }
    for (uint32_t i = 0; i < set->count; i++) {
        Bytes part = part_of(set, i, window);
        B2gGuard *guard = &guards[b2g_pair_hash(part.at, shift)];
        guard->bloom |= b2g_bloom_bit(part.at, guard->least_length);
    }

    filter->clues = sorter_finish(&clues, bucket_count, block);
    filter->b2g.window = window;
    filter->b2g.shift = shift;
    filter->b2g.places = block_add(block, places, bucket_count * sizeof *places);
    filter->b2g.guards = block_add(block, guards, bucket_count * sizeof *guards);
}
