/*
 * Finds one literal in a buffer: the inner loop of the rule interpreter.
 *
 * On the device a whole warp evaluates one candidate, every lane with the same state, so that a search can
 * try two thousand places at once. All 32 lanes must call search_literal() together, with the same arguments.
 */
#pragma once

#include "gpu/interpreter/warp_search.h"

/* One byte of a literal, with its case bit, repeated to fill a word. */
typedef struct {
    uint32_t offset;
    uint64_t bytes, case_bits;
} Sign;

/* Three bytes that are tested at many places at once. The rest is compared only where they all agree. */
typedef struct {
    Sign first, middle, last;
} Signs;

enum { SLICE_PLACES = 32 };

#define EVERY_BYTE UINT64_C(0x0101010101010101)

PORTABLE Sign literal_sign(Literal literal, uint32_t offset)
{
    uint8_t byte = literal.bytes[offset];
    Sign sign = { offset, byte * EVERY_BYTE, literal_case_bit(literal, byte) * EVERY_BYTE };
    return sign;
}

/* The last sign differs from the first if it can, so that no run of one byte shows all three. */
PORTABLE Signs literal_signs(Literal literal)
{
    uint32_t last = literal.length - 1;
    while (last > 1 && literal.bytes[last] == literal.bytes[0])
        last--;
    Signs signs = { literal_sign(literal, 0), literal_sign(literal, literal.length / 2),
                    literal_sign(literal, last) };
    return signs;
}

PORTABLE uint64_t sign_differences(Sign sign, const uint8_t *text)
{
    return (load_u64(text + sign.offset) | sign.case_bits) ^ sign.bytes;
}

/* A bit for each of eight places that shows all the signs. */
PORTABLE uint32_t signs_shown(const Signs *signs, const uint8_t *text)
{
    const uint64_t low = 0x7f * EVERY_BYTE;
    uint64_t differences = sign_differences(signs->first, text) | sign_differences(signs->middle, text) |
                           sign_differences(signs->last, text);
    uint64_t zeros = ~(((differences & low) + low) | differences | low);
    return (uint32_t)((zeros >> 7) * UINT64_C(0x0102040810204080) >> 56);
}

/* The first place with a bit in `likely`, counted from `from` and below `places`, where the literal is. */
PORTABLE uint32_t search_likely(Literal literal, const uint8_t *text, uint32_t places, uint32_t from,
                                uint32_t likely)
{
    for (; likely && from + lowest_bit(likely) < places; likely &= likely - 1)
        if (literal_is_at(literal, text + from + lowest_bit(likely)))
            return from + lowest_bit(likely);
    return SEARCH_NONE;
}

/* Tries up to SLICE_PLACES places from `from`, which is below `places`. */
PORTABLE uint32_t search_slice(Literal literal, const Signs *signs, const uint8_t *text, uint32_t places,
                               uint32_t from)
{
    uint32_t likely = 0;
    for (uint32_t i = 0; i < SLICE_PLACES; i += sizeof(uint64_t))
        likely |= signs_shown(signs, text + from + i) << i;
    return search_likely(literal, text, places, from, likely);
}

/* The first of the `places` at the start of `text` where the literal is. */
#if defined(__CUDA_ARCH__) || defined(SEARCH_AS_A_WARP)
PORTABLE uint32_t search_places(Literal literal, const uint8_t *text, uint32_t places)
{
    return warp_search(literal, text, places);
}
#else
uint32_t search_places(Literal literal, const uint8_t *text, uint32_t places);

/* The same on any processor. */
uint32_t search_places_plainly(Literal literal, const uint8_t *text, uint32_t places);
#endif

/*
 * The offset of the first occurrence within text[0, length), or SEARCH_NONE. BATCH_PADDING bytes after it
 * must be readable.
 */
PORTABLE uint32_t search_literal(Literal literal, const uint8_t *text, uint32_t length)
{
    if (length <= literal.length)
        return length == literal.length && literal_is_at(literal, text) ? 0 : SEARCH_NONE;
    return search_places(literal, text, length - literal.length + 1);
}
