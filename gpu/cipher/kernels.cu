/* A warp takes a stream. Only what joins the lanes is here, so that the tests can run the rest on a CPU. */
#include "gpu/cipher/kernels.h"

#include "gpu/cipher/chacha.h"
#include "gpu/cipher/gcm.h"

namespace
{

/* Small blocks spread a batch's few hundred streams over many multiprocessors. */
constexpr unsigned BLOCK_STREAMS = 4, BLOCK_THREADS = BLOCK_STREAMS * CIPHER_LANES;
constexpr unsigned ALL_LANES = 0xffffffff;
/* With more, registers spill, and leave keys in memory that is not wiped. */
constexpr unsigned RESIDENT_BLOCKS = 6;

/* NULL if the warp has none of this kind. */
__device__ CipherStream *own_stream(const CipherJob &job, CipherKind kind)
{
    uint32_t index = blockIdx.x * BLOCK_STREAMS + threadIdx.x / CIPHER_LANES;
    return index < job.stream_count && job.streams[index].kind == kind ? &job.streams[index] : nullptr;
}

/* Every lane gets the result. */
template <size_t count, typename Join> __device__ void join_lanes(uint32_t (&words)[count], Join join)
{
    UNROLLED
    for (uint32_t &word : words)
        for (int distance = CIPHER_LANES / 2; distance > 0; distance /= 2)
            word = join(word, __shfl_xor_sync(ALL_LANES, word, distance));
}

__device__ void conclude(const CipherJob &job, CipherStream *stream, Block tag, uint32_t lane)
{
    __syncwarp(); /* a lane may erase what another wrote */
    if (__any_sync(ALL_LANES, lane == 0 && !stream_conclude(stream, tag))) {
        const Passage passage = passage_of(job.blocks, stream);
        passage_erase(&passage, lane);
    }
}

template <CipherKind kind>
__global__ void __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS) run_gcm(CipherJob job)
{
    __shared__ AesTable table;
    for (uint32_t row = threadIdx.x; row < AES_TABLE_ROWS; row += BLOCK_THREADS)
        aes_table_fill_row(&table, row);
    __syncthreads();

    CipherStream *stream = own_stream(job, kind);
    if (!stream)
        return;
    const uint32_t lane = threadIdx.x % CIPHER_LANES;
    Block tag = gcm_run_lane(job.blocks, stream, &table, aes_rounds(kind), lane);
    join_lanes(tag.words, [](uint32_t a, uint32_t b) { return a ^ b; });
    conclude(job, stream, tag, lane);
}

__global__ void __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS) run_chacha(CipherJob job)
{
    CipherStream *stream = own_stream(job, CIPHER_CHACHA20_POLY1305);
    if (!stream)
        return;
    const uint32_t lane = threadIdx.x % CIPHER_LANES;
    Block pad;
    Residue sum = chacha_run_lane(job.blocks, stream, lane, &pad);
    join_lanes(sum.limbs, [](uint32_t a, uint32_t b) { return a + b; });
    conclude(job, stream, poly1305_tag(sum, pad), lane);
}

void (*const kernels[CIPHER_KIND_COUNT])(CipherJob) = {
    run_gcm<CIPHER_AES_128_GCM>,
    run_gcm<CIPHER_AES_256_GCM>,
    run_chacha,
};

} // namespace

cudaError_t cipher_kernels_launch(const CipherJob *job, CipherKind kind, cudaStream_t stream)
{
    void *arguments[] = { const_cast<CipherJob *>(job) };
    return cudaLaunchKernel(reinterpret_cast<const void *>(kernels[kind]),
                            dim3((job->stream_count + BLOCK_STREAMS - 1) / BLOCK_STREAMS),
                            dim3(BLOCK_THREADS), arguments, 0, stream);
}
