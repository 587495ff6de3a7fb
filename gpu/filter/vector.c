#include "gpu/filter/vector.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "gpu/filter/filter.h"

static void mark_plainly(const uint16_t *words, uint32_t shift, const uint8_t *text, uint32_t count,
                         uint32_t *marks)
{
    for (uint32_t i = 0; i < count; i++)
        marks[i] = qgram_mark(words, shift, text + i * QGRAM_BLOCK);
}

#ifdef __x86_64__

#define AVX2 __attribute__((target("avx2")))
#define AVX512 __attribute__((target("avx512f")))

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

/* The marks of a block, given each gram's word. */
AVX2 static inline uint32_t test_words(Grams grams, __m256i words)
{
    const __m256i patterns = _mm256_broadcastsi128_si256(
        _mm_set_epi64x((int64_t)QGRAM_PATTERNS_HIGH, (int64_t)QGRAM_PATTERNS_LOW));
    __m256i hash = hash_pairs(grams.first, QGRAM_BITS_FIRST, grams.second, QGRAM_BITS_SECOND);
    __m256i bits = _mm256_shuffle_epi8(patterns, _mm256_srli_epi16(hash, 4) & _mm256_set1_epi8(15));
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi16(bits & words, bits)) & QGRAM_EVERY_PLACE;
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

/*
 * Single loads beat AVX2's gather. The numbers go through memory, which is their fastest way out of a vector.
 */
AVX2 static void mark_avx2(const uint16_t *words, uint32_t shift, const uint8_t *text, uint32_t count,
                           uint32_t *marks)
{
    _Alignas(__m256i) uint32_t numbers[KERNEL_MAX_BLOCKS][8];
    for (uint32_t i = 0; i < count; i++)
        _mm256_store_si256((__m256i *)numbers[i], word_numbers(load_grams(text + i * QGRAM_BLOCK), shift));
    for (size_t i = 0; i < count; i++)
        marks[i] =
            test_words(load_grams(text + i * QGRAM_BLOCK),
                       _mm256_set_m128i(load_eight(words, numbers[i] + 4), load_eight(words, numbers[i])));
}

AVX512 static void mark_avx512(const uint16_t *words, uint32_t shift, const uint8_t *text, uint32_t count,
                               uint32_t *marks)
{
    for (size_t i = 0; i < count; i++) {
        Grams grams = load_grams(text + i * QGRAM_BLOCK);
        __m512i wide =
            _mm512_i32gather_epi32(_mm512_cvtepu16_epi32(word_numbers(grams, shift)), words, sizeof *words);
        marks[i] = test_words(grams, _mm512_cvtepi32_epi16(wide));
    }
}

#endif

QgramKernel *qgram_kernel(Vectors vectors)
{
#ifdef __x86_64__
    if (vectors == VECTORS_AVX512 && __builtin_cpu_supports("avx512f"))
        return mark_avx512;
    if (vectors == VECTORS_AVX2 && __builtin_cpu_supports("avx2"))
        return mark_avx2;
#endif
    return vectors == VECTORS_NONE ? mark_plainly : NULL;
}

QgramKernel *qgram_best_kernel(void)
{
    Vectors vectors = VECTORS_COUNT - 1;
    while (!qgram_kernel(vectors))
        vectors--;
    return qgram_kernel(vectors);
}

/* A stretch is marked, then its marks are listed, then they are followed: three tight loops. */
enum { STRETCH_SIZE = KERNEL_MAX_BLOCKS * QGRAM_BLOCK, WORD_BITS = 64 };

static_assert(KERNEL_MAX_BLOCKS <= 2 * WORD_BITS, "a word has a bit for each two blocks");

static uint16_t *list_lowest(uint16_t *out, uint32_t offset, uint64_t *marks)
{
    *out = (uint16_t)(offset + (uint32_t)__builtin_ctzll(*marks | UINT64_C(1) << 63));
    out += *marks != 0;
    *marks &= *marks - 1;
    return out;
}

/*
 * Writes the offset in the stretch of each mark of two blocks, and may write one more. Nearly all have at
 * most two, which takes no branch that could be mispredicted.
 */
static uint16_t *list_marks(uint16_t *out, const SpanScan *scan, uint32_t from, uint32_t offset,
                            const uint32_t two[2])
{
    uint64_t marks = (uint64_t)two[1] << 32 | two[0];
    out = list_lowest(list_lowest(out, offset, &marks), offset, &marks);
    if (marks == 0)
        return out;
    for (uint32_t i = 0; i < 2; i++)
        if (two[i] == QGRAM_EVERY_PLACE && qgram_block_repeats(scan, from + offset + i * QGRAM_BLOCK))
            marks &= ~((uint64_t)UINT32_MAX << 32 * i);
    while (marks)
        out = list_lowest(out, offset, &marks);
    return out;
}

