/*
 * A scan that matches and decrypts, with an error at each of its calls to CUDA in turn. It is built twice:
 * for the stand-in runtime, and for a real GPU. All scans share one process, and so one context.
 */
#include <malloc.h>
#include <stdatomic.h>

#include "gpu/dispatch/work.h"
#include "tests/decrypt/scene.h"
#include "tests/gpu/injector.h"
#include "tests/support/pinning.h"

enum { THREADS = 2, CONNECTIONS = 6, SLOW_PACE = 10000 };

static const char *const suites[] = { TLS13_SUITE, "TLS_CHACHA20_POLY1305_SHA256" };

/* A failure of these may cost nothing: a buffer that is not pinned works, and what is let go of is not used.
 */
static const char *const harmless_calls[] = {
    "cudaSetDevice", "cudaHostRegister",  "cudaHostUnregister", "cudaFree",
    "cudaFreeHost",  "cudaStreamDestroy", "cudaEventDestroy",   NULL,
};

static Scene scene;
static GBytes *right_eve;
static GError *lack;
static atomic_uint messages;

static void count_message(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                          G_GNUC_UNUSED const char *message, G_GNUC_UNUSED void *context)
{
    messages++;
}

static void set_scene(void)
{
    g_autoptr(Trial) trial = trial_new();
    for (size_t i = 0; i < CONNECTIONS; i++)
        tls_exchange(trial_connect(trial, (TlsOptions){ suites[i % G_N_ELEMENTS(suites)] }));
    scene_init(&scene, trial, HTTP_RULES SNI_RULE(3));

    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_CPU, NULL);
    ScanResult result;
    right_eve = scene_scan(&scene, dispatcher, 1, &result);
    g_assert_cmpuint(result.counters.of[COUNT_ALERTS], ==, 3 * CONNECTIONS);
}

/* Only `gpu` may refuse to start, and says why. `auto` is made to wait for its GPU and to use it. */
static Dispatcher *start(EngineChoice engine)
{
    g_autoptr(GError) error = NULL;
    Dispatcher *dispatcher = dispatcher_new(engine, &error);
    if (!dispatcher) {
        g_assert_cmpint(engine, ==, ENGINE_GPU);
        g_assert_true(injected_fault_struck() && g_str_has_prefix(error->message, "no usable GPU: "));
        return NULL;
    }
    dispatcher_start_gpus(dispatcher);
    g_clear_pointer(&dispatcher->gpu_starter, g_thread_join);
    pin_buffers_ahead(dispatcher, 1);
    dispatcher->schedule.cpu_pace = SLOW_PACE;
    return dispatcher;
}

static BatchCounts assert_scans_as_a_cpu(Dispatcher *dispatcher)
{
    ScanResult result;
    g_autoptr(GBytes) eve = scene_scan(&scene, dispatcher, THREADS, &result);
    g_assert_true(g_bytes_equal(eve, right_eve));
    return result.batches;
}

/* Returns whether the scan made enough calls for the fault to strike. */
static bool survive(EngineChoice engine, CudaFault fault)
{
    messages = 0;
    inject(fault);
    Dispatcher *dispatcher = start(engine);
    BatchCounts batches = dispatcher ? assert_scans_as_a_cpu(dispatcher) : (BatchCounts){ 0 };
    g_clear_pointer(&dispatcher, dispatcher_free);
    g_assert_cmpint(cuda_resources_held(), ==, 0);

    bool has_struck = injected_fault_struck();
    if (!has_struck)
        g_assert_cmpuint(messages, ==, 0);
    else if (!g_strv_contains(harmless_calls, fault.call) || (engine == ENGINE_GPU && batches.cpu > 0))
        g_assert_cmpuint(messages, >, 0);
    g_assert_cmpuint(messages, <=, 2);
    return has_struck;
}

typedef struct {
    const char *path;
    EngineChoice engine;
    CudaFault fault;
} Case;

static const Case cases[] = {
    { "/cuda/gpu/fails-once", ENGINE_GPU, { .error = cudaErrorLaunchFailure } },
    { "/cuda/gpu/fails-for-good", ENGINE_GPU, { .error = cudaErrorLaunchFailure, .is_sticky = true } },
    { "/cuda/gpu/lacks-memory-once", ENGINE_GPU, { .error = cudaErrorMemoryAllocation } },
    { "/cuda/gpu/lacks-memory-for-good",
      ENGINE_GPU,
      { .error = cudaErrorMemoryAllocation, .is_sticky = true } },
    { "/cuda/auto/fails-once", ENGINE_AUTO, { .error = cudaErrorLaunchFailure } },
    { "/cuda/auto/fails-for-good", ENGINE_AUTO, { .error = cudaErrorLaunchFailure, .is_sticky = true } },
};

/* A stream is synchronised only after another call has failed. `auto` decrypts on a core that is fast. */
static bool is_always_made(const char *call, EngineChoice engine)
{
    return !g_str_equal(call, "cudaStreamSynchronize") &&
           (engine == ENGINE_GPU || !g_str_equal(call, "cipher_kernels_launch"));
}

static void test_each_call(const void *data)
{
    const Case *row = data;
    if (lack) {
        g_test_skip(lack->message);
        return;
    }
    for (const char *const *call = injectable_calls; *call; call++) {
        CudaFault fault = row->fault;
        fault.call = *call;
        while (survive(row->engine, fault))
            fault.after++;
        g_test_message("%s: %d calls", *call, fault.after);
        g_assert_true(fault.after > 0 || !is_always_made(*call, row->engine));
    }
}

#ifdef CUDART_VERSION
/* No error is injected here: the device reports its own. It is the last test, as the context is then lost. */
static void test_kernel_faults(void)
{
    if (lack) {
        g_test_skip(lack->message);
        return;
    }
    messages = 0;
    inject((CudaFault){ 0 });
    g_autoptr(Dispatcher) dispatcher = start(ENGINE_GPU);
    inject_bad_pointer();
    g_assert_cmpuint(assert_scans_as_a_cpu(dispatcher).gpu, ==, 0);
    g_assert_cmpuint(dispatcher_status(dispatcher).gpu_errors, ==, 1);
    g_clear_pointer(&dispatcher, dispatcher_free);
    g_assert_cmpuint(messages, ==, 1);
    g_assert_cmpint(cuda_resources_held(), ==, 0);
}
#endif

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    mallopt(M_PERTURB,
            0); /* the stand-in reserves hundreds of megabytes for each scan, and uses little of it */
    g_log_set_handler(NULL, G_LOG_LEVEL_MESSAGE, count_message, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].path, &cases[i], test_each_call);
#ifdef CUDART_VERSION
    g_test_add_func("/cuda/real/kernel-faults", test_kernel_faults);
#endif

    Dispatcher *first = dispatcher_new(ENGINE_GPU, &lack);
    g_clear_pointer(&first, dispatcher_free);
    set_scene();
    int status = g_test_run();
    g_bytes_unref(right_eve);
    scene_clear(&scene);
    g_clear_error(&lack);
    return status;
}
