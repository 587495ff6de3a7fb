#include "tests/gpu/injector.h"

#include <glib.h>
#include <stdatomic.h>

#include "gpu/cipher/kinds.h"
#include "gpu/cuda/kernels.h"

static CudaFault fault;
static bool has_struck;
G_LOCK_DEFINE_STATIC(fault);

static atomic_bool spoils_jobs;
static atomic_int resources;

void inject(CudaFault next)
{
    G_LOCK(fault);
    fault = next;
    has_struck = false;
    G_UNLOCK(fault);
}

bool injected_fault_struck(void)
{
    G_LOCK(fault);
    bool result = has_struck;
    G_UNLOCK(fault);
    return result;
}

void inject_bad_pointer(void)
{
    spoils_jobs = true;
}

int cuda_resources_held(void)
{
    return resources;
}

static cudaError_t error_for(const char *call)
{
    G_LOCK(fault);
    bool counts = fault.error != cudaSuccess && (!fault.call || g_str_equal(call, fault.call));
    bool fails = has_struck ? fault.is_sticky : counts && fault.after-- == 0;
    has_struck |= fails;
    cudaError_t error = fails ? fault.error : cudaSuccess;
    G_UNLOCK(fault);
    return error;
}

static cudaError_t acquire(cudaError_t outcome)
{
    resources += outcome == cudaSuccess;
    return outcome;
}

static const DeviceJob *perhaps_spoilt(DeviceJob *job)
{
    if (spoils_jobs)
        job->memory = NULL;
    return job;
}

/*
 * Each row has a function, its parameters and its arguments. A call that fails does nothing, unless it ends
 * something: a device that has really failed runs no more work either, and has lost what it held.
 */
/* clang-format off */
#define CALLS(PLAIN, ACQUIRES, ENDS) \
    PLAIN(cudaGetDeviceCount, (int *count), (count)) \
    PLAIN(cudaGetDeviceProperties, (struct cudaDeviceProp *properties, int device), (properties, device)) \
    PLAIN(cudaSetDevice, (int device), (device)) \
    PLAIN(cudaMemcpyAsync, (void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream), \
          (to, from, size, kind, stream)) \
    PLAIN(cudaMemsetAsync, (void *to, int value, size_t size, cudaStream_t stream), (to, value, size, stream)) \
    PLAIN(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), (event, stream)) \
    PLAIN(cudaEventSynchronize, (cudaEvent_t event), (event)) \
    PLAIN(kernels_load, (DeviceShape *shape), (shape)) \
    PLAIN(kernels_launch, (const DeviceJob *job, Stage stage, const DeviceShape *shape, cudaStream_t stream), \
          (perhaps_spoilt((DeviceJob[]){ *job }), stage, shape, stream)) \
    PLAIN(cipher_kernels_launch, (const void *job, CipherKind kind, cudaStream_t stream), (job, kind, stream)) \
    ACQUIRES(cudaMalloc, (void **memory, size_t size), (memory, size)) \
    ACQUIRES(cudaMallocHost, (void **memory, size_t size), (memory, size)) \
    ACQUIRES(cudaHostRegister, (void *memory, size_t size, unsigned flags), (memory, size, flags)) \
    ACQUIRES(cudaStreamCreateWithFlags, (cudaStream_t *stream, unsigned flags), (stream, flags)) \
    ACQUIRES(cudaEventCreateWithFlags, (cudaEvent_t *event, unsigned flags), (event, flags)) \
    ENDS(cudaFree, void *, 1) \
    ENDS(cudaFreeHost, void *, 1) \
    ENDS(cudaHostUnregister, void *, 1) \
    ENDS(cudaStreamDestroy, cudaStream_t, 1) \
    ENDS(cudaEventDestroy, cudaEvent_t, 1) \
    ENDS(cudaStreamSynchronize, cudaStream_t, 0)
/* clang-format on */

/* CUDA's header may rename a function by a macro, which these expand before they use its name. */
#define REAL(name) G_PASTE(__real_, name)
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists and types */
#define WRAPPER(name, parameters)                                         \
    cudaError_t REAL(name) parameters, G_PASTE(__wrap_, name) parameters; \
    cudaError_t G_PASTE(__wrap_, name) parameters

#define AS_PLAIN(name, parameters, arguments)                       \
    WRAPPER(name, parameters)                                       \
    {                                                               \
        cudaError_t error = error_for(#name);                       \
        return error != cudaSuccess ? error : REAL(name) arguments; \
    }
#define AS_ACQUIRING(name, parameters, arguments)                            \
    WRAPPER(name, parameters)                                                \
    {                                                                        \
        cudaError_t error = error_for(#name);                                \
        return error != cudaSuccess ? error : acquire(REAL(name) arguments); \
    }
#define AS_ENDING(name, Type, released)                                      \
    WRAPPER(name, (Type subject))                                            \
    {                                                                        \
        cudaError_t outcome = REAL(name)(subject), error = error_for(#name); \
        resources -= subject && released;                                    \
        return error != cudaSuccess ? error : outcome;                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
CALLS(AS_PLAIN, AS_ACQUIRING, AS_ENDING)

#define AS_NAME(name, ...) #name,
const char *const injectable_calls[] = { CALLS(AS_NAME, AS_NAME, AS_NAME) NULL };
