/* The threads that work for peers. They take one job from each origin in turn. */
#pragma once

#include "gpu/dispatch/dispatcher.h"

/* One thread's means of matching. */
typedef struct Bench Bench;

/* This thread's queue for those rules. Valid until the job ends. */
Queue *bench_queue(Bench *bench, Matcher *matcher);

/* The jobs of one origin. It starts zeroed, is the crew's to change, and outlives its jobs. */
typedef struct {
    GQueue jobs;
} JobQueue;

/* The first member of what a job needs. */
typedef struct CrewJob CrewJob;
struct CrewJob {
    void (*run)(CrewJob *job, Bench *bench);
    JobQueue *lane;
};

/* Safe to use from any thread. */
typedef struct Crew Crew;

/* The threads start with the first job. */
Crew *crew_new(Dispatcher *dispatcher, unsigned threads);
/* Waits for the jobs that are left. */
void crew_free(Crew *crew);

void crew_add(Crew *crew, CrewJob *job);
/* Takes a job back. False if it has begun. */
bool crew_withdraw(Crew *crew, CrewJob *job);
