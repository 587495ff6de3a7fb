/*
 * A hosted scan is one of this node's own files for an admin. Its records gather in a spool, so the scan
 * never waits for the network.
 */
#pragma once

#include "node/control/scans/jobs.h"

typedef struct HostedScan HostedScan;

/* Takes over the brief. `request` is one of request_detach(). Fails if the brief is malformed. */
HostedScan *hosted_scan_new(Request *request, GBytes *brief, GError **error);
/* Not before hosted_scan_step() has given the outcome. */
void hosted_scan_free(HostedScan *hosted);

/* Moves it on. NULL until the scan has ended, and then a reply as to `scan`, which it owns. */
json_t *hosted_scan_step(HostedScan *hosted);

const Spool *hosted_scan_spool(const HostedScan *hosted);
/* Up to `most` of the parts that are finished, from the `first`. The caller owns the array. */
json_t *hosted_scan_parts(HostedScan *hosted, size_t first, size_t most);
