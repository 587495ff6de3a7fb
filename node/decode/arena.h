/* Memory that is handed out in order and taken back all at once. What it hands out never moves. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { ARENA_BLOCK_SIZE = 128 * 1024 };

typedef struct ArenaBlock ArenaBlock;

/* All zeros is an empty arena. */
typedef struct {
    ArenaBlock *first, *current;
    uint8_t *at;
    size_t left;
    uint8_t *borrowed;
    size_t borrowed_size;
} Arena;

/* An arena that first uses up this memory, which is aligned to 16. */
static inline Arena arena_over(void *memory, size_t size)
{
    return (Arena){ .at = memory, .left = size, .borrowed = memory, .borrowed_size = size };
}

void arena_next_block(Arena *arena);

/* At most ARENA_BLOCK_SIZE bytes, aligned to 16. */
static inline void *arena_alloc(Arena *arena, size_t size)
{
    size = (size + 15) & ~(size_t)15;
    if (size > arena->left)
        arena_next_block(arena);
    arena->at += size;
    arena->left -= size;
    return arena->at - size;
}

/* Takes everything back, and keeps enough blocks for ordinary use to allocate no more. */
void arena_reset(Arena *arena);
void arena_clear(Arena *arena);
