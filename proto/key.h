/* A node's Ed25519 public key, which is its identity, and what it signs with. */
#pragma once

#include "proto/bytes.h"

typedef struct {
    uint8_t bytes[32];
} PublicKey;

typedef struct {
    uint8_t bytes[64];
} Signature;

/* The bytes of a key, a hash, or any other struct that is one array named `bytes`. */
#define BYTES_OF(value) ((Bytes){ (value)->bytes, sizeof(value)->bytes })

static inline int key_compare(const PublicKey *a, const PublicKey *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes);
}

static inline bool key_equal(const PublicKey *a, const PublicKey *b)
{
    return key_compare(a, b) == 0;
}
