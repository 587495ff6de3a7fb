/* From the places that the q-gram filter marks to the keys that are there, with AVX2. */
#pragma once

#include "gpu/filter/overlaps.h"

/* A place in a span: the span's number in the sweep, above the place's offset in the batch. */
typedef uint32_t Site;

enum { SITE_OFFSET_BITS = 24 };

static_assert(BATCH_MAX_SIZE <= 1 << SITE_OFFSET_BITS, "a site has room for any offset");

static inline uint32_t site_span(Site site)
{
    return site >> SITE_OFFSET_BITS;
}

static inline uint32_t site_offset(Site site)
{
    return site % (1U << SITE_OFFSET_BITS);
}

/* One filter on some spans of a sweep. */
typedef struct {
    const Sweep *sweep;
    const Filter *filter;
    Overlap overlaps[SWEEP_MAX_SPANS];
} Pass;

/* Does as qgram_follow() at each site. It overwrites the eight entries after them. */
void leads_follow(const Pass *pass, Site *sites, uint32_t count);
