/* The ciphers and their sizes, for host and device. */
#pragma once

#include "proto/portable.h"

typedef enum {
    CIPHER_AES_128_GCM,
    CIPHER_AES_256_GCM,
    CIPHER_CHACHA20_POLY1305,
    CIPHER_KIND_COUNT,
} CipherKind;

typedef enum { CIPHER_OPEN, CIPHER_SEAL, CIPHER_KEYSTREAM } CipherOperation;

enum {
    CIPHER_MAX_KEY_SIZE = 32,
    CIPHER_NONCE_SIZE = 12,
    CIPHER_TAG_SIZE = 16,
    CIPHER_MAX_TEXT = 1 << 20,
    CIPHER_LANES = 32, /* the threads that share one message on a device: a warp */
};

PORTABLE size_t cipher_key_size(CipherKind kind)
{
    return kind == CIPHER_AES_128_GCM ? 16 : 32;
}
