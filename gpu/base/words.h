/* Text read eight bytes at a time, on host and device. */
#pragma once

#include <string.h>

#include "proto/portable.h"

/* load_u64() by aligned loads alone. It reads the two aligned words that hold `at` and `at + 8`. */
PORTABLE uint64_t load_u64_in_halves(const uint8_t *at)
{
    uint32_t skew = (uint32_t)((uintptr_t)at % sizeof(uint64_t));
    const uint64_t *words = (const uint64_t *)(at - skew);
    return words[0] >> 8 * skew | words[1] << 1 << (63 - 8 * skew);
}

/* Eight bytes from any address, the first one lowest. */
PORTABLE uint64_t load_u64(const uint8_t *at)
{
#ifdef __CUDA_ARCH__
    return load_u64_in_halves(at);
#else
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
#endif
}

/* The left shift that keeps only the first `count` bytes of a word. `count` is at least 1. */
PORTABLE uint32_t bits_beyond(uint32_t count)
{
    return count < sizeof(uint64_t) ? 64 - 8 * count : 0;
}

PORTABLE uint32_t lowest_bit(uint32_t bits)
{
#ifdef __CUDA_ARCH__
    return (uint32_t)__ffs((int)bits) - 1;
#else
    return (uint32_t)__builtin_ctz(bits);
#endif
}
