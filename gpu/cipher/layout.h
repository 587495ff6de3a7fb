/*
 * A batch as the kernels see it: one flat run of blocks, linked by their indexes.
 *
 *     associated data and text of each stream | streams | expanded keys
 *
 * The kernels work in place, and the first two parts come back. Each datum is padded to blocks with zeros.
 */
#pragma once

#include "gpu/cipher/aes.h"
#include "gpu/cipher/ghash.h"

typedef struct {
    Block round_keys[AES_MAX_ROUNDS + 1];
    GhashNumber
        powers[CIPHER_LANES]; /* of the hash key, from the 32nd down: a warp takes its own in one load */
} GcmKey;

typedef struct {
    Block halves[2];
} ChachaKey;

/* One message, with its own key and nonce. */
typedef struct {
    Block tag; /* given for opening, and made by sealing */
    uint32_t nonce[CIPHER_NONCE_SIZE / sizeof(uint32_t)];
    uint32_t key_at, text_at; /* the associated data ends where the text starts */
    uint32_t associated_size, text_size;
    uint8_t kind, operation;
    bool is_good; /* set once it is done, unless its tag failed */
} CipherStream;

typedef struct {
    Block *blocks;
    CipherStream *streams;
    uint32_t stream_count;
} CipherJob;

/* A stream's bytes, as a lane holds them. */
typedef struct {
    const Block *associated;
    Block *text;
    uint32_t associated_size, text_size;
    bool opens;
} Passage;

PORTABLE Passage passage_of(Block *blocks, const CipherStream *stream)
{
    Block *text = blocks + stream->text_at;
    Passage passage = { text - blocks_for(stream->associated_size), text, stream->associated_size,
                        stream->text_size, stream->operation == CIPHER_OPEN };
    return passage;
}

/* Encrypts or decrypts one block in place, given what it holds. Returns the ciphertext, for the tag. */
PORTABLE Block passage_apply(const Passage *passage, uint32_t index, Block before, Block keystream)
{
    uint32_t left = passage->text_size - index * BLOCK_SIZE;
    Block after = block_xor(before, left < BLOCK_SIZE ? block_cut(keystream, left) : keystream);
    passage->text[index] = after;
    return passage->opens ? before : after;
}

/* Each lane does its part. */
PORTABLE void passage_erase(const Passage *passage, uint32_t lane)
{
    for (uint32_t index = lane; index < blocks_for(passage->text_size); index += CIPHER_LANES)
        passage->text[index] = block_of(0, 0, 0, 0);
}

/* One lane ends a stream with the tag that its bytes have. Returns false if the text must be erased. */
PORTABLE bool stream_conclude(CipherStream *stream, Block tag)
{
    if (stream->operation != CIPHER_OPEN)
        stream->tag = tag;
    stream->is_good = block_equal(stream->tag, tag);
    return stream->is_good;
}
