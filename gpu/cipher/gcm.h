/*
 * One lane's part of AES-GCM (NIST SP 800-38D, section 7).
 *
 * The tag is a polynomial in the hash key H, over the associated data, the ciphertext and a block of lengths.
 * These blocks are dealt to the lanes in turn, so that the last lane gets the last. Each lane follows
 * Horner's rule in H^32, and what it then lacks of H depends only on the lane.
 */
#pragma once

#include "gpu/cipher/layout.h"

/* The tag is the XOR of what the lanes return. */
PORTABLE Block gcm_run_lane(Block *blocks, const CipherStream *stream, const AesTable *table, unsigned rounds,
                            uint32_t lane)
{
    const GcmKey *key = (const GcmKey *)(blocks + stream->key_at);
    const Passage passage = passage_of(blocks, stream);
    const int32_t first = -(int32_t)blocks_for(passage.associated_size);
    const int32_t last = (int32_t)blocks_for(passage.text_size);
    Block counter = block_of(stream->nonce[0], stream->nonce[1], stream->nonce[2], 0);
    Block pad = block_of(0, 0, 0, 0);
    GhashNumber sum = wide_of(0, 0);

    /* Blocks are numbered from the text's first. The lanes start together, some of them before any block. */
    int32_t index = last - (last - first) / CIPHER_LANES * CIPHER_LANES - (CIPHER_LANES - 1) + (int32_t)lane;
    for (; index <= last; index += CIPHER_LANES) {
        Block block = index >= first && index < last ? passage.text[index] : block_of(0, 0, 0, 0);
        if (index >= 0) {
            counter.words[3] = swap_bytes(index < last ? (uint32_t)index + 2 : 1);
            Block keystream = aes_encrypt(table, lane, key->round_keys, rounds, counter);
            if (index < last) {
                block = passage_apply(&passage, (uint32_t)index, block, keystream);
            } else {
                block = wide_to_block(wide_of(passage.associated_size * 8, passage.text_size * 8));
                pad = keystream;
            }
        }
        sum = ghash_multiply(wide_xor(sum, wide_from_block(block)),
                             key->powers[index + CIPHER_LANES <= last ? 0 : lane]);
    }
    return block_xor(wide_to_block(sum), pad);
}
