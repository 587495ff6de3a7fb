#include "gpu/interpreter/search.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

uint32_t search_places_plainly(Literal literal, const uint8_t *text, uint32_t places)
{
    const Signs signs = literal_signs(literal);
    uint32_t found = SEARCH_NONE;
    for (uint32_t from = 0; from < places && found == SEARCH_NONE; from += SLICE_PLACES)
        found = search_slice(literal, &signs, text, places, from);
    return found;
}

#ifdef __x86_64__

#define AVX2 __attribute__((target("avx2")))

AVX2 static inline __m256i shown_avx2(Sign sign, const uint8_t *text)
{
    __m256i bytes = _mm256_loadu_si256((const __m256i *)(text + sign.offset));
    return _mm256_cmpeq_epi8(bytes | _mm256_set1_epi8((char)sign.case_bits),
                             _mm256_set1_epi8((char)sign.bytes));
}

AVX2 static inline __m256i all_shown_avx2(const Signs *signs, const uint8_t *text)
{
    return shown_avx2(signs->first, text) & shown_avx2(signs->middle, text) & shown_avx2(signs->last, text);
}

/* Returns the first run of four slices from `from` on that has a likely place, or that is not whole. */
AVX2 static inline uint32_t skip_unlikely(const Signs *signs, const uint8_t *text, uint32_t places,
                                          uint32_t from)
{
    for (; from + 4 * SLICE_PLACES <= places; from += 4 * SLICE_PLACES) {
        __m256i shown = _mm256_setzero_si256();
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            shown |= all_shown_avx2(signs, text + from + i * SLICE_PLACES);
        if (_mm256_movemask_epi8(shown))
            break;
    }
    return from;
}

AVX2 static uint32_t search_places_avx2(Literal literal, const uint8_t *text, uint32_t places)
{
    const Signs signs = literal_signs(literal);
    for (uint32_t from = 0; from < places; from += SLICE_PLACES) {
        if (from % (4 * SLICE_PLACES) == 0 && (from = skip_unlikely(&signs, text, places, from)) == places)
            break;
        uint32_t likely = (uint32_t)_mm256_movemask_epi8(all_shown_avx2(&signs, text + from));
        if (likely == 0)
            continue;
        uint32_t found = search_likely(literal, text, places, from, likely);
        if (found != SEARCH_NONE)
            return found;
    }
    return SEARCH_NONE;
}

#endif

uint32_t search_places(Literal literal, const uint8_t *text, uint32_t places)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return search_places_avx2(literal, text, places);
#endif
    return search_places_plainly(literal, text, places);
}
