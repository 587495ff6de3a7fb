#include "gpu/interpreter/search.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

enum { LANES = 32 };

AVX2 static inline __m256i load(const uint8_t *at)
{
    return _mm256_loadu_si256((const __m256i *)at);
}

/* 0x20 in each lane of a pattern where either case will do. */
AVX2 static inline __m256i case_bits(__m256i pattern, bool nocase)
{
    __m256i is_letter = _mm256_and_si256(_mm256_cmpgt_epi8(pattern, _mm256_set1_epi8('a' - 1)),
                                         _mm256_cmpgt_epi8(_mm256_set1_epi8('z' + 1), pattern));
    return _mm256_and_si256(is_letter, _mm256_set1_epi8(nocase ? 0x20 : 0));
}

AVX2 static inline __m256i equal_lanes(const uint8_t *text, __m256i pattern, __m256i either_case)
{
    return _mm256_cmpeq_epi8(_mm256_or_si256(load(text), either_case), pattern);
}

AVX2 static inline bool is_at(Pattern pattern, const uint8_t *text)
{
    for (uint32_t done = 0; done < pattern.length; done += LANES) {
        __m256i part = load(pattern.at + done);
        uint32_t unequal = ~_mm256_movemask_epi8(equal_lanes(text + done, part, case_bits(part, pattern.nocase)));
        if (unequal)
            return done + __builtin_ctz(unequal) >= pattern.length;
    }
    return true;
}

/* Compares the whole pattern only where its first, middle and last bytes are in place. */
AVX2 static uint32_t search_avx2(Pattern pattern, const uint8_t *text, uint32_t first, uint32_t last)
{
    if (first == last)
        return is_at(pattern, text + first) ? first : NOT_FOUND;

    uint32_t middle = pattern.length / 2, end = pattern.length - 1;
    __m256i head = _mm256_set1_epi8(pattern.at[0]), head_case = case_bits(head, pattern.nocase);
    __m256i body = _mm256_set1_epi8(pattern.at[middle]), body_case = case_bits(body, pattern.nocase);
    __m256i tail = _mm256_set1_epi8(pattern.at[end]), tail_case = case_bits(tail, pattern.nocase);
    for (uint32_t block = first; block <= last; block += LANES) {
        const uint8_t *at = text + block;
        __m256i ends = _mm256_and_si256(equal_lanes(at, head, head_case), equal_lanes(at + end, tail, tail_case));
        uint32_t places = _mm256_movemask_epi8(_mm256_and_si256(ends, equal_lanes(at + middle, body, body_case)));
        for (; places; places &= places - 1) {
            uint32_t place = block + __builtin_ctz(places);
            if (place > last)
                return NOT_FOUND;
            if (is_at(pattern, text + place))
                return place;
        }
    }
    return NOT_FOUND;
}
#endif

uint32_t search_with_vectors(Pattern pattern, const uint8_t *text, uint32_t first, uint32_t last)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return search_avx2(pattern, text, first, last);
#endif
    return search_plainly(pattern, text, first, last);
}
