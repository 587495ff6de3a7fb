#include "gpu/filter/tables.h"

bool filters_can_find(Bytes literal)
{
    for (size_t i = 0; i < literal.length; i++)
        if (literal.at[i] & FOLD_MASK)
            return literal.length >= FILTERED_KEY_MIN_LENGTH;
    return false;
}

uint32_t block_add(GByteArray *block, const void *table, size_t size)
{
    static const uint8_t zeros[16];
    g_byte_array_append(block, zeros, -block->len % sizeof zeros);
    uint32_t offset = block->len;
    g_byte_array_append(block, table, (guint)size);
    return offset;
}

uint32_t hash_shift_for(size_t size, uint32_t max_bits)
{
    enum { MIN_BITS = 4 };
    return 32 - CLAMP(g_bit_storage(MAX(size, 1) - 1), MIN_BITS, max_bits);
}

Sorter sorter_new(size_t item_size)
{
    return (Sorter){ g_array_new(false, false, (guint)item_size),
                     g_array_new(false, false, sizeof(uint32_t)) };
}

void sorter_add(Sorter *sorter, uint32_t bucket, const void *item)
{
    g_array_append_vals(sorter->items, item, 1);
    g_array_append_val(sorter->buckets, bucket);
}

Buckets sorter_finish(Sorter *sorter, uint32_t bucket_count, GByteArray *block)
{
    g_autoptr(GArray) items = g_steal_pointer(&sorter->items);
    g_autoptr(GArray) buckets = g_steal_pointer(&sorter->buckets);
    size_t size = g_array_get_element_size(items);

    /* Each entry first marks its bucket's end, and falls to its start as the bucket fills from the back. */
    g_autofree uint32_t *starts = g_new0(uint32_t, bucket_count + 1);
    for (guint i = 0; i < items->len; i++)
        starts[g_array_index(buckets, uint32_t, i)]++;
    for (uint32_t bucket = 0; bucket < bucket_count; bucket++)
        starts[bucket + 1] += starts[bucket];

    Buckets sorted = { .items = block_add(block, items->data, items->len * size) };
    for (guint left = items->len; left > 0; left--) {
        uint32_t place = --starts[g_array_index(buckets, uint32_t, left - 1)];
        memcpy(block->data + sorted.items + place * size, items->data + (left - 1) * size, size);
    }
    sorted.starts = block_add(block, starts, (bucket_count + 1) * sizeof *starts);
    return sorted;
}

Clue clue_for(const KeySet *set, uint32_t number, int offset)
{
    const Key *key = &set->keys[number];
    Bytes sample = rarity_best_part(set->rarity, key_bytes(key), sizeof(uint64_t));
    uint32_t unused_bits = bits_beyond((uint32_t)sample.length);
    Clue clue = {
        .sample = (load_u64(sample.at) & FOLD_MASK) << unused_bits,
        .key = number,
        .sample_at = (int8_t)(sample.at - key->bytes),
        .unused_bits = (uint8_t)unused_bits,
    };
    return clue_moved(clue, offset);
}

Clue clue_moved(Clue clue, int distance)
{
    clue.key_at = (int8_t)(clue.key_at - distance);
    clue.sample_at = (int8_t)(clue.sample_at - distance);
    return clue;
}
