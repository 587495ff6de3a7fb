/* A series scans each of its files as a capture of its own, several at once. */
#pragma once

#include <jansson.h>

#include "node/scan/scan.h"
#include "node/series/spool.h"

/* What the scan of one file gave. */
typedef struct {
    Hash key; /* of the file as it was, and the rules */
    const char *name;
    const char *fault; /* why not all of the file could be read, or NULL */
    FileExtent records;
} Part;

/* Where a series leaves its parts. The first member of each kind's own structure. Calls never overlap. */
typedef struct Keeper Keeper;
struct Keeper {
    /* Whether an earlier run finished that part. If so, it may set the part's fault. */
    bool (*has)(Keeper *keeper, Part *part);
    /* Copies a part. They come in the order in which they are finished. */
    bool (*keep)(Keeper *keeper, const Part *part, GError **error);
    /* Optional. Names each part that it has, in the order of the files, and then NULL if all files are done.
     */
    bool (*release)(Keeper *keeper, const Hash *key, GError **error);
};

typedef struct Series Series;

/* Each file is scanned as `job` says, whose output is not used. Borrows what scan_new() does, and the rest.
 */
Series *series_new(const ScanJob *job, Keeper *keeper, const char *spool_folder);
void series_free(Series *series);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Series, series_free)

/* Each is as for a scan. The result is the sum over the files that were scanned in this run. */
bool series_run(Series *series, ScanResult *result, GError **error);
void series_cancel(Series *series);
ScanProgress series_progress(Series *series);
Counters series_counters(Series *series);

/* After the run: the summary's `files`. The caller owns it. */
json_t *series_describe_files(const Series *series);
/* A sentence about a summary's `files`. The caller frees it. */
char *files_sentence(const json_t *files);
