#include "node/shard/worker_pipe.h"

#include <stdatomic.h>

#include "gpu/dispatch/pool.h"

enum { MAX_UNREAD_SIZE = 128 << 20, RESULT_OVERHEAD = 256 };

struct Bell {
    GMutex lock;
    GCond changed;
    bool was_rung;
};

struct WorkerPipe {
    Bell *bell;
    PipeCarrier carrier;
    BufferPool *pool;
    GAsyncQueue *frames, *results;
    atomic_size_t unread_size;
    atomic_bool is_closed;
    _Atomic(const char *) fault;
};

Bell *bell_new(void)
{
    Bell *bell = g_atomic_rc_box_new0(Bell);
    g_mutex_init(&bell->lock);
    g_cond_init(&bell->changed);
    return bell;
}

static void bell_clear(void *data)
{
    Bell *bell = data;
    g_mutex_clear(&bell->lock);
    g_cond_clear(&bell->changed);
}

void bell_unref(Bell *bell)
{
    g_atomic_rc_box_release_full(bell, bell_clear);
}

void bell_ring(Bell *bell)
{
    g_mutex_lock(&bell->lock);
    bell->was_rung = true;
    g_cond_signal(&bell->changed);
    g_mutex_unlock(&bell->lock);
}

void bell_wait(Bell *bell, int64_t limit_us)
{
    g_mutex_lock(&bell->lock);
    if (!bell->was_rung)
        g_cond_wait_until(&bell->changed, &bell->lock, g_get_monotonic_time() + limit_us);
    bell->was_rung = false;
    g_mutex_unlock(&bell->lock);
}

void arrived_free(Arrived *arrived)
{
    g_bytes_unref(arrived->body);
    g_free(arrived);
}

/* A frame that waits in its pipe has no reference to it, which would never be dropped. */
static void drop_frame(void *data)
{
    PacketFrame *frame = data;
    buffer_pool_give_back(frame->buffer);
    g_free(frame);
}

WorkerPipe *worker_pipe_new(Bell *bell, PipeCarrier carrier)
{
    WorkerPipe *pipe = g_atomic_rc_box_new0(WorkerPipe);
    pipe->bell = g_atomic_rc_box_acquire(bell);
    pipe->carrier = carrier;
    pipe->pool = buffer_pool_new();
    pipe->frames = g_async_queue_new_full(drop_frame);
    pipe->results = g_async_queue_new_full((GDestroyNotify)arrived_free);
    return pipe;
}

WorkerPipe *worker_pipe_ref(WorkerPipe *pipe)
{
    return g_atomic_rc_box_acquire(pipe);
}

static void worker_pipe_clear(void *data)
{
    WorkerPipe *pipe = data;
    g_async_queue_unref(pipe->frames);
    g_async_queue_unref(pipe->results);
    buffer_pool_free(pipe->pool);
    pipe->carrier.release(pipe->carrier.context);
    bell_unref(pipe->bell);
}

void worker_pipe_unref(WorkerPipe *pipe)
{
    g_atomic_rc_box_release_full(pipe, worker_pipe_clear);
}

void worker_pipe_close(WorkerPipe *pipe, const char *fault)
{
    if (fault)
        pipe->fault = fault;
    if (atomic_exchange(&pipe->is_closed, true))
        return;
    pipe->carrier.wake(pipe->carrier.context);
    bell_ring(pipe->bell);
}

bool worker_pipe_is_closed(const WorkerPipe *pipe)
{
    return pipe->is_closed;
}

const char *worker_pipe_fault(const WorkerPipe *pipe)
{
    return pipe->fault;
}

PacketFrame *worker_pipe_new_frame(WorkerPipe *pipe)
{
    PacketFrame *frame = g_new(PacketFrame, 1);
    *frame = (PacketFrame){ .buffer = buffer_pool_take(pipe->pool) };
    return frame;
}

void worker_pipe_send(WorkerPipe *pipe, PacketFrame *frame)
{
    g_async_queue_push(pipe->frames, frame);
    pipe->carrier.wake(pipe->carrier.context);
}

PacketFrame *worker_pipe_take_frame(WorkerPipe *pipe)
{
    PacketFrame *frame = g_async_queue_try_pop(pipe->frames);
    if (frame)
        frame->pipe = worker_pipe_ref(pipe);
    return frame;
}

void worker_pipe_free_frame(PacketFrame *frame)
{
    WorkerPipe *pipe = frame->pipe;
    drop_frame(frame);
    if (pipe)
        worker_pipe_unref(pipe);
}

void worker_pipe_put_result(WorkerPipe *pipe, GBytes *body)
{
    Arrived *arrived = g_new(Arrived, 1);
    *arrived = (Arrived){ body, g_get_monotonic_time() };
    size_t cost = g_bytes_get_size(body) + RESULT_OVERHEAD;
    if (atomic_fetch_add(&pipe->unread_size, cost) + cost > MAX_UNREAD_SIZE)
        worker_pipe_close(pipe, NULL);
    g_async_queue_push(pipe->results, arrived);
    bell_ring(pipe->bell);
}

Arrived *worker_pipe_take_result(WorkerPipe *pipe)
{
    Arrived *arrived = g_async_queue_try_pop(pipe->results);
    if (arrived)
        pipe->unread_size -= g_bytes_get_size(arrived->body) + RESULT_OVERHEAD;
    return arrived;
}
