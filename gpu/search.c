/* Tests two bytes of the literal at many places at once, and compares the rest only where both agree. */
#include "gpu/search.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

static uint32_t search_plainly(Literal literal, const uint8_t *text, uint32_t places)
{
    const uint8_t head = literal.bytes[0], head_bit = literal_case_bit(literal, head);
    for (uint32_t at = 0; at < places; at++)
        if ((text[at] | head_bit) == head && literal_is_at(literal, text + at))
            return at;
    return SEARCH_NONE;
}

#ifdef __x86_64__

/* The last byte that differs from the first, so that no run of one byte passes both tests. */
static uint32_t second_byte(Literal literal)
{
    uint32_t at = literal.length - 1;
    while (at > 1 && literal.bytes[at] == literal.bytes[0])
        at--;
    return at;
}

__attribute__((target("avx2"))) static inline __m256i equal_avx2(const uint8_t *text, __m256i byte,
                                                                 __m256i bit)
{
    return _mm256_cmpeq_epi8(_mm256_or_si256(_mm256_loadu_si256((const __m256i *)text), bit), byte);
}

/* There must be 32 places or more: the last step overlaps the one before it. */
__attribute__((target("avx2"))) static uint32_t search_avx2(Literal literal, const uint8_t *text,
                                                            uint32_t places)
{
    const uint32_t second = second_byte(literal), last_step = places - sizeof(__m256i);
    const __m256i head = _mm256_set1_epi8((char)literal.bytes[0]);
    const __m256i head_bit = _mm256_set1_epi8((char)literal_case_bit(literal, literal.bytes[0]));
    const __m256i tail = _mm256_set1_epi8((char)literal.bytes[second]);
    const __m256i tail_bit = _mm256_set1_epi8((char)literal_case_bit(literal, literal.bytes[second]));
    for (uint32_t next = 0; next < places; next += sizeof(__m256i)) {
        const uint8_t *at = text + (next < last_step ? next : last_step);
        __m256i both =
            _mm256_and_si256(equal_avx2(at, head, head_bit), equal_avx2(at + second, tail, tail_bit));
        for (uint32_t likely = (uint32_t)_mm256_movemask_epi8(both); likely; likely &= likely - 1)
            if (literal_is_at(literal, at + __builtin_ctz(likely)))
                return (uint32_t)(at - text) + (uint32_t)__builtin_ctz(likely);
    }
    return SEARCH_NONE;
}

#endif

uint32_t search_places(Literal literal, const uint8_t *text, uint32_t places)
{
#ifdef __x86_64__
    if (places >= sizeof(__m256i) && __builtin_cpu_supports("avx2"))
        return search_avx2(literal, text, places);
#endif
    return search_plainly(literal, text, places);
}
