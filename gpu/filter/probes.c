/* Builds the hash table of the keys that have one possible place. */
#include "gpu/filter/tables.h"

enum { MAX_BUCKET_BITS = 22 };

/* Keys of many lengths share a few widths, so that a span needs few probes. */
static FilterProbe probe_for(const Key *key)
{
    static const uint8_t widths[] = { 24, 16, 12, 8, 4, 3, 2, 1 };
    const uint8_t *width = widths;
    while (*width > key->length)
        width++;
    bool at_end = key->flags & KEY_AT_END;
    return (FilterProbe){
        .mask = FOLD_MASK & UINT64_MAX >> bits_beyond(*width),
        .least_length = (at_end ? 0 : key->earliest) + *width,
        .width = *width,
        .last_word = *width - MIN(*width, sizeof(uint64_t)),
        .at_end = at_end,
    };
}

/* Equal only for equal probes, and rising with the length of span that a probe needs. */
static int probe_rank(const FilterProbe *probe)
{
    return (int)probe->least_length << 9 | probe->width << 1 | probe->at_end;
}

/* Returns the list's equal of the probe, which it adds if there is none. */
static FilterProbe *list_probe(GArray *list, FilterProbe probe)
{
    guint at = 0;
    while (at < list->len && probe_rank(&g_array_index(list, FilterProbe, at)) < probe_rank(&probe))
        at++;
    if (at == list->len || probe_rank(&g_array_index(list, FilterProbe, at)) != probe_rank(&probe))
        g_array_insert_val(list, at, probe);
    return &g_array_index(list, FilterProbe, at);
}

static void admit_opening(FilterProbe *probe, const Key *key, const uint8_t *bytes)
{
    uint8_t other_case = key->flags & KEY_NOCASE ? (uint8_t)~FOLD_MASK : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(probe->openings); i++)
        probe->openings[i] |= i < probe->width
                                  ? UINT64_C(1) << bytes[i] % 64 | UINT64_C(1) << (bytes[i] ^ other_case) % 64
                                  : UINT64_MAX;
}

Probes probes_build(const KeySet *set, GByteArray *block)
{
    Probes probes = { .shift = hash_shift_for(2 * (size_t)set->count, MAX_BUCKET_BITS) };
    uint32_t bucket_count = 1U << (32 - probes.shift);
    g_autofree uint32_t *words = g_new0(uint32_t, bucket_count);
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(FilterProbe));
    Sorter sorter = sorter_new(sizeof(uint32_t));

    for (uint32_t i = 0; i < set->count; i++) {
        const Key *key = &set->keys[set->numbers[i]];
        FilterProbe probe = probe_for(key);
        const uint8_t *bytes = key->bytes + (probe.at_end ? key->length - probe.width : 0);
        uint32_t hash = probe_hash(&probe, bytes);
        words[hash >> probes.shift] |= bucket_bit(hash, probes.shift);
        sorter_add(&sorter, hash >> probes.shift, &set->numbers[i]);
        admit_opening(list_probe(list, probe), key, bytes);
    }
    probes.count = list->len;
    probes.list = block_add(block, list->data, list->len * sizeof(FilterProbe));
    probes.words = block_add(block, words, bucket_count * sizeof *words);
    probes.keys = sorter_finish(&sorter, bucket_count, block);
    return probes;
}
