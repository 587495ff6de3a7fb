/* The q-gram filter's look-ups on a CPU, in a kernel for each width of vector. */
#pragma once

#include "gpu/filter/qgram.h"

enum { KERNEL_MAX_BLOCKS = 128, BLOCK_PLACES = QGRAM_BLOCK / QGRAM_STRIDE };

/* One or more blocks in a row. */
typedef struct {
    const uint8_t *text;
    uint32_t block_count;
} Piece;

/*
 * Does as qgram_mark() for the blocks of each piece in turn, which are 1 to KERNEL_MAX_BLOCKS in all, but
 * gives one bit for each place.
 */
typedef void QgramKernel(const uint16_t *words, uint32_t shift, const Piece *pieces, uint32_t count,
                         uint16_t marks[KERNEL_MAX_BLOCKS]);

typedef enum { VECTORS_NONE, VECTORS_AVX2, VECTORS_AVX512, VECTORS_COUNT } Vectors;

/* NULL for VECTORS_NONE, or if this processor lacks the instructions. */
QgramKernel *qgram_kernel(Vectors vectors);
QgramKernel *qgram_best_kernel(void);
