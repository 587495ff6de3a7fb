/* The key logs that pcapng's Decryption Secrets Blocks hold. One may be any number of chunks long. */
#pragma once

#include <glib.h>

#include "node/base/position.h"
#include "proto/bytes.h"

/* Where a block's key log lies in its input. Decoding counts `since` from the start of the chunk. */
typedef struct {
    uint64_t start, end;
    Position since; /* after the packets that come before the block, and not after any other */
} SecretsBlock;

/* The part of one that lies in a chunk. */
typedef struct {
    Bytes text;
    Position since;
    uint64_t index; /* among the pieces of the whole feed */
    bool ends_block;
} SecretsPiece;

/* Cuts the blocks of one feed into pieces. All zeros is one that has seen none. */
typedef struct {
    SecretsBlock open; /* the latest, with what has not been handed on yet */
    bool is_open;
    uint64_t piece_count;
} SecretsCutter;

struct Chunk;

/* For each chunk in turn, once it has its place in the scan. */
void secrets_cut(SecretsCutter *cutter, struct Chunk *chunk);
