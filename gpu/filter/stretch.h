/*
 * The q-gram filter with AVX2, over many spans at once. Spans are mostly short, so they are laid end to end
 * in stretches of a few kilobytes. Each stretch is marked, then its marks are listed, and then they are
 * followed.
 */
#pragma once

#include "gpu/filter/sweep.h"

/* Finds what filter_scan() finds in all of each span's scan_extent(). */
void stretches_search(const Sweep *sweep, const Filter *filter, const SpanList *spans);
