/* The matcher's kernels for the stand-in runtime: their own bodies, run on the CPU. */
#define SEARCH_AS_A_WARP

#include "gpu/cuda/kernels.h"

#include <glib.h>

#include "gpu/stages/stages.h"
#include "tests/gpu/stand_in/stand_in.h"

enum { POISON = 0xa5 };

/* Each item finds its shared memory full of rubbish, and the first runs last. */
#define AS_KERNEL(stage, name, Room, threads, bytes)                                          \
    static void name(void *job)                                                               \
    {                                                                                         \
        Room room;                                                                            \
        for (uint32_t item = 1; stage_##name(job, memset(&room, POISON, sizeof room), item);) \
            item++;                                                                           \
        stage_##name(job, memset(&room, POISON, sizeof room), 0);                             \
    }
STAGES(AS_KERNEL)

#define AS_ROW(stage, name, Room, threads, bytes) name,
static void (*const kernels[STAGE_COUNT])(void *job) = { STAGES(AS_ROW) };

cudaError_t kernels_load(DeviceShape *shape)
{
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        shape->blocks[stage] = shape->multiprocessors;
    return cudaSuccess;
}

cudaError_t kernels_launch(const DeviceJob *job, Stage stage, const DeviceShape *shape, cudaStream_t stream)
{
    const void *pointers[] = { job->tables.program, job->tables.index, job->tables.shelves,
                               job->layout,         job->totals,       job->tiles,
                               job->listed,         job->hits,         job->results };
    for (size_t i = 0; i < G_N_ELEMENTS(pointers); i++)
        stand_in_assert_reaches(stream, pointers[i], 1);
    stand_in_assert_reaches(stream, job->memory, job->size);
    stand_in_assert_reaches(stream, job->marks, JOB_MAX_MARKS * sizeof(FilterMark));
    stand_in_assert_reaches(stream, job->candidates, job->capacity * sizeof(UnitPair));
    g_assert_cmpuint(job->batch_count, >, 0);
    g_assert_cmpuint(shape->blocks[stage], >, 0);
    return stand_in_launch(stream, kernels[stage], job, sizeof *job);
}
