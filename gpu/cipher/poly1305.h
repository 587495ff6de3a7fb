/* Numbers modulo 2^130 - 5, for Poly1305 (RFC 8439, section 2.5). */
#pragma once

#include "gpu/cipher/block.h"

enum { LIMB_COUNT = 5, LIMB_BITS = 26, LIMB_MASK = (1 << LIMB_BITS) - 1 };

/* The lowest limb is first. A product's limbs hardly exceed 26 bits, so those of 32 can be added up. */
typedef struct {
    uint32_t limbs[LIMB_COUNT];
} Residue;

PORTABLE Residue residue_of(uint32_t small)
{
    Residue residue = { { small, 0, 0, 0, 0 } };
    return residue;
}

/* `top` is bit 128. */
PORTABLE Residue residue_from_block(Block block, uint32_t top)
{
    const uint32_t *words = block.words;
    Residue residue = { { words[0] & LIMB_MASK, (words[0] >> 26 | words[1] << 6) & LIMB_MASK,
                          (words[1] >> 20 | words[2] << 12) & LIMB_MASK,
                          (words[2] >> 14 | words[3] << 18) & LIMB_MASK, words[3] >> 8 | top << 24 } };
    return residue;
}

PORTABLE Residue residue_add(Residue a, Residue b)
{
    UNROLLED
    for (int i = 0; i < LIMB_COUNT; i++)
        a.limbs[i] += b.limbs[i];
    return a;
}

/* The limbs of `a` may have 28 bits, and those of `b` 27. What passes 2^130 comes back five times. */
PORTABLE Residue residue_multiply(Residue a, Residue b)
{
    Residue product;
    uint64_t column = 0;
    UNROLLED
    for (int place = 0; place < LIMB_COUNT; place++) {
        UNROLLED
        for (int i = 0; i < LIMB_COUNT; i++)
            column += (uint64_t)a.limbs[i] *
                      (uint32_t)(b.limbs[(place + LIMB_COUNT - i) % LIMB_COUNT] * (i > place ? 5 : 1));
        product.limbs[place] = (uint32_t)column & LIMB_MASK;
        column >>= LIMB_BITS;
    }
    column = column * 5 + product.limbs[0];
    product.limbs[0] = (uint32_t)column & LIMB_MASK;
    product.limbs[1] += (uint32_t)(column >> LIMB_BITS);
    return product;
}

PORTABLE Residue residue_power(Residue base, uint32_t exponent)
{
    Residue power = exponent & 1 ? base : residue_of(1);
    while (exponent >>= 1) {
        base = residue_multiply(base, base);
        if (exponent & 1)
            power = residue_multiply(power, base);
    }
    return power;
}

/* Adds `carry`, leaves 26 bits in each limb, and returns how many times 2^130 that took away. */
PORTABLE uint32_t residue_carry(Residue *residue, uint32_t carry)
{
    UNROLLED
    for (int i = 0; i < LIMB_COUNT; i++) {
        carry += residue->limbs[i];
        residue->limbs[i] = carry & LIMB_MASK;
        carry >>= LIMB_BITS;
    }
    return carry;
}

PORTABLE Residue poly1305_multiplier(Block key)
{
    return residue_from_block(block_of(key.words[0] & 0x0fffffff, key.words[1] & 0x0ffffffc,
                                       key.words[2] & 0x0ffffffc, key.words[3] & 0x0ffffffc),
                              0);
}

PORTABLE Residue poly1305_absorb(Residue sum, Block block, Residue multiplier)
{
    return residue_multiply(residue_add(sum, residue_from_block(block, 1)), multiplier);
}

/* The least residue of `sum`, plus the pad, in 128 bits. */
PORTABLE Block poly1305_tag(Residue sum, Block pad)
{
    uint32_t wraps = residue_carry(&sum, 0);
    Residue trial = sum;
    wraps += residue_carry(&trial, 5 * wraps + 5);
    sum = residue_add(sum, residue_from_block(pad, 0));
    residue_carry(&sum, 5 * wraps);

    const uint32_t *limbs = sum.limbs;
    return block_of(limbs[0] | limbs[1] << 26, limbs[1] >> 6 | limbs[2] << 20,
                    limbs[2] >> 12 | limbs[3] << 14, limbs[3] >> 18 | limbs[4] << 8);
}
