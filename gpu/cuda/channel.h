/*
 * A channel is one CUDA stream with the memory to match one group of batches at a time. While one channel
 * copies, others run their kernels. A channel belongs to one thread, which has chosen the device and sleeps
 * while it waits.
 */
#pragma once

#include "gpu/cuda/kernels.h"
#include "gpu/engine/engine.h"

/* Returns from the function if a CUDA call fails. */
#define CUDA_TRY(call)                    \
    do {                                  \
        cudaError_t tried_error = (call); \
        if (tried_error != cudaSuccess)   \
            return tried_error;           \
    } while (0)

enum { CHANNEL_COUNT = 4 }; /* of each device */

/* Attempts that share their launches and one wait: batches under one matcher, or chores. Zeroed at first. */
typedef struct {
    Attempt *attempts[JOB_MAX_BATCHES];
    unsigned count;
    uint32_t size; /* of the job's memory */
} Group;

/* False if the attempt must wait for another group. An empty one takes any. */
bool group_add(Group *group, Attempt *attempt);

/* Zeroed at first. */
typedef struct {
    DeviceShape shape;
    cudaStream_t stream;
    cudaEvent_t done;
    void *memory, *tiling, *lists; /* on the device */
    void *answer;                  /* pinned, on the host */
    uint32_t room;                 /* the capacity that `lists` was made for */
    uint32_t growth;               /* how often the usual capacity is grown for the next job */
} CudaChannel;

/* Whether or not this succeeds, channel_close() must follow. */
cudaError_t channel_open(CudaChannel *channel, const DeviceShape *shape);
void channel_close(CudaChannel *channel);

/* Returns once any channel of the device can use the tables. Even after a failure, they must be freed. */
cudaError_t channel_upload(CudaChannel *channel, Matcher *matcher, DeviceTables *tables);
void device_tables_free(DeviceTables *tables);

/*
 * Sets the report and the undecided candidates of each attempt. Whatever the outcome, nothing reads the
 * batches afterwards. cudaErrorMemoryAllocation means only that together they have too many candidates, tiles
 * or marks.
 */
cudaError_t channel_match(CudaChannel *channel, const DeviceTables *tables, const Group *group);

/* The same for the group that the channel matched last, which is still on the device. */
cudaError_t channel_rematch(CudaChannel *channel, const DeviceTables *tables, const Group *group);

cudaError_t channel_do_chores(CudaChannel *channel, const Group *group);
