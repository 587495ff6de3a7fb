/* The dispatcher's engines: how they come, change and go. */
#include "gpu/cuda/engine.h"
#include "gpu/dispatch/work.h"

/* With less for each worker, a GPU saves less time than it takes to start and to let go of. */
enum { GPU_PAYS_FROM_BYTES = 128 << 20 };

static atomic_int gpu_holders; /* the dispatchers that are opening GPUs, or have done so */

bool gpus_are_held(void)
{
    return gpu_holders > 0;
}

EngineEntry *engine_entry_ref(EngineEntry *entry)
{
    return g_atomic_rc_box_acquire(entry);
}

static void engine_entry_clear(void *data)
{
    Engine *engine = ((EngineEntry *)data)->engine;
    engine->free(engine);
}

void engine_entry_unref(EngineEntry *entry)
{
    g_atomic_rc_box_release_full(entry, engine_entry_clear);
}

Dispatcher *dispatcher_new_bare(EngineChoice choice)
{
    Dispatcher *dispatcher = g_new0(Dispatcher, 1);
    g_mutex_init(&dispatcher->lock);
    g_cond_init(&dispatcher->changed);
    dispatcher->schedule.choice = choice;
    dispatcher->entries = g_ptr_array_new_with_free_func((GDestroyNotify)engine_entry_unref);
    dispatcher->pool = buffer_pool_new();
    return dispatcher;
}

static void *start_gpus(void *data)
{
    Dispatcher *dispatcher = data;
    gpu_holders++;
    g_autoptr(GPtrArray) gpus = gpu_engines_open(&dispatcher->gpu_lack);
    gpu_holders -= !gpus;
    for (unsigned i = 0; gpus && i < gpus->len; i++)
        dispatcher_add_engine(dispatcher, gpus->pdata[i], ENGINE_IS_GPU);
    if (!gpus && dispatcher->schedule.choice != ENGINE_GPU)
        g_info("no GPU is used: %s", dispatcher->gpu_lack->message);
    return NULL;
}

Dispatcher *dispatcher_begin(EngineChoice choice)
{
    Dispatcher *dispatcher = dispatcher_new_bare(choice);
    if (choice == ENGINE_GPU)
        dispatcher->gpu_starter = g_thread_new("gpu-start", start_gpus, dispatcher);
    return dispatcher;
}

bool dispatcher_complete(Dispatcher *dispatcher, GError **error)
{
    if (dispatcher->schedule.choice != ENGINE_GPU)
        return true;
    g_clear_pointer(&dispatcher->gpu_starter, g_thread_join);
    if (!dispatcher->gpu_lack)
        return true;
    g_propagate_error(error, g_steal_pointer(&dispatcher->gpu_lack));
    return false;
}

Dispatcher *dispatcher_new(EngineChoice choice, GError **error)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_begin(choice);
    return dispatcher_complete(dispatcher, error) ? g_steal_pointer(&dispatcher) : NULL;
}

void dispatcher_free(Dispatcher *dispatcher)
{
    if (dispatcher->gpu_starter)
        g_thread_join(dispatcher->gpu_starter);
    g_mutex_lock(&dispatcher->lock);
    while (dispatcher->attempts_out > 0)
        g_cond_wait(&dispatcher->changed, &dispatcher->lock);
    g_mutex_unlock(&dispatcher->lock);

    buffer_pool_free(dispatcher->pool);
    g_ptr_array_unref(dispatcher->entries);
    g_clear_error(&dispatcher->gpu_lack);
    g_cond_clear(&dispatcher->changed);
    g_mutex_clear(&dispatcher->lock);
    g_free(dispatcher);
}

void dispatcher_leave(Dispatcher *dispatcher)
{
    if (!gpus_are_held())
        dispatcher_free(dispatcher);
}

void dispatcher_start_gpus(Dispatcher *dispatcher)
{
    EngineChoice choice = dispatcher->schedule.choice;
    g_mutex_lock(&dispatcher->lock);
    if (!dispatcher->gpu_starter && (choice == ENGINE_AUTO || choice == ENGINE_PEERS))
        dispatcher->gpu_starter = g_thread_new("gpu-start", start_gpus, dispatcher);
    g_mutex_unlock(&dispatcher->lock);
}

void dispatcher_expect(Dispatcher *dispatcher, uint64_t input_bytes, unsigned threads)
{
    if (dispatcher->schedule.choice == ENGINE_AUTO && input_bytes / MAX(threads, 1) >= GPU_PAYS_FROM_BYTES)
        dispatcher_start_gpus(dispatcher);
}

EngineChoice dispatcher_choice(const Dispatcher *dispatcher)
{
    return dispatcher->schedule.choice;
}

