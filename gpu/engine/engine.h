/* What the dispatcher asks of an engine that matches batches away from the submitter: a GPU or a peer. */
#pragma once

#include "gpu/engine/chore.h"
#include "gpu/matcher/matcher.h"

/*
 * One batch in the hands of one engine. The batch and the matcher stay valid and unchanged until the engine
 * calls attempt_finish(), whether or not anyone still waits for the answer.
 */
typedef struct {
    const BatchHeader *batch; /* valid, at the start of a pooled buffer of BATCH_MAX_SIZE bytes */
    Matcher *matcher;
    void *binding; /* see queue_new(); valid only during Engine.start */

    /* Both are empty at the start, and the engine adds to them in any order. */
    Report report;
    Report undecided; /* a GPU's VERDICT_NEEDS_HOST pairs, for matcher_finish() on the submitter's thread */

    Chore *chore; /* for a GPU, in place of all of the above: it is enqueued, and waited for */
} Attempt;

typedef enum {
    ATTEMPT_ANSWERED,
    ATTEMPT_DROPPED, /* no answer, and no fault of the engine */
    ATTEMPT_FAILED,  /* the engine is broken, and gets no more batches */
} AttemptEnd;

/* False once the job was cancelled or another engine has answered. From any thread. */
bool attempt_is_wanted(const Attempt *attempt);

/*
 * Ends an attempt, once, when nothing reads its batch any more. From any thread, also from within
 * Engine.start, but not from a CUDA callback. `reason` goes with ATTEMPT_FAILED, and is logged once.
 */
void attempt_finish(Attempt *attempt, AttemptEnd end, const char *reason);

typedef enum { ENGINE_READY, ENGINE_PREPARING, ENGINE_UNAVAILABLE } EngineState;

/* The first member of an engine's own structure. Its functions are called from any thread. */
typedef struct Engine Engine;
struct Engine {
    char name[80];    /* for people: the GPU's model, or the peer's name */
    unsigned credits; /* how many attempts it takes at once, to begin with */

    /* Takes an attempt, without waiting for it. */
    void (*start)(Engine *engine, Attempt *attempt);

    /* Optional. Some of its attempts are no longer wanted: it should drop those that it can. */
    void (*sweep)(Engine *engine);

    /*
     * Peers only. Whether it can match under `binding` now, and its credits. Called under the dispatcher's
     * lock.
     */
    EngineState (*state)(Engine *engine, void *binding, unsigned *credits);

    /* GPUs only. Pins a pooled buffer for every GPU of the host. A buffer that is not pinned still works. */
    bool (*pin)(Engine *engine, void *memory, size_t size);
    void (*unpin)(Engine *engine, void *memory);

    /* Called when it has no attempt left; perhaps on the thread of its last attempt_finish(), if a peer. */
    void (*free)(Engine *engine);

    /* Peers only, and set by `state`: this host's microseconds to send a byte there, or 0. */
    double send_pace;
};
