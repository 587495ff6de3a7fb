#include "node/parse/blocks.h"

#include "node/base/memory.h"

/* Each block is preceded by its size, in as many bytes as keep it aligned. */
enum { PREFIX = 16 };

static size_t size_of(const void *block)
{
    size_t size;
    memcpy(&size, (const uint8_t *)block - PREFIX, sizeof size);
    return size;
}

void *block_allocate(void *pool, size_t size)
{
    uint8_t *start = pool_alloc(pool, PREFIX + size);
    return start ? (uint8_t *)memcpy(start, &size, sizeof size) + PREFIX : NULL;
}

void *block_resize(void *pool, void *block, size_t size)
{
    void *resized = block_allocate(pool, size);
    if (resized && block) {
        memcpy(resized, block, size < size_of(block) ? size : size_of(block));
        block_release(pool, block);
    }
    return resized;
}

void block_release(void *pool, void *block)
{
    if (block)
        pool_release(pool, (uint8_t *)block - PREFIX, PREFIX + size_of(block));
}
