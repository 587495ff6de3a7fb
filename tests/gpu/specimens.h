/* Random messages with OpenSSL's answers, for the tests of cipher batches. */
#pragma once

#include "gpu/cipher/batch.h"

enum { LONG_PATIENCE_US = 300 * G_USEC_PER_SEC };

CipherKey *random_key(CipherKind kind);

/* A batch, and what must come of it. */
typedef struct Specimens Specimens;

Specimens *specimens_new(Dispatcher *dispatcher);
void specimens_free(Specimens *specimens);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Specimens, specimens_free)

CipherBatch *specimens_batch(const Specimens *specimens);

/* Adds a stream with any operation. One in four of those to open is forged. False if the batch is full. */
bool specimens_add(Specimens *specimens, CipherKey *key, size_t associated_size, size_t text_size);

/* Checks each result of the finished batch. Returns how many streams were forged. */
unsigned specimens_check(const Specimens *specimens);
