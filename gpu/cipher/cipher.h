/*
 * The authenticated ciphers of TLS, one message at a time on the caller's core, by OpenSSL. This is the twin
 * of the kernels, and defines the right answer. For many messages at once, see batch.h.
 */
#pragma once

#include <glib.h>

#include "gpu/cipher/kinds.h"
#include "proto/bytes.h"

/* A key, expanded once for all the messages of its connection. It belongs to one thread. */
typedef struct CipherKey CipherKey;

enum { CIPHER_KEY_FOOTPRINT = 2048 }; /* about what one takes from the heap, for a caller with a memory cap */

/* Copies cipher_key_size() bytes. NULL if memory is short, or OpenSSL is set up to refuse the cipher. */
CipherKey *cipher_key_new(CipherKind kind, const uint8_t *secret);
/* Wipes it, as soon as no batch needs it. NULL is ignored. */
void cipher_key_free(CipherKey *key);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CipherKey, cipher_key_free)

typedef struct {
    uint8_t nonce[CIPHER_NONCE_SIZE];
    Bytes associated;   /* under the tag, but not encrypted */
    Bytes text;         /* at most CIPHER_MAX_TEXT bytes */
    const uint8_t *tag; /* CIPHER_TAG_SIZE bytes; only for opening */
} CipherMessage;

/* In these three, `out` gets as many bytes as the text has. It may be the text itself. */

/* Returns whether the tag holds. If not, `out` is all zeros. */
bool cipher_open(CipherKey *key, const CipherMessage *message, uint8_t *out);
void cipher_seal(CipherKey *key, const CipherMessage *message, uint8_t *out, uint8_t tag[CIPHER_TAG_SIZE]);
/* What sealing would XOR into a text of that length. */
void cipher_keystream(CipherKey *key, const uint8_t nonce[CIPHER_NONCE_SIZE], size_t length, uint8_t *out);
