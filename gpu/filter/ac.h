/*
 * The Aho-Corasick filter: one transition for each byte, whatever the input. To keep the table compact it
 * holds only the rarest few bytes of each key, and has a column only for the bytes that occur in them.
 */
#pragma once

#include "gpu/filter/scan.h"

enum { AC_DEPTH = 6 }; /* the bytes of a key that the automaton holds */

#define AC_NARROW_MARK UINT32_C(0x8000)
#define AC_WIDE_MARK UINT32_C(0x80000000)

PORTABLE void ac_scan(const SpanScan *scan, const Filter *filter, uint32_t from, uint32_t to)
{
    const AcTables ac = filter->ac;
    const uint8_t *classes = INDEX_TABLE(scan->index, uint8_t, ac.classes);
    const uint16_t *narrow = INDEX_TABLE(scan->index, uint16_t, ac.transitions);
    const uint32_t *wide = INDEX_TABLE(scan->index, uint32_t, ac.transitions);
    const uint32_t *suffixes = INDEX_TABLE(scan->index, uint32_t, ac.suffixes);
    const uint32_t mark = ac.is_wide ? AC_WIDE_MARK : AC_NARROW_MARK;

    uint32_t state = 0;
    for (uint32_t at = from < AC_DEPTH ? 0 : from - (AC_DEPTH - 1); at < to; at++) {
        size_t cell = (size_t)state * ac.class_count + classes[scan->text[at]];
        uint32_t next = ac.is_wide ? wide[cell] : narrow[cell];
        state = next & ~mark;
        if (next & mark)
            for (uint32_t suffix = state; suffix; suffix = suffixes[suffix])
                scan_follow(scan, filter, suffix, (int32_t)at);
    }
}
