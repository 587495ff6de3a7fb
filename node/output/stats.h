/* The counters as EVE's "stats" record, and as a table of stats.log. */
#pragma once

#include "node/base/counters.h"
#include "node/base/instant.h"
#include "node/output/settings.h"

typedef struct {
    Instant now;
    uint64_t uptime_s;
    const Counters *counters, *earlier; /* the second as of the last record */
    const char *host;                   /* or NULL */
} Stats;

/* In the log's format, without the last line break. The caller owns it. */
char *stats_render(const Stats *stats, const LogSettings *log);

/* The counters as nested members. With `earlier`, which may be NULL, each has its "_delta" beside it. */
void stats_put_members(GString *out, const Counters *counters, const Counters *earlier, bool with_zeros);
