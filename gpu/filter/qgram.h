/*
 * The q-gram filter: a Bloom filter over four bytes, asked at every second place.
 *
 * Each key enters two grams, one from an even and one from an odd offset, so one of them falls on a place
 * that is asked. A gram's first three bytes choose a word and a bit in its lower half, and all four a bit in
 * its upper half. So a gram that overhangs the end of a short key costs one word, and a look-up is one load.
 */
#pragma once

#include "gpu/filter/scan.h"

enum {
    QGRAM_STRIDE = 2,
    QGRAM_BLOCK = 32, /* the bytes that one mask covers */
    QGRAM_LEAD = 1, /* a gram may begin this far before its key, so places are counted from before the span */
};

#define QGRAM_TRIPLE_FACTOR UINT32_C(0x9e377900) /* its low zeros push the fourth byte out of the product */
#define QGRAM_WHOLE_FACTOR UINT32_C(0x85ebca6b)
#define QGRAM_EVERY_PLACE UINT32_C(0x55555555)

PORTABLE uint32_t qgram_triple_hash(uint32_t gram)
{
    return (gram & (uint32_t)FOLD_MASK) * QGRAM_TRIPLE_FACTOR;
}

PORTABLE uint32_t qgram_lower_bit(uint32_t gram, uint32_t shift)
{
    return UINT32_C(0x8000) >> (qgram_triple_hash(gram) >> (shift - 4) & 15);
}

PORTABLE uint32_t qgram_upper_bit(uint32_t gram)
{
    return UINT32_C(0x80000000) >> ((gram & (uint32_t)FOLD_MASK) * QGRAM_WHOLE_FACTOR >> 28);
}

PORTABLE uint32_t qgram_passes(const uint32_t *words, uint32_t shift, uint32_t gram)
{
    uint32_t bits = qgram_lower_bit(gram, shift) | qgram_upper_bit(gram);
    return (words[qgram_triple_hash(gram) >> shift] & bits) == bits;
}

/* A bit for each even place in a block whose gram passes. The vector kernels give the same. */
PORTABLE uint32_t qgram_mark(const uint32_t *words, uint32_t shift, const uint8_t *block)
{
    uint32_t marks = 0;
    for (uint32_t i = 0; i < QGRAM_BLOCK; i += 2 * QGRAM_STRIDE) {
        uint64_t bytes = load_u64(block + i);
        marks |= qgram_passes(words, shift, (uint32_t)bytes) << i;
        marks |= qgram_passes(words, shift, (uint32_t)(bytes >> 8 * QGRAM_STRIDE)) << (i + QGRAM_STRIDE);
    }
    return marks;
}

/*
 * Whether all that a key in the block at `offset` could cover repeats what lies one stride before it. Any
 * such key is then also one stride earlier, beyond the bounds on its start, and so the block has nothing new.
 */
PORTABLE bool qgram_block_repeats(const SpanScan *scan, uint32_t offset)
{
    if (offset < HEAD_SIZE + 2 * KEY_MAX_LENGTH || offset + QGRAM_BLOCK + KEY_MAX_LENGTH > scan->length)
        return false;
    const uint8_t *around = scan->text + offset - KEY_MAX_LENGTH;
    uint64_t differences = 0;
    for (uint32_t i = 0; i < QGRAM_BLOCK + 2 * KEY_MAX_LENGTH; i += sizeof(uint64_t))
        differences |= load_u64(around + i) ^ load_u64(around + i - QGRAM_STRIDE);
    return differences == 0;
}

/* The marks of the block at `offset` that are worth following. */
PORTABLE uint32_t qgram_trim(const SpanScan *scan, uint32_t offset, uint32_t to, uint32_t marks)
{
    if (marks == QGRAM_EVERY_PLACE && qgram_block_repeats(scan, offset))
        return 0;
    return to - offset < QGRAM_BLOCK ? marks & ((UINT32_C(1) << (to - offset)) - 1) : marks;
}

PORTABLE uint32_t qgram_bucket(const SpanScan *scan, const Filter *filter, int32_t place)
{
    return qgram_triple_hash((uint32_t)load_u64(scan->text + place)) >> filter->qgram.shift;
}

PORTABLE void qgram_scan(const SpanScan *scan, const Filter *filter, uint32_t from, uint32_t to)
{
    const uint32_t *words = INDEX_TABLE(scan->index, uint32_t, filter->qgram.words);
    for (uint32_t offset = from; offset < to; offset += QGRAM_BLOCK) {
        uint32_t marks = qgram_mark(words, filter->qgram.shift, scan->text + offset - QGRAM_LEAD);
        for (marks = qgram_trim(scan, offset, to, marks); marks; marks &= marks - 1) {
            int32_t place = (int32_t)(offset + lowest_bit(marks)) - QGRAM_LEAD;
            scan_follow(scan, filter, qgram_bucket(scan, filter, place), place);
        }
    }
}
