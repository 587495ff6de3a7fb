/* The three literal filters behind one interface. */
#pragma once

#include "gpu/filter/ac.h"
#include "gpu/filter/b2g.h"
#include "gpu/filter/qgram.h"

/*
 * Searches the part [from, to) of a span, where `from` is a multiple of QGRAM_BLOCK. Parts that cover
 * scan_extent() find every key between them, also those across their borders, in any order and on any
 * threads.
 */
PORTABLE void filter_scan(const SpanScan *scan, const Filter *filter, uint32_t from, uint32_t to)
{
    if (filter->algorithm == FILTER_QGRAM)
        qgram_scan(scan, filter, from, to);
    else if (filter->algorithm == FILTER_AC)
        ac_scan(scan, filter, from, to);
    else
        b2g_scan(scan, filter, from, to);
}
