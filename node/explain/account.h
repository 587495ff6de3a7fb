/* The words of `picket explain`. */
#pragma once

#include "node/explain/trials.h"
#include "node/scan/scan.h"

/* Appends the rule, how often it alerted, and what became of it on the closest flows. */
void account_write(const Trials *trials, const ScanSettings *settings, GString *out);
