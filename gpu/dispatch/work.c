/* A batch's attempts, from the start of each to its end. */
#include "gpu/dispatch/work.h"

typedef struct {
    Attempt attempt; /* first, so that an engine's pointer is to the Launch */
    Dispatcher *dispatcher;
    Work *work; /* NULL for a chore, of whose flight only the station is set */
    Flight flight;
} Launch;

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
    g_clear_pointer(&work->author, post_unref);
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
        Post *post = (Post *)schedule->stations[i];
        if (post->station.kind != ENGINE_IS_GPU || post->station.broken ||
            post->is_stalled == schedule_is_stalled(&post->station, now_us))
            continue;
        post->is_stalled = !post->is_stalled;
        g_message(post->is_stalled ? "%s has stopped answering, and its batches are matched elsewhere"
                                   : "%s answers again",
                  post->engine->name);
    }
}

Move work_decide(Work *work, void *binding, bool idle)
{
    Schedule *schedule = &work->dispatcher->schedule;
    bool may_ask_peers = binding && (schedule->choice == ENGINE_AUTO || schedule->choice == ENGINE_PEERS);
    for (size_t i = 0; i < schedule->station_count && may_ask_peers; i++) {
        Post *post = (Post *)schedule->stations[i];
        if (post->engine->state && !post->station.broken)
            post->station.state = post->engine->state(post->engine, binding, &post->station.credits);
        post->station.send_pace = post->engine->send_pace;
    }
    int64_t now_us = g_get_monotonic_time();
    tell_of_stalls(schedule, now_us);
    return schedule_decide(schedule, &work->ticket, idle, now_us);
}

/* Called with the lock held, which it lets go of meanwhile. The launch has a reference to its post. */
static void launch_start(Launch *launch)
{
    Dispatcher *dispatcher = launch->dispatcher;
    dispatcher->attempts_out++;

    /* The launch may end, and drop its reference, before `start` returns. */
    Post *post = post_ref((Post *)launch->flight.station);
    g_mutex_unlock(&dispatcher->lock);
    post->engine->start(post->engine, &launch->attempt);
    post_unref(post);
    g_mutex_lock(&dispatcher->lock);
}

void work_send(Work *work, Post *post, void *binding)
{
    Dispatcher *dispatcher = work->dispatcher;
    Launch *launch = g_new(Launch, 1);
    *launch = (Launch){ .attempt = { work_batch(work), work->matcher, binding },
                        .dispatcher = dispatcher,
                        .work = g_atomic_rc_box_acquire(work) };
    schedule_send(&work->ticket, &post_ref(post)->station, &launch->flight, g_get_monotonic_time());
    launch_start(launch);
}

/* The GPUs take turns. */
static Post *post_for_chore(Dispatcher *dispatcher)
{
    for (unsigned left = dispatcher->posts->len; left > 0; left--) {
        Post *post = dispatcher->posts->pdata[dispatcher->chore_turn++ % dispatcher->posts->len];
        if (post->station.kind == ENGINE_IS_GPU && !post->station.broken && !post->is_stalled)
            return post;
    }
    return NULL;
}

bool dispatcher_send_chore(Dispatcher *dispatcher, Chore *chore)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&dispatcher->lock);
    Post *post = post_for_chore(dispatcher);
    if (!post)
        return false;
    Launch *launch = g_new(Launch, 1);
    *launch = (Launch){ .attempt.chore = chore,
                        .dispatcher = dispatcher,
                        .flight.station = &post_ref(post)->station };
    launch_start(launch);
    return true;
}

bool attempt_is_wanted(const Attempt *attempt)
{
    return attempt->chore || !((const Launch *)attempt)->work->unwanted;
}

/* Returns whether other engines still work on a batch that this attempt has just answered. */
static bool launch_land(Launch *launch, AttemptEnd end)
{
    Work *work = launch->work;
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&work->dispatcher->lock);
    g_cond_broadcast(&work->dispatcher->changed);
    if (!schedule_land(&work->ticket, &launch->flight, end, g_get_monotonic_time()))
        return false;
    work->unwanted = true;
    work->author = post_ref((Post *)launch->flight.station);
    work->report = launch->attempt.report;
    work->undecided = launch->attempt.undecided;
    launch->attempt.report = launch->attempt.undecided = (Report){ 0 };
    return work->ticket.in_flight > 0;
}

void attempt_finish(Attempt *attempt, AttemptEnd end, const char *reason)
{
    Launch *launch = (Launch *)attempt;
    Dispatcher *dispatcher = launch->dispatcher;
    Post *post = (Post *)launch->flight.station;
    if (end == ATTEMPT_FAILED)
        dispatcher_dismiss(dispatcher, post, reason);
    if (attempt->chore)
        attempt->chore->finish(attempt->chore, end == ATTEMPT_ANSWERED);
    else if (launch_land(launch, end))
        dispatcher_sweep(dispatcher);

    report_clear(&attempt->report);
    report_clear(&attempt->undecided);
    g_clear_pointer(&launch->work, work_unref);
    post_unref(post);
    g_free(launch);

    /* Last, because dispatcher_free() waits for this. */
    g_mutex_lock(&dispatcher->lock);
    if (--dispatcher->attempts_out == 0)
        g_cond_broadcast(&dispatcher->changed);
    g_mutex_unlock(&dispatcher->lock);
}
