/*
 * The judge finishes what the matcher began, one moment at a time and in order: it tests and sets flowbits,
 * lets a rule match a transaction once, obeys `pass`, and renders the alerts. It belongs to one worker.
 */
#pragma once

#include "node/detect/findings.h"
#include "node/detect/plan.h"
#include "node/output/eve.h"

typedef struct Judge Judge;

/* Borrows all its arguments. The marks of flows and transactions are kept in `pool`. */
Judge *judge_new(Pool *pool, Counters *counters);
void judge_free(Judge *judge);

/* Borrows the rules to judge by. Call it before the first moment, and later only with no findings left. */
void judge_follow(Judge *judge, Plan *plan, Eve *eve);

/* Adds a rule whose header, facts and sections hold at the moment in hand. */
void judge_propose(Judge *judge, uint32_t rule, StepNote step);

/* Decides on all that was proposed since the last call, and then renders the records that are due. */
void judge_decide(Judge *judge, const Occasion *occasion, LineRun annex);

/* What was found since the last call, or NULL if nothing was. The caller owns it. */
Findings *judge_take_findings(Judge *judge);
