/* The arbiter sees the findings of all workers in one order, and decides what spans flows. */
#pragma once

#include "node/detect/findings.h"
#include "node/detect/plan.h"
#include "node/detect/ranking.h"
#include "node/detect/settings.h"

/* For one thread at a time. It borrows all arguments. `ranking` may be NULL. */
typedef struct Arbiter Arbiter;

Arbiter *arbiter_new(const DetectSettings *settings, Counters *counters, Ranking *ranking);
void arbiter_free(Arbiter *arbiter);

/* Whether the finding's record is to be written. What the arbiter remembers holds under any plan. */
bool arbiter_admits(Arbiter *arbiter, Plan *plan, const Finding *finding);
