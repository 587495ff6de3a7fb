/*
 * What the dispatcher and its queues share. One lock guards the schedule and all that it points to; it is
 * taken a few times for each batch, and no engine is started, swept or freed under it.
 */
#pragma once

#include <stdatomic.h>

#include "gpu/dispatch/pool.h"
#include "gpu/dispatch/schedule.h"

/* An engine in the dispatcher's service. It is counted, and the last reference frees the engine. */
typedef struct {
    Station station; /* first, so that the schedule's pointers are to entries */
    Engine *engine;
    char fault[ENGINE_FAULT_SIZE]; /* why it is broken */
    bool is_stalled;               /* a GPU, as the operator was last told */
} EngineEntry;

EngineEntry *engine_entry_ref(EngineEntry *entry);
void engine_entry_unref(EngineEntry *entry);

struct Dispatcher {
    GMutex lock;
    GCond changed; /* an attempt ended, an engine changed, or a queue was cancelled */
    Schedule schedule;
    GPtrArray *entries; /* what schedule.stations points into */
    unsigned attempts_out, chore_turn;
    BatchCounts counts;
    uint64_t gpu_errors;
    GThread *gpu_starter;
    GError *gpu_lack; /* why it found no GPU, once it has ended */
    BufferPool *pool;
};

/* A submitted batch. Its queue and each attempt hold a reference, and the last gives the buffer back. */
typedef struct {
    Dispatcher *dispatcher;
    Matcher *matcher;
    PoolBuffer *buffer; /* NULL once the queue has taken it for its next batch */
    Ticket ticket;
    atomic_bool unwanted; /* ticket.settled, for engines to read without the lock */

    /* Set when the ticket is settled by a report. */
    EngineEntry *author; /* NULL for the queue's own thread */
    Report report, undecided;
} Work;

Work *work_new(Dispatcher *dispatcher, Matcher *matcher, PoolBuffer *buffer, bool may_travel);
void work_unref(Work *work);

static inline const BatchHeader *work_batch(const Work *work)
{
    return (const BatchHeader *)work->buffer->bytes;
}

/* These two are called with the lock held, which the second lets go of while the engine starts. */
Move work_decide(Work *work, void *binding, bool idle);
void work_send(Work *work, EngineEntry *entry, void *binding);

/* These two are called without the lock. */
void dispatcher_sweep(Dispatcher *dispatcher);
void dispatcher_dismiss(Dispatcher *dispatcher, EngineEntry *entry, const char *reason);
