/* What the targets scan with: rules that read every buffer, and a log that has every kind of record. */
#pragma once

#include "node/detect/worker.h"
#include "node/scan/scan.h"
#include "tests/support/traffic.h"

enum { SITE_MEMCAP = 1 << 20 }; /* tables are sized by the caps, and each input gets new ones */

typedef struct {
    ScanSettings settings;
    Ruleset *ruleset;
    Matcher *matcher;
    Dispatcher *dispatcher;
    Plan *plan;
} Site;

/* Made at the first call. */
const Site *site_get(void);

/* These three check that the output is JSON. */
void site_scan(Bytes capture);
FindingsSink site_check_findings;
/* A scan less its reading and its merge, which take most of a short one's time. `keylog` may be NULL. */
Counters site_inspect(Traffic *traffic, const ScanSettings *settings, const char *keylog);

/* A few packets of several protocols, on which some of the rules alert. */
Traffic *sample_traffic(void);
/* A batch with a span of every buffer, each holding `content`. It lasts until the next call. */
const BatchHeader *sample_batch(Bytes content);
