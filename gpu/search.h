/*
 * Finds one literal in a buffer: the inner loop of the rule interpreter.
 *
 * On the device a whole warp evaluates one candidate, every lane with the same state, so that a search can
 * try 32 places at once. All 32 lanes must call search_literal() together, with the same arguments.
 */
#pragma once

#include "proto/portable.h"

#define SEARCH_NONE UINT32_MAX

enum { SEARCH_LANES = 32 };

typedef struct {
    const uint8_t *bytes; /* in lower case with `nocase` */
    uint32_t length;      /* at least 1 */
    bool nocase;
} Literal;

/* The bit that may differ between `byte` of the literal and the text. */
PORTABLE uint8_t literal_case_bit(Literal literal, uint8_t byte)
{
    return literal.nocase && byte >= 'a' && byte <= 'z' ? 0x20 : 0;
}

PORTABLE bool literal_is_at(Literal literal, const uint8_t *text)
{
    for (uint32_t i = 0; i < literal.length; i++)
        if ((text[i] | literal_case_bit(literal, literal.bytes[i])) != literal.bytes[i])
            return false;
    return true;
}

#ifdef __CUDA_ARCH__

/* Each lane tests the first and last byte at several places before the warp votes, so that loads overlap. */
static inline __device__ uint32_t search_places(Literal literal, const uint8_t *text, uint32_t places)
{
    enum { ROUNDS = 8 };
    const uint32_t lane = threadIdx.x % SEARCH_LANES, last = literal.length - 1;
    const uint8_t head = literal.bytes[0], head_bit = literal_case_bit(literal, head);
    const uint8_t tail = literal.bytes[last], tail_bit = literal_case_bit(literal, tail);
    for (uint32_t base = 0; base < places; base += ROUNDS * SEARCH_LANES) {
        uint32_t likely = 0;
#pragma unroll
        for (uint32_t round = 0; round < ROUNDS; round++) {
            uint32_t at = min(base + round * SEARCH_LANES + lane, places - 1);
            likely |= (uint32_t)(((text[at] | head_bit) == head) & ((text[at + last] | tail_bit) == tail))
                      << round;
        }
        if (!__any_sync(~0U, likely))
            continue;
        for (uint32_t round = 0; round < ROUNDS; round++) {
            uint32_t at = base + round * SEARCH_LANES + lane;
            bool here = (likely >> round & 1) && at < places && literal_is_at(literal, text + at);
            uint32_t lanes = __ballot_sync(~0U, here);
            if (lanes)
                return at - lane + (uint32_t)__ffs((int)lanes) - 1;
        }
    }
    return SEARCH_NONE;
}

#else

/* The first of the `places` at the start of `text` where the literal is. */
uint32_t search_places(Literal literal, const uint8_t *text, uint32_t places);

#endif

/* The offset of the first occurrence within text[0, length), or SEARCH_NONE. Reads nothing outside. */
PORTABLE uint32_t search_literal(Literal literal, const uint8_t *text, uint32_t length)
{
    if (length <= literal.length)
        return length == literal.length && literal_is_at(literal, text) ? 0 : SEARCH_NONE;
    return search_places(literal, text, length - literal.length + 1);
}
