#include "gpu/cuda/kernels.h"

#include "gpu/cuda/stages.h"

namespace
{

/* Small blocks, because one slow item holds its whole block's place while other streams wait for it. */
constexpr unsigned BLOCK_THREADS = 128, BLOCKS_PER_MULTIPROCESSOR = 8;

/* The host does not know how many items a stage has, so a fixed grid strides over them. */
template <Stage stage> __global__ void __launch_bounds__(BLOCK_THREADS) run_stage(Job job)
{
    const uint32_t count = stage_item_count(&job, stage), warps = gridDim.x * BLOCK_THREADS / WARP_LANES;
    const uint32_t thread = blockIdx.x * BLOCK_THREADS + threadIdx.x;
    for (uint32_t item = thread / WARP_LANES; item < count; item += warps) {
        stage_run(&job, stage, item, thread % WARP_LANES);
        __syncwarp();
    }
}

void (*const kernels[STAGE_COUNT])(Job) = {
    run_stage<STAGE_PLAN>,
    run_stage<STAGE_FILTER>,
    run_stage<STAGE_EXPAND>,
    run_stage<STAGE_EVALUATE>,
};

} // namespace

cudaError_t kernels_load(void)
{
    cudaError_t error = cudaSuccess;
    cudaFuncAttributes attributes;
    for (int stage = 0; stage < STAGE_COUNT && error == cudaSuccess; stage++)
        error = cudaFuncGetAttributes(&attributes, reinterpret_cast<const void *>(kernels[stage]));
    return error;
}

cudaError_t kernels_launch(const Job *job, Stage stage, unsigned multiprocessors, cudaStream_t stream)
{
    void *arguments[] = { const_cast<Job *>(job) };
    return cudaLaunchKernel(reinterpret_cast<const void *>(kernels[stage]),
                            dim3(multiprocessors * BLOCKS_PER_MULTIPROCESSOR), dim3(BLOCK_THREADS), arguments,
                            0, stream);
}
