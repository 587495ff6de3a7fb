/* A scan: captures and a rule set in, EVE records out, on a team of workers. */
#pragma once

#include "gpu/dispatch/dispatcher.h"
#include "node/capture/feed.h"
#include "node/decrypt/settings.h"
#include "node/detect/ranking.h"
#include "node/detect/settings.h"
#include "node/flow/settings.h"
#include "node/output/logs.h"
#include "node/parse/settings.h"
#include "node/rules/ruleset.h"
#include "node/scan/helpers.h"
#include "node/scan/own_links.h"

typedef struct {
    CaptureSettings capture;
    FlowSettings flow;
    AppSettings app;
    DecryptSettings decrypt;
    DetectSettings detect;
    OutputSettings output;
    unsigned threads;
    ShardPolicy shards;
} ScanSettings;

typedef struct {
    Ruleset *ruleset;
    Matcher *matcher;               /* of the rule set's program */
    void *binding;                  /* see queue_new() */
    GDestroyNotify release_binding; /* NULL if that is only borrowed */
} ScanRules;

/* The scan borrows all of it until scan_free(). */
typedef struct {
    const ScanSettings *settings;
    GArray *inputs;      /* of Input */
    Supply *supply;      /* in their place, for a scan that goes on until that is stopped */
    const Input *keylog; /* if it is open already; else NULL, and any that the settings name is read */
    Ruleset *ruleset;
    Matcher *matcher; /* of the rule set's program */
    Dispatcher *dispatcher;
    void *binding;    /* see queue_new() */
    Helpers *helpers; /* or NULL, to keep all shards on this host */
    Logs *logs;       /* or NULL, and then only EVE's alerts are written, to the descriptor */
    int output_fd;
    const char *output_name; /* for messages */
    Ranking *ranking;        /* this and the next two may be NULL */
    Recent *recent;
    OwnLinks *own_links;
    struct Witness *witness; /* usually NULL; with one, `threads` must be 1 */
} ScanJob;

typedef struct {
    Counters counters;
    BatchCounts batches;
    ShardCounts shards;
    double seconds;
    bool cancelled;
    const GPtrArray *faults;  /* see feed_faults(); with any, the scan is done only in part */
    const GPtrArray *notices; /* see feed_notices() and keys_notices() */
} ScanResult;

/* Adds the counts, and leaves the rest. */
void scan_result_add(ScanResult *sum, const ScanResult *part);

typedef struct {
    uint64_t bytes_read, bytes_total; /* the total is 0 if it is unknown */
    uint64_t alerts;
} ScanProgress;

typedef struct Scan Scan;

/* Opens the inputs and reads the key log. Fails if that cannot be read, or no input is a capture. */
Scan *scan_new(const ScanJob *job, GError **error);
void scan_free(Scan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scan, scan_free)

/* Runs to the end, with the calling thread as one worker. Fails if the output cannot be written. */
bool scan_run(Scan *scan, ScanResult *result, GError **error);

/* These are safe from any thread. */
void scan_cancel(Scan *scan);
/* For a scan of a supply. Each worker takes up these rules before its next packets. Takes the binding. */
void scan_swap(Scan *scan, ScanRules rules);
ScanProgress scan_progress(const Scan *scan);
/* While the scan runs, each count may be a moment old. */
Counters scan_counters(const Scan *scan);
