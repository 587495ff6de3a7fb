/* The kernels, for C. Both functions act on the calling thread's device. */
#pragma once

#include <cuda_runtime_api.h>

#include "gpu/stages/job.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    unsigned multiprocessors;
    unsigned blocks[STAGE_COUNT]; /* how many of each kernel's it runs at once */
} DeviceShape;

/* Sets the shape's blocks. Fails if the program holds no code that the device can run. */
cudaError_t kernels_load(DeviceShape *shape);

/* Queues one stage of a job that has a batch. */
cudaError_t kernels_launch(const DeviceJob *job, Stage stage, const DeviceShape *shape, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
