/* The ciphers' kernels, for C. */
#pragma once

#include <cuda_runtime_api.h>

#include "gpu/cipher/layout.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Queues the work on those streams of the job that are of one kind. The job has at least one stream. */
cudaError_t cipher_kernels_launch(const CipherJob *job, CipherKind kind, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
