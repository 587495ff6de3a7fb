/*
 * The B2G filter: backward nondeterministic DAWG matching (BNDM) over pairs of bytes. It reads a window as
 * long as its shortest key from the back, and skips ahead as soon as no key can hold what it has read.
 */
#pragma once

#include "gpu/filter/scan.h"

enum { B2G_MAX_WINDOW = 16 };

/* A Bloom filter over as many bytes as every key of a bucket has, from the window's start. */
typedef struct {
    uint32_t bloom;
    uint32_t least_length; /* at most 8 */
} B2gGuard;

PORTABLE uint32_t b2g_pair_hash(const uint8_t *at, uint32_t shift)
{
    return (((uint32_t)at[1] << 8 | at[0]) & (uint32_t)FOLD_MASK) * UINT32_C(0x9e3779b1) >> shift;
}

PORTABLE uint32_t b2g_bloom_bit(const uint8_t *at, uint32_t length)
{
    uint64_t bytes = load_u64(at) & FOLD_MASK & UINT64_MAX >> bits_beyond(length);
    return UINT32_C(1) << (bytes * UINT64_C(0x9e3779b97f4a7c15) >> 59);
}

PORTABLE void b2g_follow(const SpanScan *scan, const Filter *filter, uint32_t start)
{
    uint32_t bucket = b2g_pair_hash(scan->text + start, filter->b2g.shift);
    B2gGuard guard = INDEX_TABLE(scan->index, B2gGuard, filter->b2g.guards)[bucket];
    if (guard.bloom && (guard.bloom & b2g_bloom_bit(scan->text + start, guard.least_length)))
        scan_follow(scan, filter, bucket, (int32_t)start);
}

/* Tries the window at `start`, and returns how far on the next one may be. */
PORTABLE uint32_t b2g_try_window(const SpanScan *scan, const Filter *filter, uint32_t start)
{
    const uint16_t *places = INDEX_TABLE(scan->index, uint16_t, filter->b2g.places);
    uint32_t pairs = filter->b2g.window - 1, skip = pairs;

    /* Bit n is set while the pairs read so far may begin at offset n of some key's window. */
    uint32_t alive = UINT32_MAX;
    for (uint32_t left = pairs; left > 0 && alive > 1;) {
        left--;
        alive = alive >> 1 & places[b2g_pair_hash(scan->text + start + left, filter->b2g.shift)];
        if ((alive & 1) && left == 0)
            b2g_follow(scan, filter, start);
        else if (alive & 1)
            skip = left;
    }
    return skip;
}

PORTABLE void b2g_scan(const SpanScan *scan, const Filter *filter, uint32_t from, uint32_t to)
{
    for (uint32_t start = from; start < to && start + filter->b2g.window <= scan->length;)
        start += b2g_try_window(scan, filter, start);
}
