/* The C library's heap. */
#pragma once

#include <malloc.h>

/* Gives back what compiling or a scan has freed, which would otherwise stay with the process for good. */
static inline void heap_trim(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

/*
 * For a process that runs one scan after another. heap_trim() misses the end of each thread's heap, and glibc
 * keeps more there once it has seen large blocks freed, unless these two are set.
 */
static inline void heap_keep_little(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
#endif
}
