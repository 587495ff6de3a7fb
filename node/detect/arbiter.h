/* The arbiter sees the findings of all workers in one order, and decides what spans flows. */
#pragma once

#include "node/detect/findings.h"
#include "node/detect/plan.h"
#include "node/detect/settings.h"

/* For one thread at a time. It borrows all three arguments. */
typedef struct Arbiter Arbiter;

Arbiter *arbiter_new(const Plan *plan, const DetectSettings *settings, Counters *counters);
void arbiter_free(Arbiter *arbiter);

/* Whether the finding's record is to be written. */
bool arbiter_admits(Arbiter *arbiter, const Finding *finding);
