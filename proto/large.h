/*
 * Blocks of many megabytes that are filled at once. Faulting them in page by page costs more than filling
 * them.
 */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static inline size_t in_whole_huge_pages(size_t size)
{
    return (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

/* For a buffer that is used over and over. `size` is whole huge pages. It is freed with g_aligned_free(). */
static inline void *huge_alloc(size_t size)
{
    void *block = g_aligned_alloc(1, size, HUGE_PAGE);
    madvise(block, size, MADV_HUGEPAGE);
    return block;
}

/* Zeroed, on huge pages where the system has them, and freed with g_free(). */
static inline void *large_alloc0(size_t size)
{
    uint8_t *block = g_malloc0(size);
    size_t head = -(uintptr_t)block % HUGE_PAGE;
    if (size >= head + HUGE_PAGE)
        madvise(block + head, (size - head) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return block;
}
