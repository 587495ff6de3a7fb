/*
 * An errand is a scan of this node's own files for an admin. Its records gather in a spool, so the scan never
 * waits for the network.
 */
#pragma once

#include "node/control/scans/jobs.h"

typedef struct Errand Errand;

/* Takes over the brief. `request` is one of request_detach(). Fails if the brief is malformed. */
Errand *errand_new(Request *request, GBytes *brief, GError **error);
/* Not before errand_step() has given the outcome. */
void errand_free(Errand *errand);

/* Moves it on. NULL until the scan has ended, and then a reply as to `scan`, which the errand owns. */
json_t *errand_step(Errand *errand);

const Spool *errand_spool(const Errand *errand);
/* Up to `most` of the parts that are finished, from the `first`. The caller owns the array. */
json_t *errand_parts(Errand *errand, size_t first, size_t most);
