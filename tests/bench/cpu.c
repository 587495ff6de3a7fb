/* The matcher alone on one core, with each literal filter. */
#include "tests/bench/bench.h"

const NamedFilter named_filters[FILTER_CHOICES] = {
    { "auto", FILTER_AUTO },
    { "qgram", FILTER_QGRAM },
    { "ac", FILTER_AC },
    { "b2g", FILTER_B2G },
};

Matcher *matcher_with_filter(const Bench *bench, FilterAlgorithm algorithm)
{
    MatcherSettings settings = bench->config->matcher;
    settings.filter = algorithm;
    return matcher_new(bench->rules.ruleset->program, &settings);
}

static void time_filter(const Bench *bench, const NamedFilter *filter)
{
    g_autofree char *label = g_strdup_printf("one core, %s", filter->name);
    g_autoptr(Matcher) matcher = matcher_with_filter(bench, filter->algorithm);
    MatcherScratch *scratch = matcher_scratch_new(matcher);
    Report report = { 0 };
    double start = seconds_now();
    for (unsigned i = 0; i < bench->batches->len; i++) {
        matcher_run(scratch, bench->batches->pdata[i], &report);
        check_report(bench, i, &report, label);
    }
    print_rate(label, (double)bench->batch_bytes, seconds_now() - start);
    report_clear(&report);
    matcher_scratch_free(scratch);
}

void time_cpu_matchers(const Bench *bench)
{
    for (size_t i = 0; i < FILTER_CHOICES; i++)
        time_filter(bench, &named_filters[i]);
}
