/* picket-bench: the time of each stage, and of the matcher alone on each engine. */
#include <glib/gstdio.h>
#include <stdlib.h>

#include "tests/bench/bench.h"
#include "tests/bench/ciphers.h"

void print_rate(const char *what, double bytes, double seconds)
{
    printf("  %-46s %8.3f s %10.2f GB/s\n", what, seconds, bytes / MAX(seconds, 1e-6) / 1e9);
    fflush(stdout);
}

void check_report(const Bench *bench, unsigned batch, const Report *report, const char *engine)
{
    const Report *right = &g_array_index(bench->reports, Report, batch);
    if (report_equal(report, right))
        return;
    fprintf(stderr, "picket-bench: %s is wrong on batch %u: %u matches for %u\n", engine, batch,
            report->count, right->count);
    exit(EXIT_FAILURE);
}

static void time_all(Bench *bench)
{
    time_alert_latency(bench);
    time_stages(bench);
    printf("\nThe matcher alone, on the first %zu MB of batches\n", bench->batch_bytes / 1000000);
    time_cpu_matchers(bench);
#ifdef WITH_CUDA
    time_gpu_matchers(bench);
#endif
#ifdef WITH_HYPERSCAN
    time_hyperscan(bench);
#endif
    time_sending_batches(bench);
    time_sending_shards(bench);
    time_ciphers();
}

static void time_only_batches(Bench *bench)
{
    time_without_matcher(bench);
    time_sending_batches(bench);
}

typedef void Timing(Bench *bench);

static bool run(Timing *timing, const char *settings, const char *capture, const char *rules, GError **error)
{
    g_autoptr(Config) config = config_load(settings, NULL, error);
    if (!config)
        return false;
    config->scan.threads = 1;
    g_ptr_array_set_size(config->rule_files, 0);
    g_ptr_array_add(config->rule_files, g_strdup(rules));

    g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func(g_aligned_free);
    g_autoptr(GArray) reports = g_array_new(false, false, sizeof(Report));
    g_array_set_clear_func(reports, (GDestroyNotify)report_clear);
    Bench bench = { .config = config, .capture = capture, .batches = batches, .reports = reports };

    double start = seconds_now();
    bool loaded =
        rules_load(config, &bench.rules, error) && rules_are_usable(bench.rules.ruleset, config, error);
    if (loaded) {
        printf("Loaded %u rules in %.3f s on one core.\n", bench.rules.ruleset->count, seconds_now() - start);
        timing(&bench);
    }
    loaded_rules_clear(&bench.rules);
    return loaded;
}

static bool run_own_workload(Timing *timing, const char *settings, const char *capture, const char *rules,
                             GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("picket-bench-XXXXXX", error);
    if (!folder)
        return false;
    g_autofree char *own_capture = g_build_filename(folder, "traffic.pcap", NULL);
    g_autofree char *own_rules = g_build_filename(folder, "bench.rules", NULL);
    workload_write(own_capture, own_rules);
    bool ran = run(timing, settings, capture ? capture : own_capture, rules ? rules : own_rules, error);
    g_remove(own_capture);
    g_remove(own_rules);
    g_rmdir(folder);
    return ran;
}

int main(int argc, char **argv)
{
    g_autofree char *capture = NULL, *rules = NULL, *settings = NULL;
    gboolean only_ciphers = false, only_batches = false, only_shards = false;
    const GOptionEntry options[] = {
        { "capture", 'r', 0, G_OPTION_ARG_FILENAME, (void *)&capture, "A capture, in place of our own",
          "FILE" },
        { "rules", 'S', 0, G_OPTION_ARG_FILENAME, (void *)&rules, "Rules, in place of our own", "PATH" },
        { "config", 'c', 0, G_OPTION_ARG_FILENAME, (void *)&settings, "A configuration", "FILE" },
        { "ciphers", 0, 0, G_OPTION_ARG_NONE, &only_ciphers, "Time only the ciphers", NULL },
        { "send-batches", 0, 0, G_OPTION_ARG_NONE, &only_batches, "Time only the sending of batches", NULL },
        { "send-shards", 0, 0, G_OPTION_ARG_NONE, &only_shards, "Time only the sending of shards", NULL },
        { NULL },
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, options, NULL);

    g_autoptr(GError) error = NULL;
    bool is_understood = g_option_context_parse(context, &argc, &argv, &error);
    if (is_understood && only_ciphers) {
        time_ciphers();
        return EXIT_SUCCESS;
    }
    Timing *timing = only_batches ? time_only_batches : only_shards ? time_sending_shards : time_all;
    if (is_understood &&
        (capture && rules ? run : run_own_workload)(timing, settings, capture, rules, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "picket-bench: %s\n", error->message);
    return EXIT_FAILURE;
}
