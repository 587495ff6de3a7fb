/*
 * The buffers that batches are built or received in. The pool grows on demand, and the depth of queues and
 * the credits of engines bound it. Safe to use from any thread.
 */
#pragma once

#include "gpu/engine.h"

typedef struct Pool Pool;

struct PoolBuffer {
    uint8_t *bytes; /* BATCH_MAX_SIZE of them, aligned to a page */
    Pool *pool;
    PoolBuffer *next;
    bool pin_tried, pinned;
};

Pool *pool_new(void);
/* Every buffer must be back. */
void pool_free(Pool *pool);

/* From now on each buffer is pinned when it is taken. The GPU outlives the pool. */
void pool_pin_for(Pool *pool, Engine *gpu);

/* The buffer that was used last, which is the likeliest to be in a cache. */
PoolBuffer *pool_take(Pool *pool);
/* Pins a buffer that was kept since before a GPU started. */
void pool_refresh(PoolBuffer *buffer);
void pool_give_back(PoolBuffer *buffer);
