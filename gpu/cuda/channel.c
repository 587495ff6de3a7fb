#include "gpu/cuda/channel.h"

enum {
    MIN_CAPACITY = 1 << 15,
    MAX_CAPACITY = 1 << 21,
    GROWTH = 4,
    ANSWER_RESULTS = 1 << 12, /* the results that one copy brings back */
};

/* On the device the results follow the totals in the same way, so one copy is usually enough. */
typedef struct {
    Totals totals;
    Match results[ANSWER_RESULTS];
} Answer;

static size_t set_size(uint32_t capacity)
{
    return (size_t)capacity * SLOTS_PER_PAIR * sizeof(uint64_t);
}

static cudaError_t make_room(Channel *channel, uint32_t capacity)
{
    if (capacity <= channel->room)
        return cudaSuccess;
    void *lists = NULL;
    CUDA_TRY(cudaMalloc(&lists,
                        set_size(capacity) + sizeof(Totals) + capacity * (sizeof(Match) + 2 * sizeof(Pair))));
    void *old = channel->lists;
    channel->lists = lists;
    channel->room = capacity;
    return old ? cudaFree(old) : cudaSuccess;
}

cudaError_t channel_open(Channel *channel, unsigned multiprocessors)
{
    channel->multiprocessors = multiprocessors;
    channel->capacity = MIN_CAPACITY;
    CUDA_TRY(cudaStreamCreateWithFlags(&channel->stream, cudaStreamNonBlocking));
    CUDA_TRY(cudaEventCreateWithFlags(&channel->done, cudaEventBlockingSync | cudaEventDisableTiming));
    CUDA_TRY(cudaMalloc(&channel->batch, CHORE_MEMORY_SIZE));
    CUDA_TRY(cudaMalloc(&channel->tiles, MAX_TILES * sizeof(Tile)));
    CUDA_TRY(cudaMallocHost(&channel->answer, sizeof(Answer)));
    return make_room(channel, MIN_CAPACITY);
}

void channel_close(Channel *channel)
{
    cudaFree(channel->lists);
    cudaFree(channel->tiles);
    cudaFree(channel->batch);
    if (channel->answer)
        cudaFreeHost(channel->answer);
    if (channel->done)
        cudaEventDestroy(channel->done);
    if (channel->stream)
        cudaStreamDestroy(channel->stream);
    *channel = (Channel){ 0 };
}

static cudaError_t wait_for_stream(const Channel *channel)
{
    CUDA_TRY(cudaEventRecord(channel->done, channel->stream));
    return cudaEventSynchronize(channel->done);
}

/* A failure may leave earlier copies under way. */
static cudaError_t settle(const Channel *channel, cudaError_t error)
{
    if (error != cudaSuccess)
        cudaStreamSynchronize(channel->stream);
    return error;
}

static cudaError_t upload(const Channel *channel, const void *block, size_t size, void **copy)
{
    CUDA_TRY(cudaMalloc(copy, size));
    CUDA_TRY(cudaMemcpyAsync(*copy, block, size, cudaMemcpyHostToDevice, channel->stream));
    return wait_for_stream(channel);
}

cudaError_t channel_upload(Channel *channel, const Matcher *matcher, DeviceTables *tables)
{
    const Program *program = matcher_program(matcher);
    const Index *index = matcher_index(matcher);
    CUDA_TRY(settle(channel, upload(channel, program, program->size, &tables->program)));
    return settle(channel, upload(channel, index, index->size, &tables->index));
}

void device_tables_free(DeviceTables *tables)
{
    cudaFree(tables->program);
    cudaFree(tables->index);
}

/* The totals follow the set, so that one call zeroes both. */
static Job job_for(const Channel *channel, const DeviceTables *tables, uint32_t capacity)
{
    Job job = {
        .program = tables->program,
        .index = tables->index,
        .batch = channel->batch,
        .tiles = channel->tiles,
        .listed = channel->lists,
        .capacity = capacity,
    };
    job.totals = (Totals *)((uint8_t *)channel->lists + set_size(capacity));
    job.results = (Match *)(job.totals + 1);
    job.hits = (Pair *)(job.results + capacity);
    job.candidates = job.hits + capacity;
    return job;
}

static cudaError_t run_job(const Channel *channel, const Job *job)
{
    CUDA_TRY(cudaMemsetAsync(job->listed, 0, set_size(job->capacity) + sizeof(Totals), channel->stream));
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        CUDA_TRY(kernels_launch(job, stage, channel->multiprocessors, channel->stream));
    CUDA_TRY(cudaMemcpyAsync(channel->answer, job->totals, sizeof(Answer), cudaMemcpyDeviceToHost,
                             channel->stream));
    return wait_for_stream(channel);
}

static cudaError_t collect(const Channel *channel, const Job *job, Report *report, Report *undecided)
{
    Answer *answer = channel->answer;
    for (uint32_t i = 0; i < answer->totals.results; i++) {
        if (i > 0 && i % ANSWER_RESULTS == 0) {
            CUDA_TRY(cudaMemcpyAsync(answer->results, job->results + i, sizeof answer->results,
                                     cudaMemcpyDeviceToHost, channel->stream));
            CUDA_TRY(wait_for_stream(channel));
        }
        Match result = answer->results[i % ANSWER_RESULTS];
        report_add(result.unit & RESULT_NEEDS_HOST ? undecided : report, result.unit & ~RESULT_NEEDS_HOST,
                   result.rule);
    }
    return cudaSuccess;
}

/* The next batch is likely to resemble this one, and a large set takes long to zero. */
static void adapt_capacity(Channel *channel, const Totals *totals, uint32_t used)
{
    bool was_ample = MAX(totals->hits, totals->candidates) < used / (2 * GROWTH);
    channel->capacity = was_ample ? MAX(used / GROWTH, MIN_CAPACITY) : used;
}

static cudaError_t match(Channel *channel, const DeviceTables *tables, Report *report, Report *undecided)
{
    const Totals *totals = &((const Answer *)channel->answer)->totals;
    for (uint32_t capacity = channel->capacity; capacity <= MAX_CAPACITY; capacity *= GROWTH) {
        CUDA_TRY(make_room(channel, capacity));
        Job job = job_for(channel, tables, capacity);
        CUDA_TRY(run_job(channel, &job));
        if (!totals->overflowed) {
            adapt_capacity(channel, totals, capacity);
            return collect(channel, &job, report, undecided);
        }
    }
    return cudaErrorMemoryAllocation;
}

cudaError_t channel_match(Channel *channel, const DeviceTables *tables, const BatchHeader *batch,
                          Report *report, Report *undecided)
{
    CUDA_TRY(cudaMemcpyAsync(channel->batch, batch, batch->size, cudaMemcpyHostToDevice, channel->stream));
    return channel_rematch(channel, tables, report, undecided);
}

cudaError_t channel_rematch(Channel *channel, const DeviceTables *tables, Report *report, Report *undecided)
{
    return settle(channel, match(channel, tables, report, undecided));
}

cudaError_t channel_do_chore(Channel *channel, Chore *chore)
{
    ChorePlace place = { channel->stream, channel->batch, channel->multiprocessors };
    CUDA_TRY(settle(channel, (cudaError_t)chore->enqueue(chore, &place)));
    return settle(channel, wait_for_stream(channel));
}
