/*
 * Many independent streams, each with its own key, nonce and length, for a GPU to work on at once. Whatever
 * no GPU has done is done by OpenSSL, with the same result. A batch belongs to the thread that has its keys.
 */
#pragma once

#include "gpu/cipher/cipher.h"
#include "gpu/dispatch/dispatcher.h"

typedef struct CipherBatch CipherBatch;

/* Whether a GPU is in use, and either was asked for by name or is cheaper for this host than OpenSSL. */
bool cipher_batch_pays(Dispatcher *dispatcher);

/* It borrows two of the dispatcher's buffers. */
CipherBatch *cipher_batch_new(Dispatcher *dispatcher);
/* Returns at once. The buffers are wiped and given back when no GPU uses them. */
void cipher_batch_free(CipherBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CipherBatch, cipher_batch_free)

/*
 * Copies a message, as the next stream of a batch that was not sent yet. For a keystream, only the nonce and
 * the text's length count. Returns false if the batch has no room for it.
 */
bool cipher_batch_add(CipherBatch *batch, CipherOperation operation, CipherKey *key,
                      const CipherMessage *message);
uint32_t cipher_batch_count(const CipherBatch *batch);

/* Hands it to a GPU, if one is in use, without waiting. Once it is finished it may be sent again. */
void cipher_batch_send(CipherBatch *batch);
/* Whether a GPU still has it. */
bool cipher_batch_is_out(CipherBatch *batch);

/*
 * Makes the results ready. It waits at most so long for a GPU that has the batch, and failing that does the
 * work itself. Returns whether the results are a GPU's.
 */
bool cipher_batch_finish(CipherBatch *batch, int64_t patience_us);

/* Valid until the batch is sent again or freed. */
typedef struct {
    bool is_good; /* false if a tag failed, and the text is then all zeros */
    Bytes text;
    const uint8_t *tag; /* after sealing */
} CipherResult;

CipherResult cipher_batch_result(const CipherBatch *batch, uint32_t index);
