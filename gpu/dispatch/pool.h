/*
 * The buffers that batches are built or received in. The pool grows on demand, and the depth of queues and
 * the credits of engines bound it. Safe to use from any thread.
 */
#pragma once

#include "gpu/dispatch/engines.h"

typedef struct BufferPool BufferPool;

struct PoolBuffer {
    uint8_t *bytes; /* BATCH_MAX_SIZE of them, aligned to a page */
    BufferPool *pool;
    PoolBuffer *next;
    bool pin_tried, pinned;
};

BufferPool *buffer_pool_new(void);
/* Every buffer must be back. */
void buffer_pool_free(BufferPool *pool);

/* From now on a thread of the pool's own pins the buffers that come back. The GPU outlives the pool. */
void buffer_pool_pin_for(BufferPool *pool, Engine *gpu);

/* Never waits for pinning. Gives the pinned buffer that was used last, which may be in a cache, or else
 * another. */
PoolBuffer *buffer_pool_take(BufferPool *pool);
/* Pins a buffer that was just taken, if there is a GPU. The first time that takes milliseconds, and spoils
 * its bytes. */
void buffer_pool_pin(PoolBuffer *buffer);
void buffer_pool_give_back(PoolBuffer *buffer);
/* Returns the pages of the unused buffers to the system, unless they are pinned. */
void buffer_pool_trim(BufferPool *pool);
