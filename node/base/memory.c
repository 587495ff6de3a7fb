#include "node/base/memory.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "node/base/prefetch.h"
#include "proto/large.h"

/*
 * Blocks come in classes, four for each doubling of size, cut from slabs of one huge page. A released block
 * is the next to be handed out, while it is still in the cache. Larger blocks come from the C library, and so
 * do all under AddressSanitizer, which then sees each one.
 *
 * A class that has none left cuts up a spare block of a larger one before it takes a new slab. Blocks never
 * grow together again, so traffic whose sizes drift upwards would fill the cap once for each class. The slabs
 * therefore stop at half of the cap. Further blocks are borrowed from the C library, which joins free ones.
 */
enum { SLAB_SIZE = HUGE_PAGE, SMALLEST_CUT_UP = 12 << 10, CLASS_COUNT = 80 };

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
enum { LARGEST_POOLED = 0 };
#else
enum { LARGEST_POOLED = 256 << 10 };
#endif

typedef struct Link {
    struct Link *next;
} Link;

struct Pool {
    Link *released[CLASS_COUNT];
    GHashTable *slabs; /* a set, which frees them */
    uint8_t *uncut;    /* the rest of a slab or a spare block, from which new blocks come */
    size_t uncut_size;
    size_t used, cap;
    PoolAccount *account, nobody;
    size_t borrowed; /* how many blocks of a class are outside the slabs */
};

typedef struct {
    unsigned index;
    size_t size;
} SizeClass;

static inline SizeClass size_class(size_t size)
{
    if (size <= CACHE_LINE / 2)
        return (SizeClass){ 0, CACHE_LINE / 2 };
    unsigned shift = g_bit_storage((size - 1) | (8 * CACHE_LINE - 1)) - 3; /* a step is a line or more */
    unsigned steps = (unsigned)((size - 1) >> shift) + 1;
    return (SizeClass){ 4 * (shift - g_bit_storage(CACHE_LINE - 1)) + steps, (size_t)steps << shift };
}

static size_t size_of_class(unsigned index)
{
    if (index <= 8)
        return index ? index * CACHE_LINE : CACHE_LINE / 2;
    return (size_t)((index - 1) % 4 + 5) * CACHE_LINE << ((index - 1) / 4 - 1);
}

static bool is_pooled(size_t size)
{
    return size > 0 && size <= LARGEST_POOLED;
}

static size_t block_size(size_t size)
{
    return is_pooled(size) ? size_class(size).size : size;
}

static guint hash_slab(const void *slab)
{
    return (guint)((uintptr_t)slab / SLAB_SIZE);
}

Pool *pool_new(size_t cap)
{
    Pool *pool = g_new0(Pool, 1);
    pool->slabs = g_hash_table_new_full(hash_slab, NULL, free, NULL);
    pool->cap = cap;
    pool->account = &pool->nobody;
    return pool;
}

void pool_free(Pool *pool)
{
    if (!pool)
        return;
    g_warn_if_fail(pool->used == 0);
    g_hash_table_unref(pool->slabs);
    g_free(pool);
}

static void *pop_released(Pool *pool, unsigned index)
{
    Link *block = pool->released[index];
    if (block) {
        pool->released[index] = block->next;
        __builtin_prefetch(block->next);
    }
    return block;
}

static void push_released(Pool *pool, unsigned index, Link *block)
{
    block->next = pool->released[index];
    pool->released[index] = block;
}

/* Blocks are cut from the start. Those of half a line come from the end, so that the others stay aligned. */
static void *cut(Pool *pool, size_t size)
{
    pool->uncut_size -= size;
    if (size < CACHE_LINE)
        return pool->uncut + pool->uncut_size;
    pool->uncut += size;
    return pool->uncut - size;
}

/* What was left of the last memory becomes one more spare block. */
static void cut_next_from(Pool *pool, uint8_t *memory, size_t size)
{
    if (pool->uncut_size >= CACHE_LINE) {
        unsigned index = size_class(pool->uncut_size + 1).index - 1;
        push_released(pool, index, cut(pool, size_of_class(index)));
    }
    pool->uncut = memory;
    pool->uncut_size = size;
}

/* The last spare block of a class is left, as that one is in use all the time. */
static bool take_up_spare(Pool *pool, size_t size)
{
    for (unsigned index = size_class(MAX(size, SMALLEST_CUT_UP)).index; index < CLASS_COUNT; index++) {
        Link *first = pool->released[index], *spare = first ? first->next : NULL;
        if (spare) {
            first->next = spare->next;
            cut_next_from(pool, (uint8_t *)spare, size_of_class(index));
            return true;
        }
    }
    return false;
}

