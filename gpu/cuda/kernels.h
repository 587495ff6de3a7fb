/* The kernels, for C. Both functions act on the calling thread's device. */
#pragma once

#include <cuda_runtime_api.h>

#include "gpu/cuda/job.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fails if the program holds no code that the device can run. */
cudaError_t kernels_load(void);

/* Queues one stage of a job, on a grid that suits a device with this many multiprocessors. */
cudaError_t kernels_launch(const Job *job, Stage stage, unsigned multiprocessors, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
