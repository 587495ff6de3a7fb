/* A batch's attempts, from the start of each to its end. */
#include "gpu/dispatch/work.h"

typedef struct {
    Attempt attempt; /* first, so that an engine's pointer is to the TrackedAttempt */
    Dispatcher *dispatcher;
    Work *work; /* NULL for a chore, of whose flight only the station is set */
    Flight flight;
} TrackedAttempt;

Work *work_new(Dispatcher *dispatcher, Matcher *matcher, PoolBuffer *buffer, bool may_travel)
{
    Work *work = g_atomic_rc_box_new0(Work);
    work->dispatcher = dispatcher;
    work->matcher = matcher_ref(matcher);
    work->buffer = buffer;
    work->ticket = (Ticket){ .size = work_batch(work)->size, .may_travel = may_travel };
    return work;
}

static void work_clear(void *data)
{
    Work *work = data;
    g_clear_pointer(&work->buffer, buffer_pool_give_back);
    g_clear_pointer(&work->author, engine_entry_unref);
    matcher_unref(work->matcher);
    report_clear(&work->report);
    report_clear(&work->undecided);
}

void work_unref(Work *work)
{
    g_atomic_rc_box_release_full(work, work_clear);
}

/* A kernel that never ends gives no error, and cannot be stopped. */
static void tell_of_stalls(const Schedule *schedule, int64_t now_us)
{
    for (size_t i = 0; i < schedule->station_count; i++) {
        EngineEntry *entry = (EngineEntry *)schedule->stations[i];
        if (entry->station.kind != ENGINE_IS_GPU || entry->station.broken ||
            entry->is_stalled == schedule_is_stalled(&entry->station, now_us))
            continue;
        entry->is_stalled = !entry->is_stalled;
        g_message(entry->is_stalled ? "%s has stopped answering, and its batches are matched elsewhere"
                                    : "%s answers again",
                  entry->engine->name);
    }
}

Move work_decide(Work *work, void *binding, bool idle)
{
    Schedule *schedule = &work->dispatcher->schedule;
    bool may_ask_peers = binding && (schedule->choice == ENGINE_AUTO || schedule->choice == ENGINE_PEERS);
    for (size_t i = 0; i < schedule->station_count && may_ask_peers; i++) {
        EngineEntry *entry = (EngineEntry *)schedule->stations[i];
        if (entry->engine->state && !entry->station.broken)
            entry->station.state = entry->engine->state(entry->engine, binding, &entry->station.credits);
        entry->station.send_pace = entry->engine->send_pace;
    }
    int64_t now_us = g_get_monotonic_time();
    tell_of_stalls(schedule, now_us);
    return schedule_decide(schedule, &work->ticket, idle, now_us);
}

/* Called with the lock held, which it lets go of meanwhile. The attempt has a reference to its entry. */
static void start_attempt(TrackedAttempt *tracked)
{
    Dispatcher *dispatcher = tracked->dispatcher;
    dispatcher->attempts_out++;

    /* The attempt may end, and drop its reference, before `start` returns. */
    EngineEntry *entry = engine_entry_ref((EngineEntry *)tracked->flight.station);
    g_mutex_unlock(&dispatcher->lock);
    entry->engine->start(entry->engine, &tracked->attempt);
    engine_entry_unref(entry);
    g_mutex_lock(&dispatcher->lock);
}

void work_send(Work *work, EngineEntry *entry, void *binding)
{
    Dispatcher *dispatcher = work->dispatcher;
    TrackedAttempt *tracked = g_new(TrackedAttempt, 1);
    *tracked = (TrackedAttempt){ .attempt = { work_batch(work), work->matcher, binding },
                                 .dispatcher = dispatcher,
                                 .work = g_atomic_rc_box_acquire(work) };
    schedule_send(&work->ticket, &engine_entry_ref(entry)->station, &tracked->flight, g_get_monotonic_time());
    start_attempt(tracked);
}

/* The GPUs take turns. */
static EngineEntry *gpu_for_chore(Dispatcher *dispatcher)
{
    for (unsigned left = dispatcher->entries->len; left > 0; left--) {
        EngineEntry *entry = dispatcher->entries->pdata[dispatcher->chore_turn++ % dispatcher->entries->len];
        if (entry->station.kind == ENGINE_IS_GPU && !entry->station.broken && !entry->is_stalled)
            return entry;
    }
    return NULL;
}

bool dispatcher_send_chore(Dispatcher *dispatcher, Chore *chore)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&dispatcher->lock);
    EngineEntry *entry = gpu_for_chore(dispatcher);
    if (!entry)
        return false;
    TrackedAttempt *tracked = g_new(TrackedAttempt, 1);
    *tracked = (TrackedAttempt){ .attempt.chore = chore,
                                 .dispatcher = dispatcher,
                                 .flight.station = &engine_entry_ref(entry)->station };
    start_attempt(tracked);
    return true;
}

bool attempt_is_wanted(const Attempt *attempt)
{
    return attempt->chore || !((const TrackedAttempt *)attempt)->work->unwanted;
}

/* Returns whether other engines still work on a batch that this attempt has just answered. */
static bool land_attempt(TrackedAttempt *tracked, AttemptEnd end)
{
    Work *work = tracked->work;
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&work->dispatcher->lock);
    g_cond_broadcast(&work->dispatcher->changed);
    if (!schedule_land(&work->ticket, &tracked->flight, end, g_get_monotonic_time()))
        return false;
    work->unwanted = true;
    work->author = engine_entry_ref((EngineEntry *)tracked->flight.station);
    work->report = tracked->attempt.report;
    work->undecided = tracked->attempt.undecided;
    tracked->attempt.report = tracked->attempt.undecided = (Report){ 0 };
    return work->ticket.in_flight > 0;
}

void attempt_finish(Attempt *attempt, AttemptEnd end, const char *reason)
{
    TrackedAttempt *tracked = (TrackedAttempt *)attempt;
    Dispatcher *dispatcher = tracked->dispatcher;
    EngineEntry *entry = (EngineEntry *)tracked->flight.station;
    if (end == ATTEMPT_FAILED)
        dispatcher_dismiss(dispatcher, entry, reason);
    if (attempt->chore)
        attempt->chore->finish(attempt->chore, end == ATTEMPT_ANSWERED);
    else if (land_attempt(tracked, end))
        dispatcher_sweep(dispatcher);

    report_clear(&attempt->report);
    report_clear(&attempt->undecided);
    g_clear_pointer(&tracked->work, work_unref);
    engine_entry_unref(entry);
    g_free(tracked);

    /* Last, because dispatcher_free() waits for this. */
    g_mutex_lock(&dispatcher->lock);
    if (--dispatcher->attempts_out == 0)
        g_cond_broadcast(&dispatcher->changed);
    g_mutex_unlock(&dispatcher->lock);
}
