/* The GPU engine when a device is missing, slow or fails, on the stand-in runtime. */
#include <malloc.h>

#include "gpu/cuda/channel.h"
#include "gpu/cuda/engine.h"
#include "tests/gpu/injector.h"
#include "tests/gpu/stand_in/stand_in.h"
#include "tests/gpu/trial.h"
#include "tests/gpu/workload.h"

typedef struct {
    Matcher *matcher;
    BatchHeader *batch;
} Fixture;

static void set_up(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_autofree char *rules = workload_rules(1, 50);
    *fixture = (Fixture){ workload_matcher(rules, FILTER_AUTO), workload_batch(1, 20) };
    stand_in_set_devices(1);
    inject((CudaFault){ 0 });
}

static void tear_down(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_assert_cmpint(cuda_resources_held(), ==, 0);
    matcher_unref(fixture->matcher);
    g_free(fixture->batch);
}

static AttemptEnd try_batch(const Fixture *fixture, Engine *engine)
{
    return trial_finish(trial_start(engine, fixture->matcher, fixture->batch));
}

static void test_says_that_the_driver_is_missing(Fixture *fixture G_GNUC_UNUSED,
                                                 const void *data G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    stand_in_set_devices(0);
    g_assert_null(gpu_engines_open(&error));
    g_assert_nonnull(strstr(error->message, "driver"));
}

static void test_skips_a_device_that_fails_to_open(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    stand_in_set_devices(2);
    for (int calls = 1; calls < 20; calls++) {
        inject((CudaFault){ .after = calls, .error = cudaErrorLaunchFailure });
        GPtrArray *engines = gpu_engines_open(NULL);
        g_assert_cmpuint(engines->len, ==, 1);
        g_assert_cmpstr(((Engine *)engines->pdata[0])->name, ==, "Stand-in 1");
        g_assert_cmpint(try_batch(fixture, engines->pdata[0]), ==, ATTEMPT_ANSWERED);
        engines_free(engines);
    }
}

/* Fails each call of a batch in turn. */
static void test_returns_any_error(Fixture *fixture, const void *data)
{
    cudaError_t error = GPOINTER_TO_INT(data);
    for (int calls = 0;; calls++) {
        GPtrArray *engines = gpu_engines_open(NULL);
        inject((CudaFault){ .after = calls, .error = error });
        AttemptEnd end = try_batch(fixture, engines->pdata[0]);
        bool has_failed = injected_fault_struck();
        inject((CudaFault){ 0 });
        g_assert_cmpint(stand_in_queued(), ==, 0);
        g_assert_cmpint(try_batch(fixture, engines->pdata[0]), ==, ATTEMPT_ANSWERED);
        engines_free(engines);
        if (!has_failed) {
            g_assert_cmpint(end, ==, ATTEMPT_ANSWERED);
            return;
        }
        g_assert_cmpint(end, ==, error == cudaErrorMemoryAllocation ? ATTEMPT_DROPPED : ATTEMPT_FAILED);
    }
}

/* Holds the device with one batch in each channel, and the rest of `count` waiting. */
static Trial **stall(const Fixture *fixture, Engine *engine, unsigned count)
{
    g_assert_cmpint(try_batch(fixture, engine), ==, ATTEMPT_ANSWERED);
    stand_in_hold(true);
    Trial **trials = g_new(Trial *, count);
    for (unsigned i = 0; i < count; i++) {
        trials[i] = trial_start(engine, fixture->matcher, fixture->batch);
        stand_in_await_waiters((int)MIN(i + 1, CHANNEL_COUNT));
    }
    return trials;
}

static void test_launches_waiting_batches_together(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    GPtrArray *engines = gpu_engines_open(NULL);
    const unsigned count = CHANNEL_COUNT + JOB_MAX_BATCHES + 1;
    g_autofree Trial **trials = stall(fixture, engines->pdata[0], count);
    int before = stand_in_launches();
    stand_in_hold(false);
    for (unsigned i = 0; i < count; i++)
        g_assert_cmpint(trial_finish(trials[i]), ==, ATTEMPT_ANSWERED);
    g_assert_cmpint(stand_in_launches() - before, ==, 2 * STAGE_COUNT);
    engines_free(engines);
}

