/* The matcher alone on the first GPU, on as many streams as the engine uses. */
#include <stdio.h>

#include "gpu/cuda/channel.h"
#include "tests/bench/bench.h"

enum { STREAMS = 16, ROUNDS = 8 };

typedef struct {
    const Bench *bench;
    const DeviceTables *tables;
    Channel channel;
    unsigned first; /* it takes every STREAMS-th batch from this one */
    Report report, undecided;
    double bytes;
} Stream;

static void require_cuda(cudaError_t error)
{
    if (error != cudaSuccess)
        g_error("CUDA: %s", cudaGetErrorString(error));
}

static const BatchHeader *match(Stream *stream, unsigned index)
{
    const BatchHeader *batch = stream->bench->batches->pdata[index];
    report_reset(&stream->report);
    report_reset(&stream->undecided);
    require_cuda(channel_match(&stream->channel, stream->tables, batch, &stream->report, &stream->undecided));
    return batch;
}

static void *copy_and_match(void *data)
{
    Stream *stream = data;
    for (unsigned round = 0; round < ROUNDS; round++)
        for (unsigned i = stream->first; i < stream->bench->batches->len; i += STREAMS)
            stream->bytes += match(stream, i)->size;
    return NULL;
}

/* Each stream has its own batch on the device, from a different part of the capture. */
static void *match_in_place(void *data)
{
    Stream *stream = data;
    unsigned count = stream->bench->batches->len;
    uint32_t size = match(stream, stream->first * count / STREAMS)->size;
    for (unsigned round = 0; round < ROUNDS * (count / STREAMS + 1); round++) {
        report_reset(&stream->report);
        report_reset(&stream->undecided);
        require_cuda(channel_rematch(&stream->channel, stream->tables, &stream->report, &stream->undecided));
        stream->bytes += size;
    }
    return NULL;
}

static void time_streams(Stream *streams, GThreadFunc work, const char *filter, const char *what)
{
    GThread *threads[STREAMS];
    double start = seconds_now(), bytes = 0;
    for (size_t i = 0; i < STREAMS; i++) {
        streams[i].bytes = 0;
        threads[i] = g_thread_new("stream", work, &streams[i]);
    }
    for (size_t i = 0; i < STREAMS; i++) {
        g_thread_join(threads[i]);
        bytes += streams[i].bytes;
    }
    g_autofree char *label = g_strdup_printf("GPU, %s, %s", filter, what);
    print_rate(label, bytes, seconds_now() - start);
}

/* Checks every report, and times what the device leaves to the cores. */
static void check_and_time_leftovers(Stream *stream, Matcher *matcher, const char *filter)
{
    g_autofree char *label = g_strdup_printf("GPU, %s, left to one core", filter);
    MatcherScratch *scratch = matcher_scratch_new(matcher);
    double seconds = 0;
    for (unsigned i = 0; i < stream->bench->batches->len; i++) {
        const BatchHeader *batch = match(stream, i);
        double start = seconds_now();
        matcher_finish(scratch, batch, &stream->undecided, &stream->report);
        seconds += seconds_now() - start;
        check_report(stream->bench, i, &stream->report, label);
    }
    print_rate(label, (double)stream->bench->batch_bytes, seconds);
    matcher_scratch_free(scratch);
}

static void time_filter(const Bench *bench, const NamedFilter *filter, unsigned multiprocessors)
{
    g_autoptr(Matcher) matcher = matcher_with_filter(bench, filter->algorithm);
    DeviceTables tables = { 0 };
    Stream streams[STREAMS];
    for (unsigned i = 0; i < STREAMS; i++) {
        streams[i] = (Stream){ .bench = bench, .tables = &tables, .first = i };
        require_cuda(channel_open(&streams[i].channel, multiprocessors));
    }
    require_cuda(channel_upload(&streams[0].channel, matcher, &tables));

    check_and_time_leftovers(&streams[0], matcher, filter->name);
    time_streams(streams, copy_and_match, filter->name, "host memory to host memory");
    time_streams(streams, match_in_place, filter->name, "batch on the device");

    for (size_t i = 0; i < STREAMS; i++) {
        report_clear(&streams[i].report);
        report_clear(&streams[i].undecided);
        channel_close(&streams[i].channel);
    }
    device_tables_free(&tables);
}

void time_gpu_matchers(const Bench *bench)
{
    struct cudaDeviceProp properties;
    if (bench->batches->len == 0 || cudaGetDeviceProperties(&properties, 0) != cudaSuccess) {
        puts("  no GPU was timed");
        return;
    }
    printf("  The GPU is %s.\n", properties.name);
    for (unsigned i = 0; i < bench->batches->len; i++) {
        BatchHeader *batch = bench->batches->pdata[i];
        require_cuda(cudaHostRegister(batch, batch->size, cudaHostRegisterPortable));
    }
    for (size_t i = 0; i < FILTER_CHOICES; i++)
        time_filter(bench, &named_filters[i], (unsigned)properties.multiProcessorCount);
    for (unsigned i = 0; i < bench->batches->len; i++)
        cudaHostUnregister(bench->batches->pdata[i]);
}
