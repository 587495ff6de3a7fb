/* Merges the output of several scans by time, in bounded memory. */
#pragma once

#include "node/series/spool.h"

/* One scan's lines. They keep their order among themselves. */
typedef struct {
    FileExtent extent;
    Spool *spool;       /* NULL unless the extent grows with it */
    uint64_t bad_lines; /* counts those that are left out: no JSON, too long, or cut short */
} MergeInput;

/* Returns false to end the merge. `line` lacks its line break. */
typedef bool LineTaker(void *context, Bytes line);

/* Of records with the same time, those of the earlier input come first. An input that cannot be read ends it.
 */
bool merge_by_time(MergeInput *inputs, size_t count, LineTaker *take, void *context, GError **error);