/* The next call that can fail is the first of the waiting group's. */
static void test_splits_a_group_that_lacks_memory(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    GPtrArray *engines = gpu_engines_open(NULL);
    const unsigned count = CHANNEL_COUNT + 3;
    g_autofree Trial **trials = stall(fixture, engines->pdata[0], count);
    inject((CudaFault){ .error = cudaErrorMemoryAllocation });
    stand_in_hold(false);
    for (unsigned i = 0; i < count; i++)
        g_assert_cmpint(trial_finish(trials[i]), ==, ATTEMPT_ANSWERED);
    g_assert_true(injected_fault_struck());
    engines_free(engines);
}

/* The device has no memory for the longer lists that the first batch needs. */
static void test_goes_on_after_lists_were_refused(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_autoptr(GString) rules = g_string_new(NULL);
    for (unsigned sid = 1; sid <= 1000; sid++)
        g_string_append_printf(rules, "alert ip any any -> any any (content:\"a\"; sid:%u;)\n", sid);
    g_autoptr(Matcher) matcher = workload_matcher(rules->str, FILTER_AUTO);
    g_autofree BatchHeader *crowded = workload_batch(1, 1000);
    CudaChannel channel = { 0 };
    DeviceShape shape = { .multiprocessors = 1 };
    DeviceTables tables;
    g_assert_true(kernels_load(&shape) == cudaSuccess && channel_open(&channel, &shape) == cudaSuccess &&
                  channel_upload(&channel, matcher, &tables) == cudaSuccess);

    const BatchHeader *batches[] = { crowded, fixture->batch };
    for (size_t i = 0; i < G_N_ELEMENTS(batches); i++) {
        Attempt attempt = { batches[i], matcher };
        Group group = { 0 };
        group_add(&group, &attempt);
        inject((CudaFault){ "cudaMalloc", .error = cudaErrorMemoryAllocation });
        g_assert_cmpint(channel_match(&channel, &tables, &group), ==,
                        batches[i] == crowded ? cudaErrorMemoryAllocation : cudaSuccess);
        report_clear(&attempt.report);
        report_clear(&attempt.undecided);
    }
    device_tables_free(&tables);
    channel_close(&channel);
}

static void test_drops_only_batches_that_it_does_not_read(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    GPtrArray *engines = gpu_engines_open(NULL);
    Engine *engine = engines->pdata[0];
    const unsigned count = engine->credits, running = CHANNEL_COUNT;
    g_autofree Trial **trials = stall(fixture, engine, count);
    for (unsigned i = 0; i < count; i++)
        g_atomic_int_set(&trials[i]->is_wanted, false);
    engine->sweep(engine);
    for (unsigned i = 0; i < count; i++)
        g_assert_cmpint(trials[i]->has_ended, ==, i >= running);

    stand_in_hold(false);
    for (unsigned i = 0; i < count; i++)
        g_assert_cmpint(trial_finish(trials[i]), ==, i < running ? ATTEMPT_ANSWERED : ATTEMPT_DROPPED);
    engines_free(engines);
}

static void add(const char *path, void (*test)(Fixture *, const void *), cudaError_t error)
{
    g_test_add(path, Fixture, GINT_TO_POINTER(error), set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    mallopt(M_PERTURB, 0); /* the engines opened here reserve gigabytes in all, and use little of it */
    add("/device/says-that-the-driver-is-missing", test_says_that_the_driver_is_missing, cudaSuccess);
    add("/device/skips-a-device-that-fails-to-open", test_skips_a_device_that_fails_to_open, cudaSuccess);
    add("/device/returns-any-error", test_returns_any_error, cudaErrorLaunchFailure);
    add("/device/drops-a-batch-for-lack-of-memory", test_returns_any_error, cudaErrorMemoryAllocation);
    add("/device/drops-only-batches-that-it-does-not-read", test_drops_only_batches_that_it_does_not_read,
        cudaSuccess);
    add("/device/launches-waiting-batches-together", test_launches_waiting_batches_together, cudaSuccess);
    add("/device/splits-a-group-that-lacks-memory", test_splits_a_group_that_lacks_memory, cudaSuccess);
    add("/device/goes-on-after-lists-were-refused", test_goes_on_after_lists_were_refused, cudaSuccess);
    return g_test_run();
}