enum { MAX_FOLLOWED = 64 }; /* marks at a time */

typedef struct {
    int32_t place;
    uint32_t bucket;
} Lead;

/*
 * Most marks lead nowhere, and are dropped without a branch. The outcomes gather in a word, because a store
 * whose address waits for a look-up would hold up the next look-up.
 */
static Lead *list_leads(Lead *out, const SpanScan *scan, const QgramTables *tables, int32_t origin,
                        const uint16_t *offsets, uint32_t count)
{
    uint32_t hashes[WORD_BITS];
    uint64_t passed = 0;
    for (uint32_t i = count; i-- > 0;) {
        uint64_t bytes = load_u64(scan->text + origin + offsets[i]);
#pragma GCC unroll 4
        for (uint32_t form = FORM_COUNT; form-- > 0;) {
            uint32_t hash = hashes[i * FORM_COUNT + form] = qgram_form_hash(bytes, form);
            passed = 2 * passed + qgram_may_have(scan, tables, hash);
        }
    }
    for (; passed; passed &= passed - 1) {
        uint32_t bit = (uint32_t)__builtin_ctzll(passed);
        *out++ = (Lead){ origin + offsets[bit / FORM_COUNT], hashes[bit] >> tables->bucket_shift };
    }
    return out;
}

static void follow_marks(const SpanScan *scan, const Filter *filter, uint32_t from, const uint16_t *offsets,
                         uint32_t count)
{
    enum { IN_A_WORD = WORD_BITS / FORM_COUNT };
    const QgramTables tables = filter->qgram;
    const uint32_t *starts = INDEX_TABLE(scan->index, uint32_t, filter->clues.starts);
    Lead leads[FORM_COUNT * MAX_FOLLOWED], *end = leads;
    for (uint32_t done = 0; done < count; done += IN_A_WORD)
        end = list_leads(end, scan, &tables, (int32_t)from - QGRAM_LEAD, offsets + done,
                         count - done < IN_A_WORD ? count - done : IN_A_WORD);
    for (const Lead *lead = leads; lead < end; lead++)
        __builtin_prefetch(INDEX_TABLE(scan->index, Clue, filter->clues.items) + starts[lead->bucket]);
    for (const Lead *lead = leads; lead < end; lead++)
        scan_follow(scan, filter, lead->bucket, lead->place);
}

static void scan_stretch(const SpanScan *scan, const Filter *filter, QgramKernel *kernel, uint32_t from,
                         uint32_t to)
{
    uint32_t marks[KERNEL_MAX_BLOCKS + 1];
    uint16_t offsets[STRETCH_SIZE / QGRAM_STRIDE + 1];
    uint32_t last = (to - from - 1) / QGRAM_BLOCK;
    kernel(INDEX_TABLE(scan->index, uint16_t, filter->qgram.words), filter->qgram.shift,
           scan->text + from - QGRAM_LEAD, last + 1, marks);
    marks[last] = qgram_trim(scan, from + last * QGRAM_BLOCK, to, marks[last]);
    marks[last + 1] = 0;

    uint64_t marked = 0; /* a bit for each two blocks */
    for (size_t i = last / 2 + 1; i-- > 0;)
        marked = 2 * marked + (load_u64((const uint8_t *)(marks + 2 * i)) != 0);
    uint16_t *end = offsets;
    for (; marked; marked &= marked - 1) {
        uint32_t block = 2 * (uint32_t)__builtin_ctzll(marked);
        end = list_marks(end, scan, from, block * QGRAM_BLOCK, marks + block);
    }
    for (const uint16_t *some = offsets; some < end; some += MAX_FOLLOWED)
        follow_marks(scan, filter, from, some,
                     end - some < MAX_FOLLOWED ? (uint32_t)(end - some) : MAX_FOLLOWED);
}

void filter_scan_span(const SpanScan *scan, const Filter *filter, QgramKernel *kernel)
{
    uint32_t extent = scan_extent(scan, filter);
    if (filter->algorithm != FILTER_QGRAM) {
        filter_scan(scan, filter, 0, extent);
        return;
    }
    for (uint32_t from = 0; from < extent; from += STRETCH_SIZE)
        scan_stretch(scan, filter, kernel, from, extent - from < STRETCH_SIZE ? extent : from + STRETCH_SIZE);
}
