/* How a run went: as JSON for scripts, and as a closing report for people. */
#pragma once

#include <jansson.h>

#include "node/scan/scan.h"

/* What `--summary` writes. Without a `result` it has only the `rules` part. The caller owns it. */
json_t *summary_new(const Ruleset *ruleset, double load_seconds, const ScanResult *result);
bool summary_write(const json_t *summary, const char *path, GError **error);

void summary_log_rules(const Ruleset *ruleset, double load_seconds);
/* The totals, what was not inspected, and the settings that would help. `verbose` adds every counter. */
void summary_log_scan(const ScanResult *result, bool verbose);
/* The same in two halves, appended as whole lines: the counts, and what there is to say about the inputs. */
void summary_describe_counts(const ScanResult *result, GString *out);
void summary_describe_inputs(const ScanResult *result, GString *out);
/* As summary_log_scan(), for `picket decrypt`, whose summary has no rule set. */
void summary_log_decryption(const ScanResult *result, bool verbose);
