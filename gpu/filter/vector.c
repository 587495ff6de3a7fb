#include "gpu/filter/vector.h"

#include "gpu/filter/avx2.h"

#ifdef __x86_64__

#define AVX512 __attribute__((target("avx512f,bmi,bmi2,popcnt")))

/* The two pairs of bytes of each gram in a block, folded. */
typedef struct {
    __m256i first, second;
} Grams;

AVX2 static inline Grams load_grams(const uint8_t *block)
{
    const __m256i fold = _mm256_set1_epi8((char)FOLD_MASK);
    return (Grams){ _mm256_loadu_si256((const __m256i *)block) & fold,
                    _mm256_loadu_si256((const __m256i *)(block + QGRAM_STRIDE)) & fold };
}

AVX2 static inline __m256i hash_pairs(__m256i first, int first_factor, __m256i second, int second_factor)
{
    return _mm256_add_epi16(_mm256_mullo_epi16(first, _mm256_set1_epi16((short)first_factor)),
                            _mm256_mullo_epi16(second, _mm256_set1_epi16((short)second_factor)));
}

/* qgram_word() of each. */
AVX2 static inline __m256i word_numbers(Grams grams, uint32_t shift)
{
    __m256i third_bytes = grams.second & _mm256_set1_epi16(0xff);
    return _mm256_srl_epi16(hash_pairs(grams.first, QGRAM_WORD_FIRST, third_bytes, QGRAM_WORD_SECOND),
                            _mm_cvtsi32_si128((int)shift));
}

/* qgram_bits() of each. */
AVX2 static inline __m256i wanted_bits(Grams grams)
{
    const __m256i patterns = _mm256_broadcastsi128_si256(
        _mm_set_epi64x((int64_t)QGRAM_PATTERNS_HIGH, (int64_t)QGRAM_PATTERNS_LOW));
    __m256i hash = hash_pairs(grams.first, QGRAM_BITS_FIRST, grams.second, QGRAM_BITS_SECOND);
    return _mm256_shuffle_epi8(patterns, _mm256_srli_epi16(hash, 4) & _mm256_set1_epi8(15));
}

/* Loads are what limits the kernel, so numbers are read in twos. */
AVX2 static inline __m128i load_eight(const uint16_t *words, const uint32_t pairs[4])
{
    __m128i eight = _mm_loadu_si32(words + (uint16_t)pairs[0]);
    eight = _mm_insert_epi16(eight, words[pairs[0] >> 16], 1);
    eight = _mm_insert_epi16(eight, words[(uint16_t)pairs[1]], 2);
    eight = _mm_insert_epi16(eight, words[pairs[1] >> 16], 3);
    eight = _mm_insert_epi16(eight, words[(uint16_t)pairs[2]], 4);
    eight = _mm_insert_epi16(eight, words[pairs[2] >> 16], 5);
    eight = _mm_insert_epi16(eight, words[(uint16_t)pairs[3]], 6);
    return _mm_insert_epi16(eight, words[pairs[3] >> 16], 7);
}

/* What is to be looked up for a block. */
typedef struct {
    union {
        __m256i vector;
        uint32_t pairs[BLOCK_PLACES / 2];
    } numbers;
    __m256i bits;
} Query;

/* All ones for each place that passes. */
AVX2 static inline __m256i answer(const uint16_t *words, const Query *query)
{
    const uint32_t *pairs = query->numbers.pairs;
    __m256i found = _mm256_set_m128i(load_eight(words, pairs + 4), load_eight(words, pairs));
    return _mm256_cmpeq_epi16(~found & query->bits, _mm256_setzero_si256());
}

/*
 * Single loads beat AVX2's gather. The numbers go through memory, which is their fastest way out of a vector.
 * Blocks are answered in twos, so an odd last one is asked twice.
 */
AVX2 static void mark_avx2(const uint16_t *words, uint32_t shift, const Piece *pieces, uint32_t count,
                           uint16_t marks[KERNEL_MAX_BLOCKS])
{
    Query queries[KERNEL_MAX_BLOCKS + 1], *end = queries;
    for (const Piece *piece = pieces; piece < pieces + count; piece++)
        for (const uint8_t *at = piece->text, *stop = at + (size_t)piece->block_count * QGRAM_BLOCK;
             at < stop; at += QGRAM_BLOCK) {
            Grams grams = load_grams(at);
            end->numbers.vector = word_numbers(grams, shift);
            end++->bits = wanted_bits(grams);
        }
    *end = end[-1];
    for (const Query *query = queries; query < end; query += 2, marks += 2) {
        __m256i both = _mm256_packs_epi16(answer(words, query), answer(words, query + 1));
        int in_order = _mm256_movemask_epi8(_mm256_permute4x64_epi64(both, _MM_SHUFFLE(3, 1, 2, 0)));
        memcpy(marks, &in_order, sizeof in_order);
    }
}

AVX512 static void mark_avx512(const uint16_t *words, uint32_t shift, const Piece *pieces, uint32_t count,
                               uint16_t marks[KERNEL_MAX_BLOCKS])
{
    for (const Piece *piece = pieces; piece < pieces + count; piece++)
        for (size_t i = 0; i < piece->block_count; i++) {
            Grams grams = load_grams(piece->text + i * QGRAM_BLOCK);
            __m512i found = _mm512_i32gather_epi32(_mm512_cvtepu16_epi32(word_numbers(grams, shift)), words,
                                                   sizeof *words);
            *marks++ = _mm512_testn_epi32_mask(~found, _mm512_cvtepu16_epi32(wanted_bits(grams)));
        }
}

#endif

QgramKernel *qgram_kernel(Vectors vectors G_GNUC_UNUSED)
{
#ifdef __x86_64__
    if (vectors == VECTORS_AVX512 && avx2_is_usable() && __builtin_cpu_supports("avx512f"))
        return mark_avx512;
    if (vectors == VECTORS_AVX2 && avx2_is_usable())
        return mark_avx2;
#endif
    return NULL;
}

QgramKernel *qgram_best_kernel(void)
{
    return qgram_kernel(qgram_kernel(VECTORS_AVX512) ? VECTORS_AVX512 : VECTORS_AVX2);
}
