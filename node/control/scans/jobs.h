/* The scans that a node runs, each for a request and on a thread of its own. */
#pragma once

#include "node/control/requests.h"
#include "node/series/series.h"

Jobs *jobs_new(void);
void jobs_free(Jobs *jobs);

unsigned jobs_count(const Jobs *jobs);
void jobs_cancel_all(Jobs *jobs);

/* Of all scans since the node started, the running ones too. */
ScanProgress jobs_progress(const Jobs *jobs);
Counters jobs_counters(const Jobs *jobs);

typedef struct Job Job;

/* What a job is to scan, and where that goes. It comes with the node's settings and rules, and no files. */
typedef struct {
    ScanSettings settings;
    ScanJob scan;
    Keeper *keeper; /* with one, each file is a capture of its own */
} JobPlan;

/* Completes the plan, on the job's thread. What it lends must last until job_free(). */
typedef bool JobPlanner(void *context, JobPlan *plan, GError **error);

/*
 * Its rules are the request's bundle, or else the active set. With no `planner` it only stands in the list,
 * for work that other nodes do.
 */
Job *job_new(Request *request, const char *name, JobPlanner *planner, void *context);
/* Not while its thread runs. */
void job_free(Job *job);

/* Moves the job on, and sets the request's progress. Call it at each step until it is true. */
bool job_has_ended(Job *job);
/*
 * After that: gives the request its result and its notes, though another member's gets none about the totals.
 * Fails if the scan did, or was done in part.
 */
bool job_conclude(Job *job, GError **error);

/* By `picketctl cancel`, by the request's interruption, or because the node stops. Safe from any thread. */
const atomic_bool *job_cancelled(const Job *job);
/* For a job with no planner, in place of job_has_ended(). */
void job_report(Job *job, ScanProgress progress);

/* A name for a job of `count` inputs. The caller frees it. */
char *job_name_for(const char *first, size_t count);

/* Says how many files the request's result counts, if it does, and where its alerts are, if it has any. */
void request_note_output(Request *request);
