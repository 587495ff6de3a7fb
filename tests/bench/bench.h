/* What the parts of the benchmark share. */
#pragma once

#include "node/config/loading.h"

typedef struct {
    Config *config;
    LoadedRules rules;
    const char *capture;
    GPtrArray *batches; /* of BatchHeader: the first ones of the capture, each aligned to a page */
    GArray *reports;    /* of Report: the right answer to each */
    size_t batch_bytes;
} Bench;

static inline double seconds_now(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

/* Ends the program with the error unless `held`. */
void require(bool held, GError **error);

/* Prints a row of a table. */
void print_rate(const char *what, double bytes, double seconds);

/* Ends the program unless `report` is the right answer to a recorded batch. */
void check_report(const Bench *bench, unsigned batch, const Report *report, const char *engine);

/* Writes a capture and rules of our own. */
void workload_write(const char *capture_path, const char *rules_path);

/* Times a live sensor in a process and a network namespace of its own. No other thread may exist yet. */
void time_alert_latency(const Bench *bench);

/* Scans the capture with the rules, as the rest of `job` says, and drops the alerts. */
ScanResult time_scan(const Bench *bench, ScanJob job);
/* Does so on one core, and records the batches. */
ScanResult time_without_matcher(Bench *bench);

void time_sending_shards(Bench *bench);

/* Times each stage of a scan on one core, and records the batches. */
void time_stages(Bench *bench);

/* Each of these times the recorded batches. */
void time_cpu_matchers(const Bench *bench);
void time_sending_batches(const Bench *bench);
void time_hyperscan(const Bench *bench);
void time_gpu_matchers(const Bench *bench);

typedef struct {
    const char *name;
    FilterAlgorithm algorithm;
} NamedFilter;

enum { FILTER_CHOICES = 4 };
extern const NamedFilter named_filters[FILTER_CHOICES];

Matcher *matcher_with_filter(const Bench *bench, FilterAlgorithm algorithm);
