/*
 * A worker is a function: one shard's packets in, findings in packet order out. It runs ahead of its reports,
 * with several batches out at once. It belongs to one thread.
 */
#pragma once

#include "gpu/dispatch/dispatcher.h"
#include "node/capture/feed.h"
#include "node/detect/findings.h"
#include "node/detect/plan.h"
#include "node/output/eve.h"

/* Takes `findings`, which may be NULL. No later finding of this worker is before `reached`. */
typedef void FindingsSink(void *context, Findings *findings, Position reached);

typedef struct {
    Plan *plan;
    Eve *eve;
    bool rules_may_change; /* the parsers then keep all that any rule could read */
    const FlowSettings *flow_settings;
    const AppSettings *app_settings;
    const HostPolicy *host_policy;
    size_t memcap;
    Queue *queue; /* once this is cancelled, the worker finds nothing more */
    Counters *counters;
    FindingsSink *deliver;
    void *context;
} WorkerSetup;

typedef struct Worker Worker;

/* Borrows all that `setup` points to. */
Worker *worker_new(const WorkerSetup *setup);
void worker_free(Worker *worker);

void worker_take(Worker *worker, const PacketRun *run);

/* What its flows and transactions take of its `memcap`. */
size_t worker_memory(const Worker *worker);

/* Waits for every report and delivers the findings, which leaves the queue empty. */
void worker_settle(Worker *worker);
/* Goes on under other rules, once it has settled. Its flows keep their marks. */
void worker_replan(Worker *worker, Plan *plan, Eve *eve);

/* Ends the open flows, waits for every report, and delivers the last findings with POSITION_LAST. */
void worker_finish(Worker *worker);
