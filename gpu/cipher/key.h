/* A key from the inside, and its expansion for the kernels. */
#pragma once

#include <openssl/types.h>

#include "gpu/cipher/cipher.h"
#include "gpu/cipher/layout.h"

struct CipherKey {
    CipherKind kind;
    unsigned further_holders; /* a batch holds on to the keys of its streams */
    EVP_CIPHER_CTX *context;
    ChachaKey secret;
    GcmKey *expanded;   /* made when a GPU first needs it */
    uint32_t placed_at; /* for the batch that is being laid out */
};

CipherKey *cipher_key_ref(CipherKey *key);

static inline uint32_t cipher_expansion_size(CipherKind kind)
{
    return kind == CIPHER_CHACHA20_POLY1305 ? sizeof(ChachaKey) : sizeof(GcmKey);
}

/* A GcmKey or a ChachaKey, which the key owns. */
const void *cipher_key_expansion(CipherKey *key);
