#include "gpu/filter/sieve.h"

#include "gpu/filter/avx2.h"
#include "gpu/filter/qgram.h"
#include "gpu/filter/tables.h"

/* The offset of the rarest bytes in a row. */
static int best_offset(const KeySet *set, const Key *key)
{
    int best = 0, best_rarity = G_MININT;
    for (int offset = 0; offset + SIEVE_WIDTH <= key->length; offset++) {
        int rarity = rarity_of_gram(set->rarity, (Bytes){ key->bytes + offset, SIEVE_WIDTH });
        if (rarity > best_rarity) {
            best_rarity = rarity;
            best = offset;
        }
    }
    return best;
}

static void admit_byte(SieveMasks *masks, int column, unsigned byte, uint32_t bucket)
{
    masks->by_low[column][byte & 15] |= 1 << bucket;
    masks->by_high[column][byte >> 4] |= 1 << bucket;
}

static void admit_key(SieveMasks *masks, const Key *key, int offset, uint32_t bucket)
{
    for (int column = 0; column < SIEVE_WIDTH; column++) {
        if (offset + column >= key->length) {
            for (unsigned half = 0; half < 16; half++)
                admit_byte(masks, column, half << 4 | half, bucket);
            continue;
        }
        uint8_t byte = key->bytes[offset + column];
        admit_byte(masks, column, byte, bucket);
        if (key->flags & KEY_NOCASE)
            admit_byte(masks, column, byte ^ (uint8_t)~FOLD_MASK, bucket);
    }
}

void sieve_build(const KeySet *set, GByteArray *block, Filter *filter)
{
    SieveMasks masks = { 0 };
    Sorter clues = sorter_new(sizeof(Clue));
    uint32_t dealt = 0;
    for (uint32_t i = 0; i < set->count; i++) {
        const Key *key = &set->keys[set->numbers[i]];
        int offset = best_offset(set, key);
        /* A short key leaves a column open to any byte, so such keys keep to the last bucket. */
        uint32_t bucket = key->length < SIEVE_WIDTH ? SIEVE_BUCKETS - 1 : dealt++ % (SIEVE_BUCKETS - 1);
        admit_key(&masks, key, offset, bucket);
        Clue clue = clue_for(set, set->numbers[i], offset);
        sorter_add(&clues, bucket, &clue);
    }
    filter->sieve_masks = block_add(block, &masks, sizeof masks);
    filter->clues = sorter_finish(&clues, SIEVE_BUCKETS, block);
}

#ifdef __x86_64__

typedef struct {
    __m256i by_low, by_high;
} Column;

AVX2 static inline Column load_column(const SieveMasks *masks, int column)
{
    return (Column){ _mm256_broadcastsi128_si256(_mm_load_si128((const __m128i *)masks->by_low[column])),
                     _mm256_broadcastsi128_si256(_mm_load_si128((const __m128i *)masks->by_high[column])) };
}

AVX2 static inline __m256i select_buckets(Column column, const uint8_t *text)
{
    const __m256i half = _mm256_set1_epi8(15), bytes = _mm256_loadu_si256((const __m256i *)text);
    return _mm256_shuffle_epi8(column.by_low, bytes & half) &
           _mm256_shuffle_epi8(column.by_high, _mm256_srli_epi16(bytes, 4) & half);
}

G_GNUC_NO_INLINE static void follow_block(const SpanScan *scan, const Filter *sieve, uint32_t offset,
                                          uint32_t marks, const uint8_t buckets[QGRAM_BLOCK])
{
    if (marks == UINT32_MAX && qgram_block_repeats(scan, offset))
        return;
    for (; marks && offset + lowest_bit(marks) < scan->length; marks &= marks - 1)
        for (uint32_t left = buckets[lowest_bit(marks)]; left; left &= left - 1)
            scan_follow(scan, sieve, lowest_bit(left), (int32_t)(offset + lowest_bit(marks)));
}

AVX2 void sieve_scan(const SpanScan *scan, const Filter *sieve)
{
    const SieveMasks *masks = INDEX_TABLE(scan->index, SieveMasks, sieve->sieve_masks);
    const Column first = load_column(masks, 0), second = load_column(masks, 1), third = load_column(masks, 2);
    const uint8_t *text = scan->text;
    for (uint32_t offset = 0, extent = scan_extent(scan, sieve); offset < extent; offset += QGRAM_BLOCK) {
        const uint8_t *block = text + offset;
        __m256i buckets = select_buckets(first, block) & select_buckets(second, block + 1) &
                          select_buckets(third, block + 2);
        uint32_t marks = ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(buckets, _mm256_setzero_si256()));
        if (G_LIKELY(marks == 0))
            continue;
        uint8_t stored[QGRAM_BLOCK];
        _mm256_storeu_si256((__m256i *)stored, buckets);
        follow_block(scan, sieve, offset, marks, stored);
    }
}

#else

void sieve_scan(const SpanScan *scan G_GNUC_UNUSED, const Filter *sieve G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

#endif
