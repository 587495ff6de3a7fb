/*
 * Memory whose size traffic chooses: a capped pool for one thread, and a byte buffer that grows in one.
 * Running out is an answer (NULL or false) for the caller to count, never an abort.
 */
#pragma once

#include "proto/bytes.h"

typedef struct Pool Pool;

/* The blocks in use never add up to more than `cap` bytes. With the spare ones, half as much again. */
Pool *pool_new(size_t cap);
/* Every block must have been released. */
void pool_free(Pool *pool);

/* Aligned to 16 bytes. Until half of the cap was needed, blocks of 64 bytes or more are aligned to 64. */
void *pool_alloc(Pool *pool, size_t size);
void *pool_alloc0(Pool *pool, size_t size);
/* `size` is what was asked for. NULL is ignored. */
void pool_release(Pool *pool, void *block, size_t size);
size_t pool_used(const Pool *pool);
size_t pool_cap(const Pool *pool);

/* What one owner, such as a flow, has allocated and not released. */
typedef struct {
    ptrdiff_t bytes;
} PoolAccount;

/* Books all that follows to `account`, or with NULL to nobody. Returns the account until now. */
PoolAccount *pool_charge(Pool *pool, PoolAccount *account);
PoolAccount *pool_account(const Pool *pool);

/* All zeros is an empty store. */
typedef struct {
    uint8_t *at;
    uint32_t length, capacity;
} Store;

bool store_grow(Store *store, Pool *pool, size_t more);

/* Makes room for `more` bytes after `length`. This may move the bytes. */
static inline bool store_reserve(Store *store, Pool *pool, size_t more)
{
    return more <= store->capacity - store->length || store_grow(store, pool, more);
}

static inline bool store_append(Store *store, Pool *pool, Bytes bytes)
{
    if (bytes.length == 0)
        return true;
    if (!store_reserve(store, pool, bytes.length))
        return false;
    memcpy(store->at + store->length, bytes.at, bytes.length);
    store->length += (uint32_t)bytes.length;
    return true;
}

static inline Bytes store_bytes(const Store *store)
{
    return (Bytes){ store->at, store->length };
}

/* Forgets the first `count` bytes, which the store must hold. */
void store_drop(Store *store, size_t count);
/* Moves the bytes to a smaller block if that frees a third or more, and memory allows. */
void store_shrink(Store *store, Pool *pool);
/* Gives the memory back, leaving an empty store. */
void store_clear(Store *store, Pool *pool);