static bool add_slab(Pool *pool)
{
    size_t count = g_hash_table_size(pool->slabs);
    uint8_t *slab = count * SLAB_SIZE >= pool->cap / 2 ? NULL : aligned_alloc(SLAB_SIZE, SLAB_SIZE);
    if (!slab)
        return false;
    if (count > 0) /* a small scan should not pay for clearing a huge page */
        madvise(slab, SLAB_SIZE, MADV_HUGEPAGE);
    g_hash_table_add(pool->slabs, slab);
    cut_next_from(pool, slab, SLAB_SIZE);
    return true;
}

/* Whole huge pages are tables, which are read at random. */
static void *take_from_library(size_t size)
{
    void *block;
    bool is_huge = size % HUGE_PAGE == 0;
    if (posix_memalign(&block, is_huge ? HUGE_PAGE : CACHE_LINE, size) != 0)
        return NULL;
    if (is_huge)
        madvise(block, size, MADV_HUGEPAGE);
    return block;
}

/* Not aligned to a line, as the library would find no use for the gaps between such blocks. */
static void *borrow(Pool *pool, size_t size)
{
    void *block = malloc(size);
    pool->borrowed += block != NULL;
    return block;
}

static bool is_borrowed(const Pool *pool, uint8_t *block)
{
    return pool->borrowed > 0 && !g_hash_table_contains(pool->slabs, block - (uintptr_t)block % SLAB_SIZE);
}

static void *take_pooled(Pool *pool, SizeClass class)
{
    void *block = pop_released(pool, class.index);
    if (block)
        return block;
    if (class.size > pool->uncut_size && !take_up_spare(pool, class.size) && !add_slab(pool))
        return borrow(pool, class.size);
    return cut(pool, class.size);
}

void *pool_alloc(Pool *pool, size_t size)
{
    size_t cost = block_size(size);
    if (cost > pool->cap - pool->used)
        return NULL;
    void *block = is_pooled(size) ? take_pooled(pool, size_class(size)) : take_from_library(size);
    if (block) {
        pool->used += cost;
        pool->account->bytes += (ptrdiff_t)cost;
    }
    return block;
}

void *pool_alloc0(Pool *pool, size_t size)
{
    void *block = pool_alloc(pool, size);
    return block ? memset(block, 0, size) : NULL;
}

void pool_release(Pool *pool, void *block, size_t size)
{
    if (!block)
        return;
    size_t cost = block_size(size);
    pool->used -= cost;
    pool->account->bytes -= (ptrdiff_t)cost;
    if (!is_pooled(size) || is_borrowed(pool, block)) {
        pool->borrowed -= is_pooled(size);
        free(block);
        return;
    }
    push_released(pool, size_class(size).index, block);
}

size_t pool_used(const Pool *pool)
{
    return pool->used;
}

size_t pool_cap(const Pool *pool)
{
    return pool->cap;
}

PoolAccount *pool_charge(Pool *pool, PoolAccount *account)
{
    PoolAccount *former = pool->account;
    pool->account = account ? account : &pool->nobody;
    return former;
}

PoolAccount *pool_account(const Pool *pool)
{
    return pool->account;
}

bool store_grow(Store *store, Pool *pool, size_t more)
{
    if (more > INT32_MAX - store->length)
        return false;
    size_t capacity = block_size(MAX(store->length + more, 2 * (size_t)store->length));
    uint8_t *at = pool_alloc(pool, capacity);
    if (!at)
        return false;
    if (store->length)
        memcpy(at, store->at, store->length);
    pool_release(pool, store->at, store->capacity);
    store->at = at;
    store->capacity = (uint32_t)capacity;
    return true;
}

void store_drop(Store *store, size_t count)
{
    store->length -= (uint32_t)count;
    if (store->length)
        memmove(store->at, store->at + count, store->length);
}

void store_shrink(Store *store, Pool *pool)
{
    Store smaller = { 0 };
    if (block_size(store->length) > store->capacity - store->capacity / 3 ||
        !store_append(&smaller, pool, store_bytes(store)))
        return;
    store_clear(store, pool);
    *store = smaller;
}

void store_clear(Store *store, Pool *pool)
{
    pool_release(pool, store->at, store->capacity);
    *store = (Store){ 0 };
}
