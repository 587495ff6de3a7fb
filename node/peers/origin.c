#include "node/peers/origin.h"

#include "proto/work.h"

enum {
    MAX_SERVING_ENDS = 8,
    MAX_BINDINGS = 2 * WORK_SLOTS, /* its links replace a binding one after another */
    MAX_COMPILING = 2,
    COMPILING_SHARE = 4, /* in the long run, one second in this many may go to compiling for one origin */
    MAX_DEBT_MS = 120 * 1000,
};

Origin *origin_new(PeerService *service, PeerTally *tally)
{
    Origin *origin = g_atomic_rc_box_new(Origin);
    *origin = (Origin){
        .service = service,
        .tally = tally_ref(tally),
        .serving_ends = g_ptr_array_new(),
        .bindings = g_ptr_array_new(),
    };
    g_mutex_init(&origin->lock);
    return origin;
}

Origin *origin_ref(Origin *origin)
{
    return g_atomic_rc_box_acquire(origin);
}

static void origin_clear(void *data)
{
    Origin *origin = data;
    g_ptr_array_unref(origin->serving_ends);
    g_ptr_array_unref(origin->bindings);
    tally_unref(origin->tally);
    g_mutex_clear(&origin->lock);
}

void origin_unref(Origin *origin)
{
    g_atomic_rc_box_release_full(origin, origin_clear);
}

void origin_add_end(Origin *origin, Endpoint *serving)
{
    g_mutex_lock(&origin->lock);
    if (origin->serving_ends->len == MAX_SERVING_ENDS)
        endpoint_close(g_ptr_array_steal_index(origin->serving_ends, 0),
                       "a newer link took this one's place");
    g_ptr_array_add(origin->serving_ends, serving);
    g_mutex_unlock(&origin->lock);
}

void origin_remove_end(Origin *origin, Endpoint *serving)
{
    g_mutex_lock(&origin->lock);
    g_ptr_array_remove(origin->serving_ends, serving);
    g_mutex_unlock(&origin->lock);
}

void origin_wake_ends(Origin *origin)
{
    g_mutex_lock(&origin->lock);
    for (unsigned i = 0; i < origin->serving_ends->len; i++)
        endpoint_wake(origin->serving_ends->pdata[i]);
    g_mutex_unlock(&origin->lock);
}

void origin_close_ends(Origin *origin)
{
    g_mutex_lock(&origin->lock);
    for (unsigned i = 0; i < origin->serving_ends->len; i++)
        endpoint_close(origin->serving_ends->pdata[i], "the server takes no more batches");
    g_mutex_unlock(&origin->lock);
}

/* New references to all that may serve the origin. */
static GPtrArray *bindings_at_hand(Origin *origin)
{
    GPtrArray *bindings = g_ptr_array_new_with_free_func((GDestroyNotify)binding_unref);
    PeerService *service = origin->service;
    g_mutex_lock(&service->lock);
    if (service->active)
        g_ptr_array_add(bindings, binding_ref(service->active));
    g_mutex_unlock(&service->lock);
    g_mutex_lock(&origin->lock);
    for (unsigned i = 0; i < origin->bindings->len; i++)
        g_ptr_array_add(bindings, binding_ref(origin->bindings->pdata[i]));
    g_mutex_unlock(&origin->lock);
    return bindings;
}

Binding *origin_find_binding(Origin *origin, const Hash *id)
{
    g_autoptr(GPtrArray) bindings = bindings_at_hand(origin);
    for (unsigned i = 0; i < bindings->len; i++) {
        Binding *binding = bindings->pdata[i];
        if (memcmp(&binding->id, id, sizeof *id) == 0)
            return binding_ref(binding);
    }
    return NULL;
}

Bundle *origin_find_source(Origin *origin, const Hash *hash)
{
    g_autoptr(GPtrArray) bindings = bindings_at_hand(origin);
    for (unsigned i = 0; i < bindings->len; i++) {
        Bundle *source = ((Binding *)bindings->pdata[i])->source;
        if (memcmp(&source->hash, hash, sizeof *hash) == 0)
            return bundle_ref(source);
    }
    return NULL;
}

void origin_hold(Origin *origin, Binding *binding)
{
    g_mutex_lock(&origin->lock);
    g_ptr_array_add(origin->bindings, binding);
    g_mutex_unlock(&origin->lock);
}

void origin_release(Origin *origin, Binding *binding)
{
    g_mutex_lock(&origin->lock);
    g_ptr_array_remove(origin->bindings, binding);
    g_mutex_unlock(&origin->lock);
    binding_unref(binding);
}

static unsigned distinct_bindings(const Origin *origin)
{
    unsigned count = 0;
    for (unsigned i = 0, first = 0; i < origin->bindings->len; i++)
        count += g_ptr_array_find(origin->bindings, origin->bindings->pdata[i], &first) && first == i;
    return count;
}

const char *origin_begin_compiling(Origin *origin)
{
    const char *refusal = NULL;
    g_mutex_lock(&origin->lock);
    if (origin->compiling == MAX_COMPILING || origin->compiling + distinct_bindings(origin) >= MAX_BINDINGS)
        refusal = "the origin has too many rule sets here";
    else if (!allowance_remains(&origin->compiling_time, g_get_monotonic_time() / 1000, MAX_DEBT_MS))
        refusal = "the origin's rule sets have taken too long to compile";
    else
        origin->compiling++;
    g_mutex_unlock(&origin->lock);
    return refusal;
}

void origin_end_compiling(Origin *origin, int64_t elapsed_us)
{
    g_mutex_lock(&origin->lock);
    origin->compiling--;
    allowance_spend(&origin->compiling_time, g_get_monotonic_time() / 1000,
                    COMPILING_SHARE * elapsed_us / 1000);
    g_mutex_unlock(&origin->lock);
}

unsigned service_worker_count(const PeerService *service)
{
    return CLAMP(service->shard_memcap / 2 / WORKER_FIXED_COST, 1, service->threads);
}

bool origin_charge(Origin *origin, int64_t size)
{
    return (uint64_t)(atomic_fetch_add(&origin->shard_memory, size) + size) <= origin->service->shard_memcap;
}

bool origin_is_crowded(const Origin *origin)
{
    uint64_t fixed = (uint64_t)origin->tally->workers_served * WORKER_FIXED_COST;
    return (uint64_t)origin->shard_memory > fixed / 2 + origin->service->shard_memcap / 2;
}
