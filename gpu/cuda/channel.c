#include "gpu/cuda/channel.h"

#include "gpu/stages/shelves.h"

enum {
    MIN_CAPACITY = 1 << 14,
    MAX_CAPACITY = 1 << 21,
    BYTES_PER_PAIR = 512, /* usual traffic has a few times fewer hits */
    GROWTH_BITS = 2,
    ANSWER_RESULTS = 1 << 12, /* the results that one copy brings back */
    GROUP_MAX_CHORES = 4,     /* they run in turn, so more are better spread over the channels */
};

static_assert((int)CHORE_MEMORY_SIZE <= JOB_MEMORY_SIZE, "chores use the jobs' memory");

/* On the device the results follow the totals in the same way, so one copy is usually enough. */
typedef struct {
    JobTotals totals;
    UnitPair results[ANSWER_RESULTS];
} Answer;

typedef struct {
    TileLayout layout;
    Tile tiles[JOB_MAX_TILES];
    FilterMark marks[JOB_MAX_MARKS];
} Tiling;

bool group_add(Group *group, Attempt *attempt)
{
    uint32_t size = attempt->chore ? 0 : batch_footprint(attempt->batch);
    if (group->count == (attempt->chore ? GROUP_MAX_CHORES : JOB_MAX_BATCHES) ||
        group->size + size > JOB_MEMORY_SIZE ||
        (group->count > 0 && group->attempts[0]->matcher != attempt->matcher))
        return false;
    group->attempts[group->count++] = attempt;
    group->size += size;
    return true;
}

static size_t set_size(uint32_t capacity)
{
    return (size_t)capacity * SLOTS_PER_PAIR * sizeof(uint64_t);
}

static uint32_t capacity_for(uint32_t size, uint32_t growth)
{
    uint64_t usual = UINT64_C(1) << g_bit_storage(MAX(size / BYTES_PER_PAIR, MIN_CAPACITY) - 1);
    return (uint32_t)MIN(usual << growth * GROWTH_BITS, MAX_CAPACITY);
}

static cudaError_t make_room(CudaChannel *channel, uint32_t capacity)
{
    if (capacity <= channel->room)
        return cudaSuccess;
    void *lists = NULL;
    CUDA_TRY(cudaMalloc(&lists, set_size(capacity) + sizeof(JobTotals) + 3 * sizeof(UnitPair) * capacity));
    void *old = channel->lists;
    channel->lists = lists;
    channel->room = capacity;
    return old ? cudaFree(old) : cudaSuccess;
}

cudaError_t channel_open(CudaChannel *channel, const DeviceShape *shape)
{
    channel->shape = *shape;
    CUDA_TRY(cudaStreamCreateWithFlags(&channel->stream, cudaStreamNonBlocking));
    CUDA_TRY(cudaEventCreateWithFlags(&channel->done, cudaEventBlockingSync | cudaEventDisableTiming));
    CUDA_TRY(cudaMalloc(&channel->memory, JOB_MEMORY_SIZE));
    CUDA_TRY(cudaMalloc(&channel->tiling, sizeof(Tiling)));
    CUDA_TRY(cudaMallocHost(&channel->answer, sizeof(Answer)));
    return make_room(channel, capacity_for(JOB_MEMORY_SIZE, 0));
}

void channel_close(CudaChannel *channel)
{
    cudaFree(channel->lists);
    cudaFree(channel->tiling);
    cudaFree(channel->memory);
    if (channel->answer)
        cudaFreeHost(channel->answer);
    if (channel->done)
        cudaEventDestroy(channel->done);
    if (channel->stream)
        cudaStreamDestroy(channel->stream);
    *channel = (CudaChannel){ 0 };
}

static cudaError_t wait_for_stream(const CudaChannel *channel)
{
    CUDA_TRY(cudaEventRecord(channel->done, channel->stream));
    return cudaEventSynchronize(channel->done);
}

/* A failure may leave earlier copies under way. */
static cudaError_t settle(const CudaChannel *channel, cudaError_t error)
{
    if (error != cudaSuccess)
        cudaStreamSynchronize(channel->stream);
    return error;
}

/* `*copy` is set even if the copying fails. */
static cudaError_t upload(const CudaChannel *channel, const void *block, size_t size, void **copy)
{
    CUDA_TRY(cudaMalloc(copy, size));
    CUDA_TRY(settle(channel, cudaMemcpyAsync(*copy, block, size, cudaMemcpyHostToDevice, channel->stream)));
    return settle(channel, wait_for_stream(channel));
}

cudaError_t channel_upload(CudaChannel *channel, Matcher *matcher, DeviceTables *tables)
{
    const Program *program = matcher_program(matcher);
    const Index *index = matcher_index(matcher);
    const Shelves shelves = shelves_for(index);
    const struct {
        const void *at;
        size_t size;
    } blocks[] = { { program, program->size }, { index, index->size }, { &shelves, sizeof shelves } };

    void *copies[G_N_ELEMENTS(blocks)] = { NULL };
    cudaError_t error = cudaSuccess;
    for (size_t i = 0; i < G_N_ELEMENTS(blocks) && error == cudaSuccess; i++)
        error = upload(channel, blocks[i].at, blocks[i].size, &copies[i]);
    *tables = (DeviceTables){ copies[0], copies[1], copies[2] };
    return error;
}

