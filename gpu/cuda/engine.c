/* A GPU as an Engine: an inbox of attempts, and for each of its channels a thread that takes the next group.
 */
#include "gpu/cuda/engine.h"

#include <stdatomic.h>

#include "gpu/cuda/inbox.h"
#include "gpu/cuda/residents.h"
#include "proto/error.h"

enum { CREDITS = CHANNEL_COUNT * JOB_MAX_BATCHES };

typedef struct Gpu Gpu;

typedef struct {
    Gpu *gpu;
    CudaChannel channel;
    GThread *thread;
} Driver;

struct Gpu {
    Engine engine;
    int device;
    Residents residents;
    Inbox inbox;
    Driver drivers[CHANNEL_COUNT];
    atomic_bool has_lacked_room;
};

static cudaError_t run(Driver *driver, const Group *group)
{
    Gpu *gpu = driver->gpu;
    CUDA_TRY(cudaSetDevice(gpu->device));
    if (group->attempts[0]->chore)
        return channel_do_chores(&driver->channel, group);
    Resident *resident = NULL;
    CUDA_TRY(residents_acquire(&gpu->residents, group->attempts[0]->matcher, &driver->channel, &resident));
    cudaError_t error = channel_match(&driver->channel, &resident->tables, group);
    residents_release(&gpu->residents, resident);
    return error;
}

/*
 * Lack of memory costs one batch, which a CPU then matches. Any other error may have spoilt the device's
 * state.
 */
static void finish(Attempt *attempt, cudaError_t error)
{
    if (error == cudaSuccess)
        attempt_finish(attempt, ATTEMPT_ANSWERED, NULL);
    else if (error == cudaErrorMemoryAllocation)
        attempt_finish(attempt, ATTEMPT_DROPPED, NULL);
    else
        attempt_finish(attempt, ATTEMPT_FAILED, cudaGetErrorString(error));
}

static cudaError_t run_alone(Driver *driver, Attempt *attempt)
{
    Group group = { 0 };
    group_add(&group, attempt);
    return run(driver, &group);
}

/* Batches that overflow together may each fit. A chore may not run twice. */
static void *drive(void *data)
{
    Driver *driver = data;
    for (Group group; inbox_take(&driver->gpu->inbox, &group);) {
        cudaError_t error = run(driver, &group);
        if (error == cudaErrorMemoryAllocation && !atomic_exchange(&driver->gpu->has_lacked_room, true))
            g_message("%s lacked room for some work; what does not fit is done on the CPU",
                      driver->gpu->engine.name);
        bool splits = error == cudaErrorMemoryAllocation && group.count > 1 && !group.attempts[0]->chore;
        for (unsigned i = 0; i < group.count; i++)
            finish(group.attempts[i], splits ? run_alone(driver, group.attempts[i]) : error);
    }
    return NULL;
}

static void gpu_start(Engine *engine, Attempt *attempt)
{
    inbox_put(&((Gpu *)engine)->inbox, attempt);
}

static void gpu_sweep(Engine *engine)
{
    inbox_sweep(&((Gpu *)engine)->inbox);
}

static bool gpu_pin(Engine *engine, void *memory, size_t size)
{
    return cudaSetDevice(((Gpu *)engine)->device) == cudaSuccess &&
           cudaHostRegister(memory, size, cudaHostRegisterPortable) == cudaSuccess;
}

static void gpu_unpin(Engine *engine, void *memory)
{
    cudaSetDevice(((Gpu *)engine)->device);
    cudaHostUnregister(memory);
}

static void gpu_free(Engine *engine)
{
    Gpu *gpu = (Gpu *)engine;
    inbox_close(&gpu->inbox);
    cudaSetDevice(gpu->device);
    for (Driver *driver = gpu->drivers; driver < gpu->drivers + CHANNEL_COUNT; driver++) {
        if (driver->thread)
            g_thread_join(driver->thread);
        channel_close(&driver->channel);
    }
    residents_clear(&gpu->residents);
    inbox_clear(&gpu->inbox);
    g_free(gpu);
}

static Gpu *gpu_new(int device)
{
    Gpu *gpu = g_new0(Gpu, 1);
    gpu->engine = (Engine){
        .credits = CREDITS,
        .start = gpu_start,
        .sweep = gpu_sweep,
        .pin = gpu_pin,
        .unpin = gpu_unpin,
        .free = gpu_free,
    };
    gpu->device = device;
    residents_init(&gpu->residents);
    inbox_init(&gpu->inbox);
    return gpu;
}

static cudaError_t gpu_open(Gpu *gpu)
{
    struct cudaDeviceProp properties;
    CUDA_TRY(cudaSetDevice(gpu->device));
    CUDA_TRY(cudaGetDeviceProperties(&properties, gpu->device));
    DeviceShape shape = { .multiprocessors = (unsigned)properties.multiProcessorCount };
    CUDA_TRY(kernels_load(&shape));
    g_strlcpy(gpu->engine.name, properties.name, sizeof gpu->engine.name);
    for (Driver *driver = gpu->drivers; driver < gpu->drivers + CHANNEL_COUNT; driver++) {
        CUDA_TRY(channel_open(&driver->channel, &shape));
        driver->gpu = gpu;
        driver->thread = g_thread_new("gpu", drive, driver);
    }
    return cudaSuccess;
}

static const char *why_unusable(cudaError_t error)
{
    if (error == cudaErrorInsufficientDriver)
        return "the NVIDIA driver is missing, or too old for this build";
    return cudaGetErrorString(error == cudaSuccess ? cudaErrorNoDevice : error);
}

/* A host with no driver or no device is nothing to remark on. */
static cudaError_t count_devices(int *count)
{
    cudaError_t error = cudaGetDeviceCount(count);
    if (error != cudaSuccess)
        *count = 0;
    if (error != cudaSuccess && error != cudaErrorInsufficientDriver && error != cudaErrorNoDevice)
        g_message("CUDA does not start: %s", cudaGetErrorString(error));
    return error;
}

GPtrArray *gpu_engines_open(GError **error)
{
    int count = 0;
    cudaError_t last_error = count_devices(&count);
    g_autoptr(GPtrArray) engines = g_ptr_array_new();
    for (int device = 0; device < count; device++) {
        Gpu *gpu = gpu_new(device);
        last_error = gpu_open(gpu);
        if (last_error == cudaSuccess) {
            g_ptr_array_add(engines, &gpu->engine);
        } else {
            g_message("GPU %d is not used: %s", device, cudaGetErrorString(last_error));
            gpu_free(&gpu->engine);
        }
    }
    if (engines->len > 0)
        return g_steal_pointer(&engines);
    g_set_error(error, PICKET_ERROR, ERROR_FAILED, "no usable GPU: %s", why_unusable(last_error));
    return NULL;
}
