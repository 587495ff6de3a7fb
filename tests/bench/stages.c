/* The stages of a scan share one thread, so each is timed as what it adds to a pass with those before it. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpu/dispatch/engines.h"
#include "node/detect/plan.h"
#include "tests/bench/bench.h"

enum { MAX_RECORDED_BYTES = 1 << 29, PAGE_SIZE = 4096 };

void require(bool held, GError **error)
{
    if (held)
        return;
    fprintf(stderr, "picket-bench: %s\n", (*error)->message);
    exit(EXIT_FAILURE);
}

static GArray *open_capture(const Bench *bench)
{
    GError *error = NULL;
    GArray *inputs = inputs_new();
    require(inputs_open(inputs, bench->capture, &error), &error);
    return inputs;
}

/* Reads the capture, and hands it to `flows` if that is not NULL. */
static double time_feed(const Bench *bench, FlowTable *flows, Counters *counters)
{
    GError *error = NULL;
    g_autoptr(GArray) inputs = open_capture(bench);
    g_autoptr(Feed) feed = feed_new(inputs, &bench->config->scan.capture, 1, &error);
    require(feed != NULL, &error);
    double start = seconds_now();
    for (PacketRun run; feed_next(feed, 0, counters, &run);) {
        if (flows) {
            flow_table_take(flows, run.packets, run.count);
            flow_table_release(flows, flow_table_take_retired(flows));
        }
    }
    while (flows && flow_table_end_next(flows))
        ;
    return seconds_now() - start;
}

static void take_steps(void *step, const Moment *moment)
{
    while (moment->has_steps && flow_next_step(moment, step))
        ;
}

static double time_flows(const Bench *bench)
{
    const ScanSettings *settings = &bench->config->scan;
    Plan *plan = plan_new(bench->rules.ruleset);
    Counters counters = { 0 };
    Step step = { .wanted = &plan->wanted, .wanted_absent = &plan->wanted_absent };
    FlowTableSetup setup = {
        .settings = &settings->flow,
        .app_settings = &settings->app,
        .host_policy = &settings->capture.decode.host_policy,
        .wanted = plan->wanted,
        .pool = pool_new(SIZE_MAX),
        .counters = &counters,
        .observe = take_steps,
        .context = &step,
    };
    FlowTable *flows = flow_table_new(&setup);
    double seconds = time_feed(bench, flows, &counters);
    flow_table_free(flows);
    pool_free(setup.pool);
    plan_unref(plan);
    return seconds;
}

ScanResult time_scan(const Bench *bench, ScanJob job)
{
    GError *error = NULL;
    g_autoptr(GArray) inputs = open_capture(bench);
    job.inputs = inputs;
    job.ruleset = bench->rules.ruleset;
    job.matcher = bench->rules.matcher;
    job.output_name = "/dev/null";
    job.output_fd = open(job.output_name, O_WRONLY | O_CLOEXEC);
    g_autoptr(Scan) scan = scan_new(&job, &error);
    ScanResult result = { 0 };
    require(scan && scan_run(scan, &result, &error), &error);
    close(job.output_fd);
    return result;
}

/* Stands in for a GPU, to get batches of a GPU's size and to show what one would leave to the cores. */
typedef struct {
    Engine engine;
    Bench *bench;
    MatcherScratch *scratch;
    double seconds;
} Recorder;

static void record(Bench *bench, const Attempt *attempt)
{
    const BatchHeader *batch = attempt->batch;
    g_ptr_array_add(bench->batches, memcpy(g_aligned_alloc(1, batch->size, PAGE_SIZE), batch, batch->size));
    bench->batch_bytes += batch->size;
    Report report = attempt->report;
    report.matches = g_memdup2(report.matches, report.count * sizeof(Match));
    report.capacity = report.count;
    g_array_append_val(bench->reports, report);
}

static void recorder_start(Engine *engine, Attempt *attempt)
{
    Recorder *recorder = (Recorder *)engine;
    double start = seconds_now();
    matcher_run(recorder->scratch, attempt->batch, &attempt->report);
    if (recorder->bench->batch_bytes < MAX_RECORDED_BYTES)
        record(recorder->bench, attempt);
    recorder->seconds += seconds_now() - start;
    attempt_finish(attempt, ATTEMPT_ANSWERED, NULL);
}

static bool recorder_pin(Engine *engine G_GNUC_UNUSED, void *memory G_GNUC_UNUSED, size_t size G_GNUC_UNUSED)
{
    return false;
}

static void recorder_free(Engine *engine)
{
    matcher_scratch_free(((Recorder *)engine)->scratch);
}

ScanResult time_without_matcher(Bench *bench)
{
    Recorder recorder = {
        .engine = { "recorder", .credits = 1, .start = recorder_start, .pin = recorder_pin,
                    .free = recorder_free },
        .bench = bench,
        .scratch = matcher_scratch_new(bench->rules.matcher),
    };
    Dispatcher *dispatcher = dispatcher_new_bare(ENGINE_GPU);
    dispatcher_add_engine(dispatcher, &recorder.engine, ENGINE_IS_GPU);
    ScanResult result = time_scan(bench, (ScanJob){ &bench->config->scan, .dispatcher = dispatcher });
    dispatcher_free(dispatcher);
    result.seconds -= recorder.seconds;
    return result;
}

void time_stages(Bench *bench)
{
    Counters counters = { 0 };
    time_feed(bench, NULL, &counters); /* brings the file into the page cache */
    double bytes = (double)counters.of[COUNT_BYTES];
    double reading = time_feed(bench, NULL, &counters), parsing = time_flows(bench);
    ScanResult unmatched = time_without_matcher(bench);
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_CPU, NULL);
    ScanResult whole = time_scan(bench, (ScanJob){ &bench->config->scan, .dispatcher = dispatcher });
    g_assert_cmpuint(whole.counters.of[COUNT_ALERTS], ==, unmatched.counters.of[COUNT_ALERTS]);

    printf("\nOne core, on %.0f MB of packets that give %" G_GUINT64_FORMAT " alerts\n", bytes / 1e6,
           whole.counters.of[COUNT_ALERTS]);
    print_rate("read, decode, checksums", bytes, reading);
    print_rate("flows, reassembly, parsers", bytes, parsing - reading);
    print_rate("batches, judge, merge, JSON", bytes, unmatched.seconds - parsing);
    print_rate("matcher", bytes, whole.seconds - unmatched.seconds);
    print_rate("the whole scan", bytes, whole.seconds);
}
