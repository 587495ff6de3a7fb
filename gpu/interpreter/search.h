/* Finding a content's pattern in a buffer. */
#pragma once

#include "proto/portable.h"

#define NOT_FOUND UINT32_MAX

/* Not empty, and in lower case if `nocase`. */
typedef struct {
    const uint8_t *at;
    uint32_t length;
    bool nocase;
} Pattern;

PORTABLE uint8_t ascii_lower(uint8_t byte)
{
    return (uint8_t)(byte - 'A') < 26 ? byte | 0x20 : byte;
}

PORTABLE bool pattern_is_at(Pattern pattern, const uint8_t *text)
{
    for (uint32_t i = 0; i < pattern.length; i++)
        if ((pattern.nocase ? ascii_lower(text[i]) : text[i]) != pattern.at[i])
            return false;
    return true;
}

/* The first place from `first` to `last`, both included, where the pattern begins; or NOT_FOUND. */
PORTABLE uint32_t search_plainly(Pattern pattern, const uint8_t *text, uint32_t first, uint32_t last)
{
    for (uint32_t place = first; place <= last; place++)
        if (pattern_is_at(pattern, text + place))
            return place;
    return NOT_FOUND;
}

#ifndef __cplusplus
/* The same answer with the widest vectors that the CPU has. Reads up to 32 bytes past text and pattern. */
uint32_t search_with_vectors(Pattern pattern, const uint8_t *text, uint32_t first, uint32_t last);
#endif

PORTABLE uint32_t pattern_search(Pattern pattern, const uint8_t *text, uint32_t first, uint32_t last)
{
#ifdef __cplusplus
    return search_plainly(pattern, text, first, last);
#else
    return search_with_vectors(pattern, text, first, last);
#endif
}
