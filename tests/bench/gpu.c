/*
 * The matcher alone on the first GPU. The recorded batches are put in groups as the engine puts those that
 * wait for it, and run through its channels by as many threads as it has. A time is by the host's clock, and
 * covers the launches, the waits and the reading of the results into reports.
 */
#include <stdio.h>
#include <time.h>

#include "gpu/cuda/channel.h"
#include "tests/bench/bench.h"

static const double LEAST_SECONDS = 0.2; /* of each timing */

/* Each group has a channel of its own, so that all the batches can be on the device at once. */
typedef struct {
    Group group;
    CudaChannel channel;
} Load;

typedef cudaError_t Matching(CudaChannel *channel, const DeviceTables *tables, const Group *group);

typedef struct {
    const Bench *bench;
    const char *filter;
    Matcher *matcher;
    DeviceTables tables;
    Attempt *attempts; /* one for each batch */
    GArray *loads;

    /* Of the timing in hand. */
    Matching *matching;
    GAsyncQueue *idle; /* the loads that no thread has, the longest unused first */
    double ends_at;
    _Atomic uint64_t bytes;
} Trial;

static void require_cuda(cudaError_t error)
{
    if (error != cudaSuccess)
        g_error("CUDA: %s", cudaGetErrorString(error));
}

static double cpu_seconds_now(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static Load *load_at(const Trial *trial, unsigned index)
{
    return &g_array_index(trial->loads, Load, index);
}

static void *match_until_the_end(void *data)
{
    Trial *trial = data;
    while (seconds_now() < trial->ends_at) {
        Load *load = g_async_queue_pop(trial->idle);
        require_cuda(trial->matching(&load->channel, &trial->tables, &load->group));
        for (unsigned i = 0; i < load->group.count; i++)
            trial->bytes += load->group.attempts[i]->batch->size;
        g_async_queue_push(trial->idle, load);
    }
    return NULL;
}

/* Completes and checks the latest report of every batch. Returns the time that completing them took. */
static double check_reports(const Trial *trial)
{
    MatcherScratch *scratch = matcher_scratch_new(trial->matcher);
    double seconds = 0;
    for (unsigned i = 0; i < trial->bench->batches->len; i++) {
        Attempt *attempt = &trial->attempts[i];
        double start = seconds_now();
        matcher_finish(scratch, attempt->batch, &attempt->undecided, &attempt->report);
        seconds += seconds_now() - start;
        check_report(trial->bench, i, &attempt->report, "the GPU");
        report_reset(&attempt->undecided);
    }
    matcher_scratch_free(scratch);
    return seconds;
}

static void print_row(const Trial *trial, const char *what, double bytes, double seconds)
{
    g_autofree char *label = g_strdup_printf("GPU, %s, %s", trial->filter, what);
    print_rate(label, bytes, seconds);
}

static double match_each_once(const Trial *trial)
{
    for (unsigned i = 0; i < trial->loads->len; i++)
        require_cuda(channel_match(&load_at(trial, i)->channel, &trial->tables, &load_at(trial, i)->group));
    return check_reports(trial);
}

/* Returns the CPU time that it took. */
static double time_matching(Trial *trial, Matching *matching, unsigned thread_count, const char *what)
{
    g_autoptr(GAsyncQueue) idle = g_async_queue_new();
    for (unsigned i = 0; i < trial->loads->len; i++)
        g_async_queue_push(idle, load_at(trial, i));
    double start = seconds_now(), cpu_start = cpu_seconds_now();
    trial->matching = matching;
    trial->idle = idle;
    trial->ends_at = start + LEAST_SECONDS;
    trial->bytes = 0;

    GThread *threads[CHANNEL_COUNT];
    for (unsigned i = 0; i < thread_count; i++)
        threads[i] = g_thread_new("channel", match_until_the_end, trial);
    for (unsigned i = 0; i < thread_count; i++)
        g_thread_join(threads[i]);
    double cpu_seconds = cpu_seconds_now() - cpu_start;
    print_row(trial, what, (double)trial->bytes, seconds_now() - start);
    check_reports(trial);
    return cpu_seconds;
}

static void trial_open(Trial *trial, const DeviceShape *shape)
{
    const GPtrArray *batches = trial->bench->batches;
    trial->attempts = g_new0(Attempt, batches->len);
    trial->loads = g_array_new(false, true, sizeof(Load));
    for (unsigned i = 0; i < batches->len; i++) {
        trial->attempts[i] = (Attempt){ batches->pdata[i], trial->matcher };
        while (trial->loads->len == 0 ||
               !group_add(&load_at(trial, trial->loads->len - 1)->group, &trial->attempts[i]))
            g_array_set_size(trial->loads, trial->loads->len + 1);
    }
    for (unsigned i = 0; i < trial->loads->len; i++)
        require_cuda(channel_open(&load_at(trial, i)->channel, shape));
    require_cuda(channel_upload(&load_at(trial, 0)->channel, trial->matcher, &trial->tables));
}

static void trial_close(Trial *trial)
{
    for (unsigned i = 0; i < trial->bench->batches->len; i++) {
        report_clear(&trial->attempts[i].report);
        report_clear(&trial->attempts[i].undecided);
    }
    for (unsigned i = 0; i < trial->loads->len; i++)
        channel_close(&load_at(trial, i)->channel);
    device_tables_free(&trial->tables);
    g_array_unref(trial->loads);
    g_free(trial->attempts);
}

static void time_filter(const Bench *bench, const NamedFilter *filter, const DeviceShape *shape)
{
    g_autoptr(Matcher) matcher = matcher_with_filter(bench, filter->algorithm);
    Trial trial = { bench, filter->name, matcher };
    trial_open(&trial, shape);
    match_each_once(&trial); /* which also compiles the regular expressions */
    print_row(&trial, "left to one core", (double)bench->batch_bytes, match_each_once(&trial));

    double driving = time_matching(&trial, channel_match, CHANNEL_COUNT, "host memory to host memory");
    print_row(&trial, "CPU time to drive that", (double)trial.bytes, driving);
    time_matching(&trial, channel_rematch, CHANNEL_COUNT, "batches on the device");
    time_matching(&trial, channel_rematch, 1, "the same on one stream");
    trial_close(&trial);
}

void time_gpu_matchers(const Bench *bench)
{
    struct cudaDeviceProp properties;
    if (bench->batches->len == 0 || cudaGetDeviceProperties(&properties, 0) != cudaSuccess) {
        puts("  no GPU was timed");
        return;
    }
    printf("  The GPU is %s. It takes up to %d batches at a time on each of %d streams.\n", properties.name,
           JOB_MAX_BATCHES, CHANNEL_COUNT);
    DeviceShape shape = { .multiprocessors = (unsigned)properties.multiProcessorCount };
    require_cuda(kernels_load(&shape));
    for (unsigned i = 0; i < bench->batches->len; i++) {
        BatchHeader *batch = bench->batches->pdata[i];
        require_cuda(cudaHostRegister(batch, batch->size, cudaHostRegisterPortable));
    }
    for (size_t i = 0; i < FILTER_CHOICES; i++)
        time_filter(bench, &named_filters[i], &shape);
    for (unsigned i = 0; i < bench->batches->len; i++)
        cudaHostUnregister(bench->batches->pdata[i]);
}
