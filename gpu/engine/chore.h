/* Work other than matching, which shares the GPUs' streams and the pool of pinned buffers. */
#pragma once

#include <stdbool.h>

#include "proto/batch.h"

enum { CHORE_MEMORY_SIZE = 2 * BATCH_MAX_SIZE };

typedef struct {
    void *stream; /* a cudaStream_t of the calling thread's device */
    void *memory; /* CHORE_MEMORY_SIZE bytes on it, aligned to 256, with whatever was left there */
    unsigned multiprocessors;
} ChorePlace;

/* The first member of its owner's structure. Both functions run on a thread of the GPU, and must not wait. */
typedef struct Chore Chore;
struct Chore {
    /* Queues copies and kernels, and returns a cudaError_t. Several chores may use one place in turn. */
    int (*enqueue)(Chore *chore, const ChorePlace *place);

    /* Called once, when nothing that it queued runs any more. Unless `is_done`, its output is worthless. */
    void (*finish)(Chore *chore, bool is_done);
};
