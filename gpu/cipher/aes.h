/* AES encryption (FIPS 197), by one table that joins SubBytes and MixColumns. */
#pragma once

#include "gpu/cipher/block.h"
#include "gpu/cipher/kinds.h"

enum { AES_MAX_ROUNDS = 14, AES_TABLE_ROWS = 256 };

/*
 * Each lane of a warp has its own copy, in its own bank of shared memory. No two look-ups then conflict, so
 * their time does not depend on the key.
 */
typedef struct {
    uint32_t rows[AES_TABLE_ROWS][CIPHER_LANES];
} AesTable;

PORTABLE unsigned aes_rounds(CipherKind kind)
{
    return kind == CIPHER_AES_128_GCM ? 10 : AES_MAX_ROUNDS;
}

/* Section 4.2: a product in GF(2^8). */
PORTABLE uint32_t aes_multiply(uint32_t a, uint32_t b)
{
    uint32_t product = 0;
    for (int bit = 7; bit >= 0; bit--)
        product = product << 1 ^ (product >> 7) * 0x11b ^ (b >> bit & 1) * a;
    return product;
}

/* Section 5.1.1: the inverse, which is the 254th power, and then an affine map. */
PORTABLE uint32_t aes_substitute(uint32_t byte)
{
    uint32_t power = byte;
    for (int i = 0; i < 6; i++)
        power = aes_multiply(aes_multiply(power, power), byte);
    uint32_t inverse = aes_multiply(power, power);
    uint32_t spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
    return (spread ^ spread >> 8 ^ 0x63) & 0xff;
}

/* Rows that are filled at once start at different banks. */
PORTABLE void aes_table_fill_row(AesTable *table, uint32_t row)
{
    uint32_t once = aes_substitute(row), twice = aes_multiply(once, 2);
    for (uint32_t i = 0; i < CIPHER_LANES; i++)
        table->rows[row][(row + i) % CIPHER_LANES] = twice | once << 8 | once << 16 | (once ^ twice) << 24;
}

/* What the byte that ShiftRows moves to this place adds to its column, were it in the first row. */
PORTABLE uint32_t aes_look_up(const AesTable *table, uint32_t lane, Block state, unsigned column,
                              unsigned row)
{
    return table->rows[byte_of(state.words[(column + row) % 4], row)][lane];
}

PORTABLE Block aes_round(const AesTable *table, uint32_t lane, Block state)
{
    Block next;
    UNROLLED
    for (unsigned column = 0; column < 4; column++)
        next.words[column] = aes_look_up(table, lane, state, column, 0) ^
                             rotate_left(aes_look_up(table, lane, state, column, 1), 8) ^
                             rotate_left(aes_look_up(table, lane, state, column, 2), 16) ^
                             rotate_left(aes_look_up(table, lane, state, column, 3), 24);
    return next;
}

/* It has no MixColumns, and the two middle bytes of an entry are the plain substitute. */
PORTABLE Block aes_last_round(const AesTable *table, uint32_t lane, Block state)
{
    Block next;
    UNROLLED
    for (unsigned column = 0; column < 4; column++)
        next.words[column] = (aes_look_up(table, lane, state, column, 0) >> 8 & 0xff) |
                             (aes_look_up(table, lane, state, column, 1) & 0xff00) |
                             (aes_look_up(table, lane, state, column, 2) & 0xff0000) |
                             (aes_look_up(table, lane, state, column, 3) << 8 & 0xff000000);
    return next;
}

PORTABLE Block aes_encrypt(const AesTable *table, uint32_t lane, const Block *round_keys, unsigned rounds,
                           Block block)
{
    block = block_xor(block, round_keys[0]);
    UNROLLED
    for (unsigned round = 1; round < rounds; round++)
        block = block_xor(aes_round(table, lane, block), round_keys[round]);
    return block_xor(aes_last_round(table, lane, block), round_keys[rounds]);
}
