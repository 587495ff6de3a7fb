/*
 * A channel is one CUDA stream with the memory to match one batch at a time. While one channel copies, others
 * run their kernels. A channel belongs to one thread, which has chosen the device and sleeps while it waits.
 */
#pragma once

#include "gpu/chore.h"
#include "gpu/cuda/kernels.h"

/* Returns from the function if a CUDA call fails. */
#define CUDA_TRY(call)                    \
    do {                                  \
        cudaError_t tried_error = (call); \
        if (tried_error != cudaSuccess)   \
            return tried_error;           \
    } while (0)

/* A matcher's tables on a device. */
typedef struct {
    void *program, *index;
} DeviceTables;

/* Zeroed at first. */
typedef struct {
    unsigned multiprocessors;
    cudaStream_t stream;
    cudaEvent_t done;
    void *batch, *tiles, *lists; /* on the device */
    void *answer;                /* pinned, on the host */
    uint32_t room;               /* the capacity that `lists` was made for */
    uint32_t capacity;           /* for the next job */
} Channel;

/* Whether or not this succeeds, channel_close() must follow. */
cudaError_t channel_open(Channel *channel, unsigned multiprocessors);
void channel_close(Channel *channel);

/* Returns once any channel of the device can use the tables. Even after a failure, they must be freed. */
cudaError_t channel_upload(Channel *channel, const Matcher *matcher, DeviceTables *tables);
void device_tables_free(DeviceTables *tables);

/*
 * Adds the batch's matches to `report`, and the candidates that need a CPU to `undecided`. Whatever the
 * outcome, nothing reads the batch afterwards. cudaErrorMemoryAllocation means only that it has too many
 * candidates.
 */
cudaError_t channel_match(Channel *channel, const DeviceTables *tables, const BatchHeader *batch,
                          Report *report, Report *undecided);

/* The same for the batch that the channel matched last, which is still on the device. */
cudaError_t channel_rematch(Channel *channel, const DeviceTables *tables, Report *report, Report *undecided);

cudaError_t channel_do_chore(Channel *channel, Chore *chore);
