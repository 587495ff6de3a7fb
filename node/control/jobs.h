/* The scans that a node runs for `picketctl`, on files that the caller opened. */
#pragma once

#include "node/control/node.h"

Jobs *jobs_new(void);
void jobs_free(Jobs *jobs);

unsigned jobs_count(const Jobs *jobs);
void jobs_cancel_all(Jobs *jobs);

/* Of all scans since the node started, the running ones too. */
ScanProgress jobs_progress(const Jobs *jobs);
Counters jobs_counters(const Jobs *jobs);
