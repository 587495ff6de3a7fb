#include "gpu/dispatch/pool.h"

#include "proto/large.h"

struct BufferPool {
    GMutex lock;                    /* guards all that follows */
    PoolBuffer *settled, *unpinned; /* those that are not in use, by `pin_tried` */
    Engine *gpu;
    GThreadPool *pinner; /* one thread, once there is a GPU. Each task has it pin one unused buffer */
};

BufferPool *buffer_pool_new(void)
{
    BufferPool *pool = g_new0(BufferPool, 1);
    g_mutex_init(&pool->lock);
    return pool;
}

static PoolBuffer *pop(PoolBuffer **list)
{
    PoolBuffer *buffer = *list;
    if (buffer)
        *list = buffer->next;
    return buffer;
}

static PoolBuffer *pop_any(BufferPool *pool)
{
    return pop(pool->settled ? &pool->settled : &pool->unpinned);
}

void buffer_pool_free(BufferPool *pool)
{
    if (pool->pinner)
        g_thread_pool_free(pool->pinner, true, true);
    for (PoolBuffer *buffer; (buffer = pop_any(pool));) {
        if (buffer->pinned)
            pool->gpu->unpin(pool->gpu, buffer->bytes);
        g_aligned_free(buffer->bytes);
        g_free(buffer);
    }
    g_mutex_clear(&pool->lock);
    g_free(pool);
}

/* The driver holds a lock while it pins, so the pages are made first. */
void buffer_pool_pin(PoolBuffer *buffer)
{
    enum { SMALL_PAGE = 4096 };
    g_mutex_lock(&buffer->pool->lock);
    Engine *gpu = buffer->pool->gpu;
    g_mutex_unlock(&buffer->pool->lock);
    if (!gpu || buffer->pin_tried)
        return;
    for (size_t i = 0; i < BATCH_MAX_SIZE; i += SMALL_PAGE)
        buffer->bytes[i] = 0;
    buffer->pin_tried = true;
    buffer->pinned = gpu->pin(gpu, buffer->bytes, BATCH_MAX_SIZE);
}

static void pin_unused(void *task G_GNUC_UNUSED, void *data)
{
    BufferPool *pool = data;
    g_mutex_lock(&pool->lock);
    PoolBuffer *buffer = pop(&pool->unpinned);
    g_mutex_unlock(&pool->lock);
    if (buffer) {
        buffer_pool_pin(buffer);
        buffer_pool_give_back(buffer);
    }
}

void buffer_pool_pin_for(BufferPool *pool, Engine *gpu)
{
    g_mutex_lock(&pool->lock);
    if (!pool->gpu) {
        pool->gpu = gpu;
        pool->pinner = g_thread_pool_new(pin_unused, pool, 1, true, NULL);
    }
    g_mutex_unlock(&pool->lock);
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
    PoolBuffer *buffer = pop_any(pool);
    g_mutex_unlock(&pool->lock);
    return buffer ? buffer : buffer_new(pool);
}

void buffer_pool_give_back(PoolBuffer *buffer)
{
    BufferPool *pool = buffer->pool;
    PoolBuffer **list = buffer->pin_tried ? &pool->settled : &pool->unpinned;
    g_mutex_lock(&pool->lock);
    buffer->next = *list;
    *list = buffer;
    if (!buffer->pin_tried && pool->pinner)
        g_thread_pool_push(pool->pinner, pool, NULL);
    g_mutex_unlock(&pool->lock);
}

void buffer_pool_trim(BufferPool *pool)
{
    g_mutex_lock(&pool->lock);
    for (const PoolBuffer *buffer = pool->unpinned; buffer; buffer = buffer->next)
        madvise(buffer->bytes, BATCH_MAX_SIZE, MADV_DONTNEED);
    g_mutex_unlock(&pool->lock);
}
