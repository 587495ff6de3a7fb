/*
 * The field of GCM's tag (NIST SP 800-38D, section 6.3). A GPU has no carry-less multiplication, so integer
 * multiplications do it, with no table and no branch.
 */
#pragma once

#include "gpu/cipher/block.h"

/* A block read as one big-endian number, so that the top bit is the coefficient of x^0. */
typedef struct {
    alignas(BLOCK_SIZE) uint64_t low;
    uint64_t high;
} GhashNumber;

PORTABLE GhashNumber wide_of(uint64_t high, uint64_t low)
{
    GhashNumber wide = { low, high };
    return wide;
}

PORTABLE GhashNumber wide_xor(GhashNumber a, GhashNumber b)
{
    return wide_of(a.high ^ b.high, a.low ^ b.low);
}

PORTABLE GhashNumber wide_from_block(Block block)
{
    return wide_of((uint64_t)swap_bytes(block.words[0]) << 32 | swap_bytes(block.words[1]),
                   (uint64_t)swap_bytes(block.words[2]) << 32 | swap_bytes(block.words[3]));
}

PORTABLE Block wide_to_block(GhashNumber wide)
{
    return block_of(swap_bytes((uint32_t)(wide.high >> 32)), swap_bytes((uint32_t)wide.high),
                    swap_bytes((uint32_t)(wide.low >> 32)), swap_bytes((uint32_t)wide.low));
}

/* Of every fourth bit, at most eight meet in one place of a product, so their carries stay in the gaps. */
PORTABLE uint64_t carryless_32(uint32_t a, uint32_t b)
{
    const uint32_t comb = 0x11111111;
    uint64_t product = 0;
    UNROLLED
    for (unsigned place = 0; place < 4; place++) {
        uint64_t parities = 0;
        UNROLLED
        for (unsigned i = 0; i < 4; i++)
            parities ^= (uint64_t)(a & comb << i) * (b & comb << (place - i) % 4);
        product |= parities & ((uint64_t)comb << 32 | comb) << place;
    }
    return product;
}

/* Karatsuba's three products in place of four, as again in ghash_multiply(). */
PORTABLE GhashNumber carryless_64(uint64_t a, uint64_t b)
{
    uint64_t low = carryless_32((uint32_t)a, (uint32_t)b);
    uint64_t high = carryless_32((uint32_t)(a >> 32), (uint32_t)(b >> 32));
    uint64_t middle = carryless_32((uint32_t)(a ^ a >> 32), (uint32_t)(b ^ b >> 32)) ^ low ^ high;
    return wide_of(high ^ middle >> 32, low ^ middle << 32);
}

/* Folds the terms from x^128 on, which are in `excess`, by x^128 = 1 + x + x^2 + x^7. */
PORTABLE GhashNumber ghash_reduce(GhashNumber kept, GhashNumber excess)
{
    uint64_t low = excess.low, high = excess.high ^ low << 63 ^ low << 62 ^ low << 57;
    return wide_of(kept.high ^ high ^ high >> 1 ^ high >> 2 ^ high >> 7,
                   kept.low ^ low ^ low >> 1 ^ low >> 2 ^ low >> 7 ^ high << 63 ^ high << 62 ^ high << 57);
}

PORTABLE GhashNumber ghash_multiply(GhashNumber a, GhashNumber b)
{
    GhashNumber low = carryless_64(a.low, b.low), high = carryless_64(a.high, b.high);
    GhashNumber middle = wide_xor(carryless_64(a.low ^ a.high, b.low ^ b.high), wide_xor(low, high));
    high.low ^= middle.high;
    low.high ^= middle.low;

    /* The product has 255 bits, so x^0 is one place below the top. */
    return ghash_reduce(wide_of(high.high << 1 | high.low >> 63, high.low << 1 | low.high >> 63),
                        wide_of(low.high << 1 | low.low >> 63, low.low << 1));
}
