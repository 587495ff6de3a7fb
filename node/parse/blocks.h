/* Pool memory for libraries, which do not say how large a block was when they release it. */
#pragma once

#include <stddef.h>

/* As malloc(), realloc() and free(). `pool` is a Pool. */
void *block_allocate(void *pool, size_t size);
void *block_resize(void *pool, void *block, size_t size);
void block_release(void *pool, void *block);
