/*
 * qgram_mark() as a device does it fastest: from aligned loads, with no branch, and two grams at a time in
 * the bytes of one word.
 */
#pragma once

#include "gpu/base/threads.h"
#include "gpu/filter/qgram.h"

static_assert(QGRAM_STRIDE == 2 && QGRAM_BLOCK == 2 * sizeof(Wide),
              "a gram is two neighbouring pairs of bytes");

/* Here and below, a pair of folded bytes is the lower half of a word whose upper half may hold anything. */
PORTABLE uint32_t pairs_word(const uint16_t *table, uint32_t shift, uint32_t first, uint32_t second)
{
    uint32_t hash =
        first * ((uint32_t)QGRAM_WORD_FIRST << 16) + (second & 0xff) * ((uint32_t)QGRAM_WORD_SECOND << 16);
    return table[hash >> (16 + shift)];
}

/* qgram_pattern() of each of the four lowest nibbles. */
PORTABLE uint32_t four_patterns(uint32_t numbers)
{
    uint32_t low = pick_bytes((uint32_t)QGRAM_PATTERNS_LOW, QGRAM_PATTERNS_LOW >> 32, numbers & 0x7777);
    uint32_t high = pick_bytes((uint32_t)QGRAM_PATTERNS_HIGH, QGRAM_PATTERNS_HIGH >> 32, numbers & 0x7777);
    return pick_bytes(low, high, (numbers >> 1 & 0x4444) | 0x3210);
}

/* The bits that two grams lack in the table: the first gram's in bytes 0 and 2, and the second's in 1 and 3.
 */
PORTABLE uint32_t grams_lack(const uint16_t *table, uint32_t shift, uint32_t word, uint32_t next)
{
    const uint32_t a = word & (uint32_t)FOLD_MASK, b = a >> 16, c = next & (uint32_t)FOLD_MASK;
    uint32_t first = a * QGRAM_BITS_FIRST + b * QGRAM_BITS_SECOND;
    uint32_t second = b * QGRAM_BITS_FIRST + c * QGRAM_BITS_SECOND;
    uint32_t held = pick_bytes(pairs_word(table, shift, a, b), pairs_word(table, shift, b, c), 0x5140);
    return four_patterns((first >> 4 & 0x0f0f0f0f) | (second & 0xf0f0f0f0)) & ~held;
}

PORTABLE uint32_t mark_block(const uint16_t *table, uint32_t shift, const uint8_t *block)
{
    Wide low = load_wide(block), high = load_wide(block + sizeof(Wide));
    const uint32_t words[] = { low.words[0],  low.words[1],  low.words[2],
                               low.words[3],  high.words[0], high.words[1],
                               high.words[2], high.words[3], *(const uint32_t *)(block + QGRAM_BLOCK) };
    uint32_t marks = 0;
    UNROLLED
    for (uint32_t i = 0; i < QGRAM_BLOCK / 4; i++) {
        uint32_t lacking = grams_lack(table, shift, words[i], words[i + 1]);
        if (!(lacking & 0x00ff00ff))
            marks += UINT32_C(1) << 4 * i;
        if (!(lacking & 0xff00ff00))
            marks += UINT32_C(1) << (4 * i + QGRAM_STRIDE);
    }
    return marks;
}
