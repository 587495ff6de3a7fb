/*
 * The two queues between a lane of a scan and one worker on a peer: frames of packets out, results in. The
 * lane holds one end, and a link's thread the other. Counted, and safe to use from any thread.
 */
#pragma once

#include "gpu/dispatch/dispatcher.h"

/* What a lane waits on. Each of its pipes rings it when there is news. Counted. */
typedef struct Bell Bell;

Bell *bell_new(void);
void bell_unref(Bell *bell);
void bell_ring(Bell *bell);
/* Returns at once if it was rung since the last wait. */
void bell_wait(Bell *bell, int64_t limit_us);

typedef struct WorkerPipe WorkerPipe;

/* A frame of packets. Whoever takes it calls worker_pipe_free_frame() when it is written or dropped. */
typedef struct {
    PoolBuffer *buffer;
    size_t size;
    WorkerPipe *pipe;
} PacketFrame;

typedef struct {
    GBytes *body;
    int64_t arrived_us;
} Arrived;

/* The link's end. `wake` says that there is a frame or the pipe has closed. */
typedef struct {
    void (*wake)(void *context);
    GDestroyNotify release;
    void *context;
} PipeCarrier;

WorkerPipe *worker_pipe_new(Bell *bell, PipeCarrier carrier);
WorkerPipe *worker_pipe_ref(WorkerPipe *pipe);
void worker_pipe_unref(WorkerPipe *pipe);

/* From either end. The first call counts. `fault` is a literal that says what the peer did wrong, or NULL. */
void worker_pipe_close(WorkerPipe *pipe, const char *fault);
bool worker_pipe_is_closed(const WorkerPipe *pipe);
const char *worker_pipe_fault(const WorkerPipe *pipe);

/* For the lane. A frame starts empty, with room for PACKETS_MAX_SIZE. */
PacketFrame *worker_pipe_new_frame(WorkerPipe *pipe);
void worker_pipe_send(WorkerPipe *pipe, PacketFrame *frame);
/* The oldest result, or NULL. */
Arrived *worker_pipe_take_result(WorkerPipe *pipe);
void arrived_free(Arrived *arrived);

/* For the link. The oldest frame, or NULL. */
PacketFrame *worker_pipe_take_frame(WorkerPipe *pipe);
void worker_pipe_free_frame(PacketFrame *frame);
/* Takes the body. A pipe whose results pile up closes. */
void worker_pipe_put_result(WorkerPipe *pipe, GBytes *body);
