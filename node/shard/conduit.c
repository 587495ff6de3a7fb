#include "node/shard/conduit.h"

#include <stdatomic.h>

#include "gpu/dispatch/pool.h"

enum { MAX_UNREAD_SIZE = 128 << 20, RESULT_OVERHEAD = 256 };

struct Bell {
    GMutex lock;
    GCond changed;
    bool was_rung;
};

struct Conduit {
    Bell *bell;
    Courier courier;
    BufferPool *pool;
    GAsyncQueue *loads, *results;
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

/* A load that waits in its conduit has no reference to it, which would never be dropped. */
static void drop_load(void *data)
{
    PacketFrame *load = data;
    buffer_pool_give_back(load->buffer);
    g_free(load);
}

Conduit *conduit_new(Bell *bell, Courier courier)
{
    Conduit *conduit = g_atomic_rc_box_new0(Conduit);
    conduit->bell = g_atomic_rc_box_acquire(bell);
    conduit->courier = courier;
    conduit->pool = buffer_pool_new();
    conduit->loads = g_async_queue_new_full(drop_load);
    conduit->results = g_async_queue_new_full((GDestroyNotify)arrived_free);
    return conduit;
}

Conduit *conduit_ref(Conduit *conduit)
{
    return g_atomic_rc_box_acquire(conduit);
}

static void conduit_clear(void *data)
{
    Conduit *conduit = data;
    g_async_queue_unref(conduit->loads);
    g_async_queue_unref(conduit->results);
    buffer_pool_free(conduit->pool);
    conduit->courier.release(conduit->courier.context);
    bell_unref(conduit->bell);
}

void conduit_unref(Conduit *conduit)
{
    g_atomic_rc_box_release_full(conduit, conduit_clear);
}

void conduit_close(Conduit *conduit, const char *fault)
{
    if (fault)
        conduit->fault = fault;
    if (atomic_exchange(&conduit->is_closed, true))
        return;
    conduit->courier.wake(conduit->courier.context);
    bell_ring(conduit->bell);
}

bool conduit_is_closed(const Conduit *conduit)
{
    return conduit->is_closed;
}

const char *conduit_fault(const Conduit *conduit)
{
    return conduit->fault;
}

PacketFrame *conduit_new_load(Conduit *conduit)
{
    PacketFrame *load = g_new(PacketFrame, 1);
    *load = (PacketFrame){ .buffer = buffer_pool_take(conduit->pool) };
    return load;
}

void conduit_send(Conduit *conduit, PacketFrame *load)
{
    g_async_queue_push(conduit->loads, load);
    conduit->courier.wake(conduit->courier.context);
}

PacketFrame *conduit_take_load(Conduit *conduit)
{
    PacketFrame *load = g_async_queue_try_pop(conduit->loads);
    if (load)
        load->conduit = conduit_ref(conduit);
    return load;
}

void conduit_free_load(PacketFrame *load)
{
    Conduit *conduit = load->conduit;
    drop_load(load);
    if (conduit)
        conduit_unref(conduit);
}

void conduit_put_result(Conduit *conduit, GBytes *body)
{
    Arrived *arrived = g_new(Arrived, 1);
    *arrived = (Arrived){ body, g_get_monotonic_time() };
    size_t cost = g_bytes_get_size(body) + RESULT_OVERHEAD;
    if (atomic_fetch_add(&conduit->unread_size, cost) + cost > MAX_UNREAD_SIZE)
        conduit_close(conduit, NULL);
    g_async_queue_push(conduit->results, arrived);
    bell_ring(conduit->bell);
}

Arrived *conduit_take_result(Conduit *conduit)
{
    Arrived *arrived = g_async_queue_try_pop(conduit->results);
    if (arrived)
        conduit->unread_size -= g_bytes_get_size(arrived->body) + RESULT_OVERHEAD;
    return arrived;
}
