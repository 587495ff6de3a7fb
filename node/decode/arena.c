#include "node/decode/arena.h"

#include <glib.h>
#include <stdalign.h>

enum { BLOCKS_KEPT = 32 };

struct ArenaBlock {
    ArenaBlock *next;
    alignas(16) uint8_t bytes[ARENA_BLOCK_SIZE];
};

void arena_next_block(Arena *arena)
{
    ArenaBlock **link = arena->current ? &arena->current->next : &arena->first;
    if (!*link) {
        *link = g_new(ArenaBlock, 1);
        (*link)->next = NULL;
    }
    arena->current = *link;
    arena->at = arena->current->bytes;
    arena->left = ARENA_BLOCK_SIZE;
}

static void keep_blocks(Arena *arena, unsigned count)
{
    ArenaBlock **link = &arena->first;
    for (; *link && count > 0; count--)
        link = &(*link)->next;
    while (*link) {
        ArenaBlock *spare = *link;
        *link = spare->next;
        g_free(spare);
    }
    arena->current = NULL;
    arena->at = arena->borrowed;
    arena->left = arena->borrowed_size;
}

void arena_reset(Arena *arena)
{
    keep_blocks(arena, BLOCKS_KEPT);
}

void arena_clear(Arena *arena)
{
    keep_blocks(arena, 0);
}
