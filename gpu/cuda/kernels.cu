#include "gpu/cuda/kernels.h"

#include "gpu/stages/stages.h"

/* Without this, each thread would copy the job in order to point to it. */
#if __CUDA_ARCH__ >= 700 && defined(__grid_constant__)
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

namespace
{

/* Items differ in cost, and the host does not know how many there are, so each block fetches its next. */
__device__ uint32_t next_item(const DeviceJob *job, Stage stage)
{
    __shared__ uint32_t next;
    if (threadIdx.x == 0)
        next = gridDim.x + atomicAdd(&job->totals->taken[stage], 1);
    __syncthreads();
    uint32_t item = next;
    __syncthreads();
    return item;
}

#define AS_KERNEL(stage, name, Room, threads, bytes)                              \
    __global__ void __launch_bounds__(threads) name(const IN_PLACE DeviceJob job) \
    {                                                                             \
        __shared__ Room room;                                                     \
        for (uint32_t item = blockIdx.x; stage_##name(&job, &room, item);)        \
            item = next_item(&job, stage);                                        \
    }
STAGES(AS_KERNEL)

#define AS_ROW(stage, name, Room, threads, bytes) { name, threads, bytes },
const struct {
    void (*function)(DeviceJob);
    unsigned threads, item_bytes;
} kernels[STAGE_COUNT] = { STAGES(AS_ROW) };

} // namespace

cudaError_t kernels_load(DeviceShape *shape)
{
    cudaError_t error = cudaSuccess;
    for (int stage = 0; stage < STAGE_COUNT && error == cudaSuccess; stage++) {
        int blocks = 0;
        error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernels[stage].function,
                                                              kernels[stage].threads, 0);
        shape->blocks[stage] = blocks * shape->multiprocessors;
    }
    return error;
}

cudaError_t kernels_launch(const DeviceJob *job, Stage stage, const DeviceShape *shape, cudaStream_t stream)
{
    void *arguments[] = { const_cast<DeviceJob *>(job) };
    unsigned blocks = least(parts_of(job->size, kernels[stage].item_bytes), shape->blocks[stage]);
    return cudaLaunchKernel(reinterpret_cast<const void *>(kernels[stage].function), dim3(blocks),
                            dim3(kernels[stage].threads), arguments, 0, stream);
}