/* Ends a change of the engines, for which the caller took the lock. */
static void publish_and_unlock(Dispatcher *dispatcher)
{
    dispatcher->schedule.stations = (Station **)dispatcher->entries->pdata;
    dispatcher->schedule.station_count = dispatcher->entries->len;
    g_cond_broadcast(&dispatcher->changed);
    g_mutex_unlock(&dispatcher->lock);
}

static unsigned index_of(const Dispatcher *dispatcher, const Engine *engine)
{
    unsigned index = 0;
    while (((EngineEntry *)dispatcher->entries->pdata[index])->engine != engine)
        index++;
    return index;
}

void dispatcher_add_engine(Dispatcher *dispatcher, Engine *engine, EngineKind kind)
{
    EngineEntry *entry = g_atomic_rc_box_new(EngineEntry);
    *entry = (EngineEntry){ .station = { .kind = kind, .state = ENGINE_READY, .credits = engine->credits },
                            .engine = engine };
    if (engine->pin)
        buffer_pool_pin_for(dispatcher->pool, engine);
    g_mutex_lock(&dispatcher->lock);
    g_ptr_array_add(dispatcher->entries, entry);
    publish_and_unlock(dispatcher);
}

void dispatcher_wake(Dispatcher *dispatcher)
{
    g_mutex_lock(&dispatcher->lock);
    publish_and_unlock(dispatcher);
}

void dispatcher_remove_engine(Dispatcher *dispatcher, Engine *engine)
{
    g_mutex_lock(&dispatcher->lock);
    EngineEntry *entry = g_ptr_array_steal_index(dispatcher->entries, index_of(dispatcher, engine));
    publish_and_unlock(dispatcher);
    engine_entry_unref(entry);
}

void dispatcher_dismiss(Dispatcher *dispatcher, EngineEntry *entry, const char *reason)
{
    g_mutex_lock(&dispatcher->lock);
    bool is_news = !entry->station.broken;
    entry->station.broken = true;
    if (is_news) {
        dispatcher->gpu_errors += entry->station.kind == ENGINE_IS_GPU;
        g_strlcpy(entry->fault, reason, sizeof entry->fault);
    }
    publish_and_unlock(dispatcher);
    if (is_news)
        g_message("%s is no longer used, and its batches are matched elsewhere: %s", entry->engine->name,
                  reason);
}

void dispatcher_sweep(Dispatcher *dispatcher)
{
    g_autoptr(GPtrArray) busy = g_ptr_array_new_with_free_func((GDestroyNotify)engine_entry_unref);
    g_mutex_lock(&dispatcher->lock);
    for (unsigned i = 0; i < dispatcher->entries->len; i++) {
        EngineEntry *entry = dispatcher->entries->pdata[i];
        if (entry->station.in_flight > 0 && entry->engine->sweep)
            g_ptr_array_add(busy, engine_entry_ref(entry));
    }
    g_mutex_unlock(&dispatcher->lock);

    for (unsigned i = 0; i < busy->len; i++) {
        Engine *engine = ((EngineEntry *)busy->pdata[i])->engine;
        engine->sweep(engine);
    }
}

EngineStatus dispatcher_engine_status(Dispatcher *dispatcher, const Engine *engine)
{
    g_mutex_lock(&dispatcher->lock);
    const EngineEntry *entry = dispatcher->entries->pdata[index_of(dispatcher, engine)];
    EngineStatus status = { entry->station.in_flight, entry->station.latency_us };
    g_strlcpy(status.fault, entry->fault, sizeof status.fault);
    g_mutex_unlock(&dispatcher->lock);
    return status;
}

DispatcherStatus dispatcher_status(Dispatcher *dispatcher)
{
    g_mutex_lock(&dispatcher->lock);
    DispatcherStatus status = {
        .batches = dispatcher->counts,
        .in_flight = dispatcher->attempts_out,
        .gpu_errors = dispatcher->gpu_errors,
    };
    for (unsigned i = 0; i < dispatcher->entries->len; i++) {
        const EngineEntry *entry = dispatcher->entries->pdata[i];
        if (entry->station.kind != ENGINE_IS_GPU)
            continue;
        status.gpu_busy_us += entry->station.busy_us;
        if (!entry->station.broken && status.gpus++ == 0)
            g_strlcpy(status.gpu_name, entry->engine->name, sizeof status.gpu_name);
    }
    g_mutex_unlock(&dispatcher->lock);
    return status;
}

PoolBuffer *dispatcher_take_buffer(Dispatcher *dispatcher)
{
    PoolBuffer *buffer = buffer_pool_take(dispatcher->pool);
    buffer_pool_pin(buffer);
    return buffer;
}

void dispatcher_trim(Dispatcher *dispatcher)
{
    buffer_pool_trim(dispatcher->pool);
}
