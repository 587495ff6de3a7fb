/*
 * Takes the dispatcher's place, so that a test can hand batches to an engine and see how each attempt ends.
 */
#pragma once

#include "gpu/dispatch/engines.h"

typedef struct {
    Attempt attempt;
    int is_wanted; /* atomic */
    bool has_ended;
    AttemptEnd end;
} Trial;

/* The trial borrows its arguments. */
Trial *trial_start(Engine *engine, Matcher *matcher, const BatchHeader *batch);

/* Waits for its end, fails the test if it was answered unlike a CPU would, and frees it. */
AttemptEnd trial_finish(Trial *trial);

/* Frees the array and the engines in it. */
void engines_free(GPtrArray *engines);
