/* Runs a built program under a fault, in the current folder, and collects what came of it. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <sys/resource.h>

typedef struct {
    const char *name;
    const char *line;   /* words with single spaces. It may write into the folder `out` */
    const char *output; /* the file that holds its result */
    const char *node;   /* the line of a node that runs meanwhile, or NULL */
    bool strikes_node;  /* the fault is that node's */
    bool resumes;       /* a second run completes what the first left */
} Command;

/* All zeros is none. */
typedef struct {
    const char *sabotage; /* see saboteur.h */
    int resource;
    rlim_t limit;
} Fault;

typedef struct {
    int status, node_status; /* as a shell gives them */
    GString *messages;       /* of both */
    GBytes *output;
    json_t *summary; /* from out/summary, or NULL */
} Outcome;

/* A program that hangs is ended by SIGALRM. */
Outcome command_run(const Command *command, Fault fault);
/* The same, with nothing left in `out` from earlier runs. */
Outcome command_run_afresh(const Command *command, Fault fault);

void outcome_clear(Outcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)
