/* What a link asks of the crew: to match a batch, or to compile a binding. */
#pragma once

#include "node/peers/origin.h"
#include "proto/work.h"

/* Counted. Its link's thread makes it, and reads its results once `is_done` is set. */
typedef struct {
    CrewJob job;
    Origin *origin;
    Endpoint *serving; /* woken at the end */
    uint64_t id;       /* of the frame to answer */
    atomic_bool is_done, is_unwanted;
    Binding *binding; /* given for a batch, and the result of compiling */

    /* To match */
    PoolBuffer *batch;
    GBytes *report; /* NULL if it is unwanted, or too large to send */

    /* To compile. The source is given either decoded or as it came. */
    Hash source_hash, digest;
    GBytes *terms, *encoded_source;
    Bundle *source;
    bool is_compiling; /* see origin_begin_compiling() */
    char *refusal;
} Task;

/* Takes the buffer. */
Task *task_new_match(Origin *origin, Endpoint *serving, uint64_t id, Binding *binding, PoolBuffer *batch);
/* Takes over what origin_begin_compiling() allowed. It needs a source before it starts. */
Task *task_new_compile(Origin *origin, Endpoint *serving, uint64_t id, const BindMessage *offer);
void task_unref(Task *task);

void task_start(Task *task);
/* Takes a started task back from the crew. False if it has begun; a batch then ends as soon as it can. */
bool task_withdraw(Task *task);
