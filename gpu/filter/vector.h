/* The host's search of a whole span, with the q-gram kernel that suits its processor. */
#pragma once

#include "gpu/filter/scan.h"

enum { KERNEL_MAX_BLOCKS = 128 };

/* Does as qgram_mark() for each of `count` blocks, which are at most KERNEL_MAX_BLOCKS. */
typedef void QgramKernel(const uint16_t *words, uint32_t shift, const uint8_t *text, uint32_t count,
                         uint32_t *marks);

typedef enum { VECTORS_NONE, VECTORS_AVX2, VECTORS_AVX512, VECTORS_COUNT } Vectors;

/* NULL if this processor lacks the instructions. */
QgramKernel *qgram_kernel(Vectors vectors);
QgramKernel *qgram_best_kernel(void);

/* Finds what filter_scan() finds in all of scan_extent(). */
void filter_scan_span(const SpanScan *scan, const Filter *filter, QgramKernel *kernel);
