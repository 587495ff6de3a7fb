/* Capture + rules = alerts: runs the built `picket` on a test's traffic. */
#pragma once

#include <jansson.h>

#include "tests/support/traffic.h"

typedef struct {
    const char *rules;
    const char *thresholds;   /* the text of a threshold.config, or NULL */
    const char *flags;        /* more of picket's, as a shell would split them; or NULL */
    const char *keylog;       /* the text of one for --tls-keylog, or NULL */
    GBytes *capture;          /* a file to scan in place of the traffic, or NULL */
    const char *capture_name; /* of its file; NULL for a plain one */
} Scanning;

typedef struct {
    char *eve;      /* the file, byte for byte */
    json_t *alerts; /* its records, as an array */
    char *sids;     /* theirs, in order: "1 2 2" */
    json_t *summary;
    char *fast;     /* fast.log, or NULL if the flags ask for none */
    char *messages; /* on standard error */
} Scanned;

/* Fails the test unless every rule loads, picket exits 0, and each line of eve.json is strict JSON in UTF-8.
 */
Scanned *scan_traffic(const Traffic *traffic, Scanning scanning);
void scanned_free(Scanned *scanned);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scanned, scanned_free)

/* The summary's count for a reason under `not_inspected`. */
json_int_t scanned_blind(const Scanned *scanned, const char *reason);
