/*
 * The dispatcher gets each batch matched by the engine that will answer soonest: the submitter's own core,
 * a GPU, or a peer. A batch whose engine fails or is late is matched elsewhere, and the first report counts.
 */
#pragma once

#include "gpu/matcher/matcher.h"

typedef enum { ENGINE_AUTO, ENGINE_CPU, ENGINE_GPU, ENGINE_PEERS } EngineChoice;

/* Batches by the engine whose report was used. */
typedef struct {
    uint64_t cpu, gpu, peers, retried;
} BatchCounts;

static inline void batch_counts_add(BatchCounts *sum, BatchCounts part)
{
    *sum = (BatchCounts){ sum->cpu + part.cpu, sum->gpu + part.gpu, sum->peers + part.peers,
                          sum->retried + part.retried };
}

/* One for the process. Safe to use from any thread. */
typedef struct Dispatcher Dispatcher;

/* Fails only for ENGINE_GPU on a host with no usable GPU. */
Dispatcher *dispatcher_new(EngineChoice choice, GError **error);

/* The same in two steps, so that GPUs start while the rules load. After a failure it can only be freed. */
Dispatcher *dispatcher_begin(EngineChoice choice);
bool dispatcher_complete(Dispatcher *dispatcher, GError **error);

/* Its queues are freed first. Waits until no engine reads a buffer. */
void dispatcher_free(Dispatcher *dispatcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dispatcher, dispatcher_free)

/*
 * Letting go of a GPU in order takes a tenth of a second, and for ever if a kernel hangs. So a process that
 * is about to end leaves its dispatcher, which frees it only if no GPU is held. If one is, it calls _exit().
 */
void dispatcher_leave(Dispatcher *dispatcher);
/* Whether this process has opened a GPU, or is at it. */
bool gpus_are_held(void);

/* Says how much input is coming, so that a GPU that would pay starts in the background. */
void dispatcher_expect(Dispatcher *dispatcher, uint64_t input_bytes, unsigned threads);

/* Starts the host's GPUs in the background, if it has any and the choice of engine may use them. */
void dispatcher_start_gpus(Dispatcher *dispatcher);

EngineChoice dispatcher_choice(const Dispatcher *dispatcher);

static inline bool dispatcher_uses_peers(const Dispatcher *dispatcher)
{
    return dispatcher_choice(dispatcher) == ENGINE_AUTO || dispatcher_choice(dispatcher) == ENGINE_PEERS;
}

typedef struct {
    BatchCounts batches; /* of all queues so far */
    unsigned in_flight;  /* on GPUs and peers */
    unsigned gpus;       /* that are in use */
    char gpu_name[80];   /* of the first of them */
    uint64_t gpu_errors;
    int64_t gpu_busy_us; /* for how long each has had a batch, summed */
} DispatcherStatus;

DispatcherStatus dispatcher_status(Dispatcher *dispatcher);

/* One worker's batches, in order. It belongs to one thread, except for queue_cancel(). */
typedef struct Queue Queue;

typedef struct {
    uint8_t *buffer; /* BATCH_MAX_SIZE bytes, aligned to a page */
    size_t target;   /* the size at which the batch is best closed, for the engine that it is likely to get */
} BatchBuffer;

/* `binding` names the rules to peers (see Engine), or is NULL to keep the work on this host. */
Queue *queue_new(Dispatcher *dispatcher, Matcher *matcher, void *binding);

/*
 * Returns at once. Batches still out are abandoned; their buffers return to the pool when nothing reads them.
 */
void queue_free(Queue *queue);

/* Its later batches are for other rules. Any that are still out are abandoned. */
void queue_rebind(Queue *queue, Matcher *matcher, void *binding);

/* For live traffic: a batch that no engine has answered after so long is matched by the queue's owner. */
void queue_limit_wait(Queue *queue, int64_t patience_us);

enum { QUEUE_MAX_DEPTH = 8 }; /* open and unanswered batches together */

/* Whether the oldest batch must be collected before another is opened. */
bool queue_is_full(const Queue *queue);

/* Lends a buffer to build the next batch in, until queue_submit(). */
BatchBuffer queue_open(Queue *queue);
void queue_submit(Queue *queue);

/* For a batch that arrives before its queue is known. buffer_pool_give_back() or queue_serve() takes it. */
typedef struct PoolBuffer PoolBuffer;
PoolBuffer *dispatcher_take_buffer(Dispatcher *dispatcher);
/* When some work has ended. Otherwise the process keeps the buffers of its busiest moment for good. */
void dispatcher_trim(Dispatcher *dispatcher);

/*
 * Matches a peer's batch and waits for the report, which is valid until the next call. NULL if it went beyond
 * the bounds. A queue that is used so is used in no other way.
 */
const Report *queue_serve(Queue *queue, PoolBuffer *buffer, MatchBounds bounds);

/*
 * The report of the oldest submitted batch, valid until the next call on the queue. NULL if there is no such
 * batch, if the queue was cancelled, or if it is not ready and `wait` is false.
 */
const Report *queue_collect(Queue *queue, bool wait);

/* Wakes the owner from queue_collect(), for good. From any thread. */
void queue_cancel(Queue *queue);

BatchCounts queue_counts(const Queue *queue);