void device_tables_free(DeviceTables *tables)
{
    cudaFree((void *)tables->program);
    cudaFree((void *)tables->index);
    cudaFree((void *)tables->shelves);
}

/* The answer follows the set, so that one call zeroes both. */
static DeviceJob job_for(const CudaChannel *channel, const DeviceTables *tables, const Group *group)
{
    Tiling *tiling = channel->tiling;
    DeviceJob job = {
        .tables = *tables,
        .memory = channel->memory,
        .layout = &tiling->layout,
        .tiles = tiling->tiles,
        .marks = tiling->marks,
        .listed = channel->lists,
        .capacity = capacity_for(group->size, channel->growth),
        .batch_count = group->count,
    };
    job.totals = (JobTotals *)((uint8_t *)channel->lists + set_size(job.capacity));
    job.results = (UnitPair *)(job.totals + 1);
    job.hits = job.results + job.capacity;
    job.candidates = job.hits + job.capacity;
    for (unsigned i = 0; i < group->count; i++) {
        job.batches[i] = job.size;
        job.size += batch_footprint(group->attempts[i]->batch);
        job.most_spans = MAX(job.most_spans, group->attempts[i]->batch->span_count);
    }
    return job;
}

static cudaError_t run_job(const CudaChannel *channel, const DeviceJob *job)
{
    CUDA_TRY(cudaMemsetAsync(job->listed, 0, set_size(job->capacity) + sizeof(Answer), channel->stream));
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        CUDA_TRY(kernels_launch(job, stage, &channel->shape, channel->stream));
    CUDA_TRY(cudaMemcpyAsync(channel->answer, job->totals, sizeof(Answer), cudaMemcpyDeviceToHost,
                             channel->stream));
    return wait_for_stream(channel);
}

static cudaError_t collect(const CudaChannel *channel, const DeviceJob *job, const Group *group)
{
    for (unsigned i = 0; i < group->count; i++) {
        report_reset(&group->attempts[i]->report);
        report_reset(&group->attempts[i]->undecided);
    }
    Answer *answer = channel->answer;
    for (uint32_t i = 0; i < answer->totals.results; i++) {
        if (i > 0 && i % ANSWER_RESULTS == 0) {
            size_t size = MIN(answer->totals.results - i, ANSWER_RESULTS) * sizeof(UnitPair);
            CUDA_TRY(cudaMemcpyAsync(answer->results, job->results + i, size, cudaMemcpyDeviceToHost,
                                     channel->stream));
            CUDA_TRY(wait_for_stream(channel));
        }
        UnitPair result = answer->results[i % ANSWER_RESULTS];
        Attempt *attempt = group->attempts[result.batch];
        report_add(result.needs_host ? &attempt->undecided : &attempt->report, result.unit, result.number);
    }
    return cudaSuccess;
}

static cudaError_t match(CudaChannel *channel, const DeviceTables *tables, const Group *group)
{
    const JobTotals *totals = &((const Answer *)channel->answer)->totals;
    for (;; channel->growth++) {
        CUDA_TRY(make_room(channel, capacity_for(group->size, channel->growth)));
        DeviceJob job = job_for(channel, tables, group);
        CUDA_TRY(run_job(channel, &job));
        if (totals->tiles > JOB_MAX_TILES || totals->marks > JOB_MAX_MARKS ||
            (totals->overflowed && job.capacity == MAX_CAPACITY))
            return cudaErrorMemoryAllocation;
        if (totals->overflowed)
            continue;

        /* The next job is likely to resemble this one, and a large set takes long to zero. */
        if (channel->growth > 0 && MAX(totals->hits, totals->candidates) < job.capacity >> (GROWTH_BITS + 1))
            channel->growth--;
        return collect(channel, &job, group);
    }
}

static cudaError_t copy_in(const CudaChannel *channel, const Group *group)
{
    uint8_t *to = channel->memory;
    for (unsigned i = 0; i < group->count; i++) {
        const BatchHeader *batch = group->attempts[i]->batch;
        CUDA_TRY(cudaMemcpyAsync(to, batch, batch->size, cudaMemcpyHostToDevice, channel->stream));
        to += batch_footprint(batch);
    }
    return cudaSuccess;
}

cudaError_t channel_match(CudaChannel *channel, const DeviceTables *tables, const Group *group)
{
    CUDA_TRY(settle(channel, copy_in(channel, group)));
    return channel_rematch(channel, tables, group);
}

cudaError_t channel_rematch(CudaChannel *channel, const DeviceTables *tables, const Group *group)
{
    cudaError_t error = match(channel, tables, group);
    if (error != cudaSuccess)
        channel->growth = 0; /* or each later job would ask for the lists that the device has just refused */
    return settle(channel, error);
}

cudaError_t channel_do_chores(CudaChannel *channel, const Group *group)
{
    ChorePlace place = { channel->stream, channel->memory, channel->shape.multiprocessors };
    for (unsigned i = 0; i < group->count; i++) {
        Chore *chore = group->attempts[i]->chore;
        CUDA_TRY(settle(channel, (cudaError_t)chore->enqueue(chore, &place)));
    }
    return settle(channel, wait_for_stream(channel));
}
