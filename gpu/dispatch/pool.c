#include "gpu/dispatch/pool.h"

#include <stdatomic.h>

#include "proto/large.h"

struct BufferPool {
    GMutex lock;
    PoolBuffer *unused;
    Engine *_Atomic gpu;
};

BufferPool *buffer_pool_new(void)
{
    BufferPool *pool = g_new0(BufferPool, 1);
    g_mutex_init(&pool->lock);
    return pool;
}

void buffer_pool_free(BufferPool *pool)
{
    Engine *gpu = pool->gpu;
    while (pool->unused) {
        PoolBuffer *buffer = pool->unused;
        pool->unused = buffer->next;
        if (buffer->pinned)
            gpu->unpin(gpu, buffer->bytes);
        g_aligned_free(buffer->bytes);
        g_free(buffer);
    }
    g_mutex_clear(&pool->lock);
    g_free(pool);
}

void buffer_pool_pin_for(BufferPool *pool, Engine *gpu)
{
    Engine *none = NULL;
    atomic_compare_exchange_strong(&pool->gpu, &none, gpu);
}

/* Huge pages spare misses of the TLB, and pinning takes a time for each page. */
static PoolBuffer *buffer_new(BufferPool *pool)
{
    void *bytes = huge_alloc(BATCH_MAX_SIZE);
    PoolBuffer *buffer = g_new(PoolBuffer, 1);
    *buffer = (PoolBuffer){ .bytes = bytes, .pool = pool };
    return buffer;
}

PoolBuffer *buffer_pool_take(BufferPool *pool)
{
    g_mutex_lock(&pool->lock);
    PoolBuffer *buffer = pool->unused;
    if (buffer)
        pool->unused = buffer->next;
    g_mutex_unlock(&pool->lock);

    buffer = buffer ? buffer : buffer_new(pool);
    buffer_pool_refresh(buffer);
    return buffer;
}

void buffer_pool_refresh(PoolBuffer *buffer)
{
    Engine *gpu = buffer->pool->gpu;
    if (!gpu || buffer->pin_tried)
        return;
    buffer->pin_tried = true;
    buffer->pinned = gpu->pin(gpu, buffer->bytes, BATCH_MAX_SIZE);
}

void buffer_pool_give_back(PoolBuffer *buffer)
{
    BufferPool *pool = buffer->pool;
    g_mutex_lock(&pool->lock);
    buffer->next = pool->unused;
    pool->unused = buffer;
    g_mutex_unlock(&pool->lock);
}
