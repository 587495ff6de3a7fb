/*
 * One lane's part of ChaCha20-Poly1305 (RFC 8439).
 *
 * The text is dealt to the lanes in pieces of 64 bytes. The tag is a polynomial in the multiplier r, so a
 * lane steps over the blocks of the others by multiplying its sum with a power of r.
 */
#pragma once

#include "gpu/cipher/layout.h"
#include "gpu/cipher/poly1305.h"

enum { PIECE_BLOCKS = 4, BLOCKS_OF_OTHERS = (CIPHER_LANES - 1) * PIECE_BLOCKS };

typedef struct {
    Block rows[PIECE_BLOCKS];
} ChachaPiece;

/* Section 2.1. With a `slant` of 0 it works on a column, and with 1 on a diagonal. */
PORTABLE void chacha_quarter_round(ChachaPiece *state, unsigned column, unsigned slant)
{
    uint32_t *a = &state->rows[0].words[column], *b = &state->rows[1].words[(column + slant) % 4];
    uint32_t *c = &state->rows[2].words[(column + 2 * slant) % 4];
    uint32_t *d = &state->rows[3].words[(column + 3 * slant) % 4];
    *d = rotate_left(*d ^ (*a += *b), 16);
    *b = rotate_left(*b ^ (*c += *d), 12);
    *d = rotate_left(*d ^ (*a += *b), 8);
    *b = rotate_left(*b ^ (*c += *d), 7);
}

/* Section 2.3. */
PORTABLE ChachaPiece chacha_keystream(const ChachaKey *key, const CipherStream *stream, uint32_t counter)
{
    const ChachaPiece start = { { block_of(0x61707865, 0x3320646e, 0x79622d32, 0x6b206574), key->halves[0],
                                  key->halves[1],
                                  block_of(counter, stream->nonce[0], stream->nonce[1], stream->nonce[2]) } };
    ChachaPiece state = start;
    UNROLLED
    for (unsigned quarter = 0; quarter < 20 * 4; quarter++)
        chacha_quarter_round(&state, quarter % 4, quarter / 4 % 2);
    UNROLLED
    for (unsigned i = 0; i < 16; i++)
        state.rows[i / 4].words[i % 4] += start.rows[i / 4].words[i % 4];
    return state;
}

/* Encrypts or decrypts the blocks from `start` to `end`, which make one piece, and adds them to the sum. */
PORTABLE Residue chacha_apply(const Passage *passage, uint32_t start, uint32_t end, ChachaPiece keystream,
                              Residue sum, Residue multiplier)
{
    UNROLLED
    for (uint32_t i = 0; i < PIECE_BLOCKS; i++) {
        if (start + i < end) {
            Block block = passage_apply(passage, start + i, passage->text[start + i], keystream.rows[i]);
            sum = poly1305_absorb(sum, block, multiplier);
        }
    }
    return sum;
}

/* Section 2.8. The tag is poly1305_tag() of the sum of what the lanes return, and the pad that each gives. */
PORTABLE Residue chacha_run_lane(Block *blocks, const CipherStream *stream, uint32_t lane, Block *pad)
{
    const ChachaKey *key = (const ChachaKey *)(blocks + stream->key_at);
    const Passage passage = passage_of(blocks, stream);
    const ChachaPiece tag_key = chacha_keystream(key, stream, 0);
    const Residue multiplier = poly1305_multiplier(tag_key.rows[0]);
    const uint32_t count = blocks_for(passage.text_size);
    const Residue leap = residue_power(multiplier, count > BLOCKS_OF_OTHERS ? BLOCKS_OF_OTHERS : 0);
    *pad = tag_key.rows[1];

    Residue sum = residue_of(0);
    for (uint32_t i = 0; lane == 0 && i < blocks_for(passage.associated_size); i++)
        sum = poly1305_absorb(sum, passage.associated[i], multiplier);

    uint32_t end = 0;
    for (uint32_t piece = lane; piece * PIECE_BLOCKS < count; piece += CIPHER_LANES) {
        uint32_t start = piece * PIECE_BLOCKS;
        if (end > 0)
            sum = residue_multiply(sum, leap);
        end = start + PIECE_BLOCKS < count ? start + PIECE_BLOCKS : count;
        sum = chacha_apply(&passage, start, end, chacha_keystream(key, stream, piece + 1), sum, multiplier);
    }

    sum = residue_multiply(sum, residue_power(multiplier, count - end));
    if (lane == 0)
        sum = residue_add(sum,
                          residue_from_block(block_of(passage.associated_size, 0, passage.text_size, 0), 1));
    return residue_multiply(sum, multiplier);
}
