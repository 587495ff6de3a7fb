#include "gpu/filter/vector.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "gpu/filter/filter.h"

static void mark_plainly(const uint32_t *words, uint32_t shift, const uint8_t *text, uint32_t count,
                         uint32_t *marks)
{
    for (uint32_t i = 0; i < count; i++)
        marks[i] = qgram_mark(words, shift, text + i * QGRAM_BLOCK);
}

#ifdef __x86_64__

#define AVX2 __attribute__((target("avx2")))
#define AVX512 __attribute__((target("avx512f")))

/* The sign of each lane says whether the gram in it passes. */
AVX2 static inline __m256i test_avx2(const uint32_t *words, __m256i shift, __m256i bit_shift,
                                     const uint8_t *text)
{
    __m256i grams = _mm256_loadu_si256((const __m256i *)text) & _mm256_set1_epi32((int)FOLD_MASK);
    __m256i triple = _mm256_mullo_epi32(grams, _mm256_set1_epi32((int)QGRAM_TRIPLE_FACTOR));
    __m256i whole = _mm256_mullo_epi32(grams, _mm256_set1_epi32((int)QGRAM_WHOLE_FACTOR));
    __m256i word =
        _mm256_i32gather_epi32((const int *)words, _mm256_srlv_epi32(triple, shift), sizeof *words);
    __m256i lower = _mm256_srlv_epi32(triple, bit_shift) & _mm256_set1_epi32(15);
    return _mm256_sllv_epi32(_mm256_slli_epi32(word, 16), lower) &
           _mm256_sllv_epi32(word, _mm256_srli_epi32(whole, 28));
}

AVX2 static void mark_avx2(const uint32_t *words, uint32_t shift, const uint8_t *text, uint32_t count,
                           uint32_t *marks)
{
    const __m256i shifts = _mm256_set1_epi32((int)shift), bit_shifts = _mm256_set1_epi32((int)shift - 4);
    for (uint32_t i = 0; i < count; i++, text += QGRAM_BLOCK) {
        __m256i first = test_avx2(words, shifts, bit_shifts, text);
        __m256i second = test_avx2(words, shifts, bit_shifts, text + QGRAM_STRIDE);
        __m256i both = _mm256_blend_epi16(_mm256_srli_epi32(first, 16), second, 0xaa);
        marks[i] = (uint32_t)_mm256_movemask_epi8(both) >> 1 & QGRAM_EVERY_PLACE;
    }
}

/* Moves bit n to bit 2n. */
static uint32_t spread(uint32_t bits)
{
    bits = (bits | bits << 8) & 0x00ff00ff;
    bits = (bits | bits << 4) & 0x0f0f0f0f;
    bits = (bits | bits << 2) & 0x33333333;
    return (bits | bits << 1) & 0x55555555;
}

/* The sixteen grams of a block, in order. Each is two overlapping pairs of bytes. */
AVX512 static inline __m512i load_grams_avx512(const uint8_t *text)
{
    __m512i low = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)text));
    __m512i high = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)(text + QGRAM_STRIDE)));
    return low | _mm512_slli_epi32(high, 16);
}

AVX512 static void mark_avx512(const uint32_t *words, uint32_t shift, const uint8_t *text, uint32_t count,
                               uint32_t *marks)
{
    const __m512i shifts = _mm512_set1_epi32((int)shift), bit_shifts = _mm512_set1_epi32((int)shift - 4);
    for (uint32_t i = 0; i < count; i++, text += QGRAM_BLOCK) {
        __m512i grams = load_grams_avx512(text) & _mm512_set1_epi32((int)FOLD_MASK);
        __m512i triple = _mm512_mullo_epi32(grams, _mm512_set1_epi32((int)QGRAM_TRIPLE_FACTOR));
        __m512i whole = _mm512_mullo_epi32(grams, _mm512_set1_epi32((int)QGRAM_WHOLE_FACTOR));
        __m512i word = _mm512_i32gather_epi32(_mm512_srlv_epi32(triple, shifts), words, sizeof *words);
        __m512i lower = _mm512_srlv_epi32(triple, bit_shifts) & _mm512_set1_epi32(15);
        __m512i signs = _mm512_sllv_epi32(_mm512_slli_epi32(word, 16), lower) &
                        _mm512_sllv_epi32(word, _mm512_srli_epi32(whole, 28));
        marks[i] = spread(_mm512_cmplt_epi32_mask(signs, _mm512_setzero_si512()));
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
enum { STRETCH_BLOCKS = 128, STRETCH_SIZE = STRETCH_BLOCKS * QGRAM_BLOCK };

/* Writes the offset of each mark, and may write one more. Most blocks have none or one, which takes no
 * branch. */
static uint32_t *list_marks(uint32_t *out, uint32_t offset, uint32_t marks)
{
    *out = offset + lowest_bit(marks | UINT32_C(1) << 31);
    out += marks != 0;
    for (marks &= marks - 1; marks; marks &= marks - 1)
        *out++ = offset + lowest_bit(marks);
    return out;
}

static void scan_stretch(const SpanScan *scan, const Filter *filter, QgramKernel *kernel, uint32_t from,
                         uint32_t to)
{
    uint32_t marks[STRETCH_BLOCKS], offsets[STRETCH_SIZE / QGRAM_STRIDE + 1];
    uint32_t count = (to - from + QGRAM_BLOCK - 1) / QGRAM_BLOCK;
    kernel(INDEX_TABLE(scan->index, uint32_t, filter->qgram.words), filter->qgram.shift,
           scan->text + from - QGRAM_LEAD, count, marks);

    uint32_t *end = offsets;
    for (uint32_t i = 0, offset = from; i < count; i++, offset += QGRAM_BLOCK)
        end = list_marks(end, offset, qgram_trim(scan, offset, to, marks[i]));

    for (const uint32_t *offset = offsets; offset < end; offset++) {
        int32_t place = (int32_t)*offset - QGRAM_LEAD;
        scan_follow(scan, filter, qgram_bucket(scan, filter, place), place);
    }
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
