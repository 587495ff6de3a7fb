#include "gpu/dispatch/pool.h"

#include <stdatomic.h>
#include <sys/mman.h>

struct Pool {
    GMutex lock;
    PoolBuffer *unused;
    Engine *_Atomic gpu;
};

Pool *pool_new(void)
{
    Pool *pool = g_new0(Pool, 1);
    g_mutex_init(&pool->lock);
    return pool;
}

void pool_free(Pool *pool)
{
    Engine *gpu = pool->gpu;
    while (pool->unused) {
        PoolBuffer *buffer = pool->unused;
        pool->unused = buffer->next;
        if (buffer->pinned)
            gpu->unpin(gpu, buffer->bytes);
        munmap(buffer->bytes, BATCH_MAX_SIZE);
        g_free(buffer);
    }
    g_mutex_clear(&pool->lock);
    g_free(pool);
}

void pool_pin_for(Pool *pool, Engine *gpu)
{
    Engine *none = NULL;
    atomic_compare_exchange_strong(&pool->gpu, &none, gpu);
}

/* Only the pages that a batch reaches become resident, until the buffer is pinned. */
static PoolBuffer *buffer_new(Pool *pool)
{
    void *bytes = mmap(NULL, BATCH_MAX_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        g_error("out of memory for a batch");
    PoolBuffer *buffer = g_new(PoolBuffer, 1);
    *buffer = (PoolBuffer){ .bytes = bytes, .pool = pool };
    return buffer;
}

PoolBuffer *pool_take(Pool *pool)
{
    g_mutex_lock(&pool->lock);
    PoolBuffer *buffer = pool->unused;
    if (buffer)
        pool->unused = buffer->next;
    g_mutex_unlock(&pool->lock);

    buffer = buffer ? buffer : buffer_new(pool);
    pool_refresh(buffer);
    return buffer;
}

void pool_refresh(PoolBuffer *buffer)
{
    Engine *gpu = buffer->pool->gpu;
    if (!gpu || buffer->pin_tried)
        return;
    buffer->pin_tried = true;
    buffer->pinned = gpu->pin(gpu, buffer->bytes, BATCH_MAX_SIZE);
}

void pool_give_back(PoolBuffer *buffer)
{
    Pool *pool = buffer->pool;
    g_mutex_lock(&pool->lock);
    buffer->next = pool->unused;
    pool->unused = buffer;
    g_mutex_unlock(&pool->lock);
}
