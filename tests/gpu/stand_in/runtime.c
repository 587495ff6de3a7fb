#include "tests/gpu/stand_in/stand_in.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { HOST = -1, POISON = 0xa5, VAST_SIZE = 8 << 20, FENCE_SIZE = 64 << 10, ALIGNMENT = 16 };

typedef struct {
    uint8_t *start;
    size_t size;
    int device; /* HOST for pinned memory */
} Region;

typedef struct {
    enum { WORK_COPY, WORK_SET, WORK_CALL } kind;
    void (*call)(void *arguments);
    void *to;
    const void *from;
    size_t size;
    int value;
} Work;

struct StandInStream {
    int device;
    GArray *work;
};

struct StandInEvent {
    cudaStream_t stream;
};

static struct {
    GMutex lock;
    GCond changed;
    GSList *regions;
    int devices, queued, launches, waiters;
    bool held;
} runtime = { .devices = 1 };

static _Thread_local int current_device;

#define LOCKED g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&runtime.lock)

void stand_in_set_devices(int count)
{
    runtime.devices = count;
}

void stand_in_hold(bool held)
{
    LOCKED;
    runtime.held = held;
    g_cond_broadcast(&runtime.changed);
}

void stand_in_await_waiters(int count)
{
    LOCKED;
    while (runtime.waiters < count)
        g_cond_wait(&runtime.changed, &runtime.lock);
}

int stand_in_queued(void)
{
    return g_atomic_int_get(&runtime.queued);
}

int stand_in_launches(void)
{
    return g_atomic_int_get(&runtime.launches);
}

const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaErrorMemoryAllocation ? "out of memory" : "the stand-in failed";
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = runtime.devices;
    return runtime.devices > 0 ? cudaSuccess : cudaErrorInsufficientDriver;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    *properties = (struct cudaDeviceProp){ .multiProcessorCount = 1 };
    g_snprintf(properties->name, sizeof properties->name, "Stand-in %d", device);
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    g_assert_cmpint(device, <, runtime.devices);
    current_device = device;
    return cudaSuccess;
}

static Region *region_with(const void *memory, size_t size)
{
    LOCKED;
    for (GSList *link = runtime.regions; link; link = link->next) {
        Region *region = link->data;
        if (size <= region->size && (uintptr_t)memory - (uintptr_t)region->start <= region->size - size)
            return region;
    }
    return NULL;
}

static void assert_lies_on(int device, const void *memory, size_t size)
{
    const Region *region = region_with(memory, size);
    g_assert_cmpint(region ? region->device : HOST, ==, device);
}

static void add_region(void *memory, size_t size, int device)
{
    LOCKED;
    runtime.regions =
        g_slist_prepend(runtime.regions, g_memdup2(&(Region){ memory, size, device }, sizeof(Region)));
}

/* Returns its size. */
static size_t remove_region(void *memory, int device)
{
    g_autofree Region *region = region_with(memory, 1);
    g_assert_true(region && region->start == memory && region->device == device);
    LOCKED;
    runtime.regions = g_slist_remove(runtime.regions, region);
    return region->size;
}

/* A sanitizer's free() goes over the whole block. So a vast one is mapped, and ends at pages that fault. */
static void *map_fenced(size_t size)
{
    size_t lead = -size % FENCE_SIZE;
    uint8_t *pages = mmap(NULL, lead + size + FENCE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    g_assert_no_errno(mprotect(pages, lead + size, PROT_READ | PROT_WRITE));
    return pages + lead / ALIGNMENT * ALIGNMENT;
}

static void unmap_fenced(uint8_t *block, size_t size)
{
    size_t lead = -size % FENCE_SIZE;
    g_assert_no_errno(munmap(block - lead / ALIGNMENT * ALIGNMENT, lead + size + FENCE_SIZE));
}

/* Only the start is poisoned, so that memory which is never used costs nothing. */
static cudaError_t allocate(void **memory, size_t size, int device)
{
    *memory = memset(size >= VAST_SIZE ? map_fenced(size) : g_malloc(size), POISON, MIN(size, 64 << 10));
    add_region(*memory, size, device);
    return cudaSuccess;
}

static cudaError_t release(void *memory, int device)
{
    size_t size = memory ? remove_region(memory, device) : 0;
    if (size >= VAST_SIZE)
        unmap_fenced(memory, size);
    else
        g_free(memory);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t size)
{
    return allocate(memory, size, current_device);
}

cudaError_t cudaFree(void *memory)
{
    return release(memory, current_device);
}

cudaError_t cudaMallocHost(void **memory, size_t size)
{
    return allocate(memory, size, HOST);
}

cudaError_t cudaFreeHost(void *memory)
{
    return release(memory, HOST);
}

cudaError_t cudaHostRegister(void *memory, size_t size, unsigned flags)
{
    g_assert_cmpuint(flags, ==, cudaHostRegisterPortable);
    add_region(memory, size, HOST);
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *memory)
{
    remove_region(memory, HOST);
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    g_assert_cmpuint(flags, ==, cudaStreamNonBlocking);
    *stream = g_new(struct StandInStream, 1);
    **stream = (struct StandInStream){ current_device, g_array_new(false, false, sizeof(Work)) };
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    g_assert_cmpuint(stream->work->len, ==, 0);
    g_array_unref(stream->work);
    g_free(stream);
    return cudaSuccess;
}

static cudaError_t enqueue(cudaStream_t stream, Work work)
{
    g_assert_cmpint(stream->device, ==, current_device);
    g_array_append_val(stream->work, work);
    g_atomic_int_inc(&runtime.queued);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    assert_lies_on(kind == cudaMemcpyHostToDevice ? stream->device : HOST, to, size);
    assert_lies_on(kind == cudaMemcpyHostToDevice ? HOST : stream->device, from, size);
    return enqueue(stream, (Work){ WORK_COPY, .to = to, .from = from, .size = size });
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream)
{
    assert_lies_on(stream->device, to, size);
    return enqueue(stream, (Work){ WORK_SET, .to = to, .value = value, .size = size });
}

void stand_in_assert_reaches(cudaStream_t stream, const void *memory, size_t size)
{
    assert_lies_on(stream->device, memory, size);
}

cudaError_t stand_in_launch(cudaStream_t stream, void (*kernel)(void *), const void *arguments, size_t size)
{
    g_atomic_int_inc(&runtime.launches);
    return enqueue(stream, (Work){ WORK_CALL, .call = kernel, .to = g_memdup2(arguments, size) });
}

static void wait_while_held(void)
{
    LOCKED;
    runtime.waiters++;
    g_cond_broadcast(&runtime.changed);
    while (runtime.held)
        g_cond_wait(&runtime.changed, &runtime.lock);
    runtime.waiters--;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    wait_while_held();
    for (guint i = 0; i < stream->work->len; i++) {
        Work *work = &g_array_index(stream->work, Work, i);
        if (work->kind == WORK_COPY) {
            memcpy(work->to, work->from, work->size);
        } else if (work->kind == WORK_SET) {
            memset(work->to, work->value, work->size);
        } else {
            work->call(work->to);
            g_free(work->to);
        }
        g_atomic_int_add(&runtime.queued, -1);
    }
    g_array_set_size(stream->work, 0);
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    g_assert_true(flags & cudaEventBlockingSync);
    *event = g_new0(struct StandInEvent, 1);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    event->stream = stream;
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return cudaStreamSynchronize(event->stream);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    g_free(event);
    return cudaSuccess;
}
