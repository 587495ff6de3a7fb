/* A GPU as an Engine: a queue of attempts, and for each of its channels a thread that takes the next one. */
#include "gpu/engine.h"

#include "gpu/cuda/residents.h"
#include "proto/error.h"

enum {
    CHANNEL_COUNT = 16,
    CREDITS = 2 * CHANNEL_COUNT, /* so that a channel that comes free finds a batch waiting */
};

typedef struct Gpu Gpu;

typedef struct {
    Gpu *gpu;
    Channel channel;
    GThread *thread;
} Driver;

struct Gpu {
    Engine engine;
    int device;
    Residents residents;
    Driver drivers[CHANNEL_COUNT];

    GMutex lock; /* guards what follows */
    GCond wake;
    GQueue waiting; /* of Attempt */
    bool closing;
};

/* NULL once the GPU closes. */
static Attempt *next_attempt(Gpu *gpu)
{
    g_mutex_lock(&gpu->lock);
    while (g_queue_is_empty(&gpu->waiting) && !gpu->closing)
        g_cond_wait(&gpu->wake, &gpu->lock);
    Attempt *attempt = g_queue_pop_head(&gpu->waiting);
    g_mutex_unlock(&gpu->lock);
    return attempt;
}

static cudaError_t match(Driver *driver, Attempt *attempt)
{
    Gpu *gpu = driver->gpu;
    Resident *resident = NULL;
    CUDA_TRY(cudaSetDevice(gpu->device));
    if (attempt->chore)
        return channel_do_chore(&driver->channel, attempt->chore);
    CUDA_TRY(residents_acquire(&gpu->residents, attempt->matcher, &driver->channel, &resident));
    cudaError_t error = channel_match(&driver->channel, &resident->tables, attempt->batch, &attempt->report,
                                      &attempt->undecided);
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

static void *drive(void *data)
{
    Driver *driver = data;
    for (Attempt *attempt; (attempt = next_attempt(driver->gpu));) {
        if (attempt_is_wanted(attempt))
            finish(attempt, match(driver, attempt));
        else
            attempt_finish(attempt, ATTEMPT_DROPPED, NULL);
    }
    return NULL;
}

static void gpu_start(Engine *engine, Attempt *attempt)
{
    Gpu *gpu = (Gpu *)engine;
    g_mutex_lock(&gpu->lock);
    g_queue_push_tail(&gpu->waiting, attempt);
    g_cond_signal(&gpu->wake);
    g_mutex_unlock(&gpu->lock);
}

static void gpu_sweep(Engine *engine)
{
    Gpu *gpu = (Gpu *)engine;
    GQueue unwanted = G_QUEUE_INIT;
    g_mutex_lock(&gpu->lock);
    for (guint left = gpu->waiting.length; left > 0; left--) {
        Attempt *attempt = g_queue_pop_head(&gpu->waiting);
        g_queue_push_tail(attempt_is_wanted(attempt) ? &gpu->waiting : &unwanted, attempt);
    }
    g_mutex_unlock(&gpu->lock);
    while (!g_queue_is_empty(&unwanted))
        attempt_finish(g_queue_pop_head(&unwanted), ATTEMPT_DROPPED, NULL);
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
    g_mutex_lock(&gpu->lock);
    gpu->closing = true;
    g_cond_broadcast(&gpu->wake);
    g_mutex_unlock(&gpu->lock);

    cudaSetDevice(gpu->device);
    for (Driver *driver = gpu->drivers; driver < gpu->drivers + CHANNEL_COUNT; driver++) {
        if (driver->thread)
            g_thread_join(driver->thread);
        channel_close(&driver->channel);
    }
    residents_clear(&gpu->residents);
    g_cond_clear(&gpu->wake);
    g_mutex_clear(&gpu->lock);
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
    g_mutex_init(&gpu->lock);
    g_cond_init(&gpu->wake);
    return gpu;
}

static cudaError_t gpu_open(Gpu *gpu)
{
    struct cudaDeviceProp properties;
    CUDA_TRY(cudaSetDevice(gpu->device));
    CUDA_TRY(cudaGetDeviceProperties(&properties, gpu->device));
    CUDA_TRY(kernels_load());
    g_strlcpy(gpu->engine.name, properties.name, sizeof gpu->engine.name);
    for (Driver *driver = gpu->drivers; driver < gpu->drivers + CHANNEL_COUNT; driver++) {
        CUDA_TRY(channel_open(&driver->channel, (unsigned)properties.multiProcessorCount));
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

GPtrArray *gpu_engines_open(GError **error)
{
    int count = 0;
    cudaError_t last_error = cudaGetDeviceCount(&count);
    if (last_error != cudaSuccess)
        count = 0;

    g_autoptr(GPtrArray) engines = g_ptr_array_new();
    for (int device = 0; device < count; device++) {
        Gpu *gpu = gpu_new(device);
        last_error = gpu_open(gpu);
        if (last_error == cudaSuccess)
            g_ptr_array_add(engines, &gpu->engine);
        else
            gpu_free(&gpu->engine);
    }
    if (engines->len > 0)
        return g_steal_pointer(&engines);
    g_set_error(error, PICKET_ERROR, ERROR_FAILED, "no usable GPU: %s", why_unusable(last_error));
    return NULL;
}
