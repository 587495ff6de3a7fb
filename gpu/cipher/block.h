/* Sixteen bytes as four words, the first byte lowest. A device moves one with a single instruction. */
#pragma once

#include <stdalign.h>

#include "proto/portable.h"

/* An array stays in a device's registers only if each loop over it is unrolled. */
#ifdef __CUDA_ARCH__
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED
#endif

enum { BLOCK_SIZE = 16 };

typedef struct {
    alignas(BLOCK_SIZE) uint32_t words[4];
} Block;

PORTABLE Block block_of(uint32_t first, uint32_t second, uint32_t third, uint32_t fourth)
{
    Block block = { { first, second, third, fourth } };
    return block;
}

PORTABLE uint32_t blocks_for(uint32_t bytes)
{
    return (bytes + BLOCK_SIZE - 1) / BLOCK_SIZE;
}

PORTABLE Block block_xor(Block a, Block b)
{
    UNROLLED
    for (int i = 0; i < 4; i++)
        a.words[i] ^= b.words[i];
    return a;
}

/* Takes the same time wherever they differ. */
PORTABLE bool block_equal(Block a, Block b)
{
    Block difference = block_xor(a, b);
    return (difference.words[0] | difference.words[1] | difference.words[2] | difference.words[3]) == 0;
}

/* Zeroes all but the first `kept` bytes. */
PORTABLE Block block_cut(Block block, uint32_t kept)
{
    UNROLLED
    for (uint32_t i = 0; i < 4; i++)
        if (kept < 4 * i + 4)
            block.words[i] &= kept > 4 * i ? (1U << 8 * (kept - 4 * i)) - 1 : 0;
    return block;
}

/* `bits` is from 1 to 31. */
PORTABLE uint32_t rotate_left(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

PORTABLE uint32_t swap_bytes(uint32_t word)
{
#ifdef __CUDA_ARCH__
    return __byte_perm(word, 0, 0x0123);
#else
    return __builtin_bswap32(word);
#endif
}

PORTABLE uint32_t byte_of(uint32_t word, unsigned index)
{
#ifdef __CUDA_ARCH__
    return __byte_perm(word, 0, 0x4440 + index);
#else
    return word >> 8 * index & 0xff;
#endif
}
