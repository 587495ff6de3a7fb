/*
 * search_places() for a warp, all of whose lanes call it with the same arguments. They look for four bytes of
 * the literal in 64 places each, and compare the whole of it together wherever one has seen those.
 */
#pragma once

#include "gpu/base/threads.h"
#include "gpu/interpreter/literal.h"

enum { LANE_PLACES = 4 * sizeof(Wide) };

typedef struct {
    uint32_t offset;         /* in the literal */
    uint32_t bytes, ignored; /* a word of text shows the sample if `word | ignored` is `bytes` */
} Sample;

/* It reaches the first byte that differs from those before, so that no run of one byte shows it. */
PORTABLE Sample literal_sample(Literal literal)
{
    uint32_t differing;
    WARP_VOTE(differing, lane, lane < literal.length && literal.bytes[lane] != literal.bytes[0]);
    Sample sample = { differing && lowest_bit(differing) > 3 ? lowest_bit(differing) - 3 : 0, 0, 0 };
    UNROLLED
    for (uint32_t i = 0; i < sizeof sample.bytes; i++) {
        uint8_t byte = i < literal.length ? literal.bytes[sample.offset + i] : 0xff;
        sample.bytes |= (uint32_t)byte << 8 * i;
        sample.ignored |= (uint32_t)(i < literal.length ? literal_case_bit(literal, byte) : 0xff) << 8 * i;
    }
    return sample;
}

/* Whether the sample may be at one of LANE_PLACES places from `from`. No load starts after `last`. */
PORTABLE bool lane_sees(Sample sample, const uint8_t *aligned, uint32_t from, uint32_t last)
{
    uint32_t words[LANE_PLACES / 4 + 1];
    UNROLLED
    for (uint32_t i = 0; i < LANE_PLACES; i += sizeof(Wide)) {
        Wide wide = load_wide(aligned + least(from + i, last));
        memcpy(words + i / 4, &wide, sizeof wide);
    }
    words[LANE_PLACES / 4] = *(const uint32_t *)(aligned + least(from + LANE_PLACES, last));
    bool seen = false;
    UNROLLED
    for (uint32_t i = 0; i < LANE_PLACES; i++)
        seen |= (bytes_across(words[i / 4], words[i / 4 + 1], i % 4) | sample.ignored) == sample.bytes;
    return seen;
}

PORTABLE bool warp_literal_is_at(Literal literal, const uint8_t *text)
{
    uint32_t differing = 0;
    for (uint32_t i = 0; i < literal.length && !differing; i += WARP_LANES)
        WARP_VOTE(differing, lane,
                  i + lane < literal.length &&
                      (text[i + lane] | literal_case_bit(literal, literal.bytes[i + lane])) !=
                          literal.bytes[i + lane]);
    return !differing;
}

/* Tries each place from `from` up to `end`. */
PORTABLE uint32_t warp_search_closely(Literal literal, Sample sample, const uint8_t *text, uint32_t from,
                                      uint32_t end)
{
    for (uint32_t likely; from < end; from += WARP_LANES) {
        WARP_VOTE(likely, lane,
                  from + lane < end && ((uint32_t)load_u64(text + from + lane + sample.offset) |
                                        sample.ignored) == sample.bytes);
        for (; likely; likely &= likely - 1)
            if (warp_literal_is_at(literal, text + from + lowest_bit(likely)))
                return from + lowest_bit(likely);
    }
    return SEARCH_NONE;
}

PORTABLE uint32_t warp_search(Literal literal, const uint8_t *text, uint32_t places)
{
    const Sample sample = literal_sample(literal);
    if (places <= 2 * LANE_PLACES)
        return warp_search_closely(literal, sample, text, 0, places);

    /* Here places are counted from an aligned address, `skew` bytes before the first sample. */
    const uint32_t skew = (uint32_t)((uintptr_t)(text + sample.offset) % sizeof(Wide)), end = skew + places;
    const uint8_t *aligned = text + sample.offset - skew;
    const uint32_t last = parts_of(end, sizeof(Wide)) * sizeof(Wide);
    for (uint32_t base = 0, seers; base < end; base += WARP_LANES * LANE_PLACES) {
        WARP_VOTE(seers, lane,
                  base + lane * LANE_PLACES < end &&
                      lane_sees(sample, aligned, base + lane * LANE_PLACES, last));
        for (; seers; seers &= seers - 1) {
            uint32_t from = base + lowest_bit(seers) * LANE_PLACES;
            uint32_t found = warp_search_closely(literal, sample, text, from - least(from, skew),
                                                 least(from + LANE_PLACES, end) - skew);
            if (found != SEARCH_NONE)
                return found;
        }
    }
    return SEARCH_NONE;
}
