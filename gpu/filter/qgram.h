/*
 * The q-gram filter: a Bloom filter over four bytes, asked at every second place.
 *
 * Each key enters two grams, one from an even and one from an odd offset, so one of them falls on a place
 * that is asked. A gram's first three bytes choose a 16-bit word and bits in its lower byte, and all four
 * choose bits in its upper byte. So a look-up is one load, and a gram that overhangs the end of a short key
 * is one entry. The arithmetic has 16 bits too, so that a vector holds twice as many grams.
 *
 * Four bytes say little about text, so a place that passes is only marked. It is then asked again in several
 * forms: by a hash of eight bytes, which most keys have, and by shorter hashes for those that do not.
 */
#pragma once

#include "gpu/filter/scan.h"

enum {
    QGRAM_STRIDE = 2,
    QGRAM_BLOCK = 32, /* the bytes that one mask covers */
    QGRAM_LEAD = 1, /* a gram may begin this far before its key, so places are counted from before the span */
};

#define QGRAM_EVERY_PLACE UINT32_C(0x55555555)

/* Both hashes are a sum of two products, one for each pair of bytes. */
enum {
    QGRAM_WORD_FIRST = 0x9e37,
    QGRAM_WORD_SECOND = 0x6a49,
    QGRAM_BITS_FIRST = 0x4f1b,
    QGRAM_BITS_SECOND = 0xb5c7,
};

/* Sixteen bytes with two bits set in each. */
#define QGRAM_PATTERNS_LOW UINT64_C(0x81c06030180c0603)
#define QGRAM_PATTERNS_HIGH UINT64_C(0x8442219048241209)

PORTABLE uint32_t qgram_word(uint32_t gram, uint32_t shift)
{
    gram &= (uint32_t)FOLD_MASK;
    return ((gram * QGRAM_WORD_FIRST + (gram >> 16 & 0xff) * QGRAM_WORD_SECOND) & 0xffff) >> shift;
}

PORTABLE uint32_t qgram_pattern(uint32_t number)
{
    return (uint32_t)((number & 8 ? QGRAM_PATTERNS_HIGH : QGRAM_PATTERNS_LOW) >> 8 * (number & 7)) & 0xff;
}

/* The lower byte of a product depends on no upper byte, so the fourth byte has no part in the lower bits. */
PORTABLE uint32_t qgram_bits(uint32_t gram)
{
    gram &= (uint32_t)FOLD_MASK;
    uint32_t hash = gram * QGRAM_BITS_FIRST + (gram >> 16) * QGRAM_BITS_SECOND;
    return qgram_pattern(hash >> 12) << 8 | qgram_pattern(hash >> 4);
}

PORTABLE uint32_t qgram_passes(const uint16_t *words, uint32_t shift, uint32_t gram)
{
    uint32_t word = words[qgram_word(gram, shift)];
    return word != 0 && (qgram_bits(gram) & ~word) == 0;
}

/* A bit for each even place in a block whose gram passes. The vector kernels give the same. */
PORTABLE uint32_t qgram_mark(const uint16_t *words, uint32_t shift, const uint8_t *block)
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

/* Which of the eight bytes from a marked place are hashed. */
typedef enum { FORM_EIGHT, FORM_FOUR, FORM_FIRST_PAIR, FORM_SECOND_PAIR, FORM_COUNT } Form;

PORTABLE uint64_t qgram_form_mask(Form form)
{
    return FOLD_MASK & (form == FORM_EIGHT        ? UINT64_MAX
                        : form == FORM_FOUR       ? UINT32_MAX
                        : form == FORM_FIRST_PAIR ? 0xffff
                                                  : 0xffff00);
}

/* The hash of two masked halves. It is a macro so that it takes vectors too. */
#define QGRAM_FORM_HASH(low, high, form) ((low)*0x9e3779b1U + (high)*0x85ebca6bU + (form)*0x40000000U)

PORTABLE uint32_t qgram_form_hash(uint64_t bytes, Form form)
{
    bytes &= qgram_form_mask(form);
    return QGRAM_FORM_HASH((uint32_t)bytes, (uint32_t)(bytes >> 32), (uint32_t)form);
}

PORTABLE bool qgram_may_have(const SpanScan *scan, const QgramTables *tables, uint32_t hash)
{
    return bucket_may_have(INDEX_TABLE(scan->index, uint32_t, tables->bucket_words), tables->bucket_shift,
                           hash);
}

/* Asks a marked place again in each form, and tries the clues of those that pass. */
PORTABLE void qgram_follow(const SpanScan *scan, const Filter *filter, int32_t place)
{
    uint64_t bytes = load_u64(scan->text + place);
    for (int form = 0; form < FORM_COUNT; form++) {
        uint32_t hash = qgram_form_hash(bytes, (Form)form);
        if (qgram_may_have(scan, &filter->qgram, hash))
            scan_follow(scan, filter, hash >> filter->qgram.bucket_shift, place);
    }
}

PORTABLE void qgram_scan(const SpanScan *scan, const Filter *filter, uint32_t from, uint32_t to)
{
    const uint16_t *words = INDEX_TABLE(scan->index, uint16_t, filter->qgram.words);
    for (uint32_t offset = from; offset < to; offset += QGRAM_BLOCK) {
        uint32_t marks = qgram_mark(words, filter->qgram.shift, scan->text + offset - QGRAM_LEAD);
        for (marks = qgram_trim(scan, offset, to, marks); marks; marks &= marks - 1)
            qgram_follow(scan, filter, (int32_t)(offset + lowest_bit(marks)) - QGRAM_LEAD);
    }
}
