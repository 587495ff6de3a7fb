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
