/* Asks for memory that will be used soon, without waiting for it. */
#pragma once

#include "proto/bytes.h"

enum { CACHE_LINE = 64 };

/* GCC takes a function that only prefetches for one with no effect, and drops its calls unless inlined. */
#define PREFETCHER static inline __attribute__((always_inline)) void

PREFETCHER prefetch(const void *block, size_t size)
{
#pragma GCC unroll 8
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch((const char *)block + at);
}

/* These two fill only the second level of the cache, which can have more lines on their way. */
PREFETCHER prefetch_to_write(void *block, size_t size)
{
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch((char *)block + at, 1, 2);
}

PREFETCHER prefetch_to_copy(Bytes bytes)
{
    for (size_t at = 0; at < bytes.length; at += CACHE_LINE)
        __builtin_prefetch(bytes.at + at, 0, 2);
}

PREFETCHER prefetch_head(Bytes bytes, size_t most)
{
    prefetch(bytes.at, bytes.length < most ? bytes.length : most);
}
