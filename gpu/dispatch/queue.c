/*
 * One worker's batches. The worker itself sends them, sends them again when they are late, and matches those
 * that no engine takes, so the dispatcher has no thread of its own.
 */
#include "gpu/dispatch/work.h"

/*
 * A batch that stays on its core should stay in its cache; one that travels should outweigh the round trip.
 */
enum { TARGET_HERE = 512 << 10, TARGET_PEER = 1 << 20, TARGET_GPU = 2 << 20 };

struct Queue {
    Dispatcher *dispatcher;
    Matcher *matcher;
    MatcherScratch *scratch;
    void *binding;
    int64_t patience_us; /* 0 for no limit */
    atomic_bool cancelled;

    PoolBuffer *open; /* for the next batch, or NULL */
    size_t target;
    Work *ring[QUEUE_MAX_DEPTH];
    unsigned oldest, count;
    Report collected;
    BatchCounts counts;
};

static void take_up_rules(Queue *queue, Matcher *matcher, void *binding)
{
    queue->matcher = matcher_ref(matcher);
    queue->scratch = matcher_scratch_new(matcher);
    queue->binding = binding;
    matcher_scratch_bound(queue->scratch, (MatchBounds){ &queue->cancelled, UINT32_MAX });
}

Queue *queue_new(Dispatcher *dispatcher, Matcher *matcher, void *binding)
{
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){ .dispatcher = dispatcher, .target = TARGET_HERE };
    take_up_rules(queue, matcher, binding);
    return queue;
}

static Work *work_at(const Queue *queue, unsigned age)
{
    return queue->ring[(queue->oldest + age) % QUEUE_MAX_DEPTH];
}

static void abandon_all(Queue *queue)
{
    bool any_out = false;
    g_mutex_lock(&queue->dispatcher->lock);
    for (unsigned i = 0; i < queue->count; i++) {
        Work *work = work_at(queue, i);
        schedule_abandon(&work->ticket);
        work->unwanted = true;
        any_out |= work->ticket.in_flight > 0;
    }
    g_mutex_unlock(&queue->dispatcher->lock);

    for (; queue->count > 0; queue->count--)
        work_unref(work_at(queue, queue->count - 1));
    if (any_out)
        dispatcher_sweep(queue->dispatcher);
}

void queue_free(Queue *queue)
{
    abandon_all(queue);
    g_clear_pointer(&queue->open, buffer_pool_give_back);
    report_clear(&queue->collected);
    matcher_scratch_free(queue->scratch);
    matcher_unref(queue->matcher);
    g_free(queue);
}

void queue_rebind(Queue *queue, Matcher *matcher, void *binding)
{
    abandon_all(queue);
    matcher_scratch_free(queue->scratch);
    Matcher *former = queue->matcher;
    take_up_rules(queue, matcher, binding);
    matcher_unref(former);
}

void queue_limit_wait(Queue *queue, int64_t patience_us)
{
    queue->patience_us = patience_us;
}

bool queue_is_full(const Queue *queue)
{
    return queue->count == QUEUE_MAX_DEPTH;
}

/* Called with the lock held, which it lets go of meanwhile. */
static void match_here(Queue *queue, Work *work)
{
    Dispatcher *dispatcher = queue->dispatcher;
    g_mutex_unlock(&dispatcher->lock);
    Report report = { 0 };
    int64_t start_us = g_get_monotonic_time();
    if (!matcher_run(queue->scratch, work_batch(work), &report))
        queue->cancelled = true;
    int64_t elapsed_us = g_get_monotonic_time() - start_us;

    g_mutex_lock(&dispatcher->lock);
    if (queue->cancelled || !schedule_matched_here(&dispatcher->schedule, &work->ticket, elapsed_us)) {
        report_clear(&report);
        return;
    }
    work->report = report;
    work->unwanted = true;
    if (work->ticket.in_flight > 0) {
        g_mutex_unlock(&dispatcher->lock);
        dispatcher_sweep(dispatcher);
        g_mutex_lock(&dispatcher->lock);
    } else if (!queue->open) {
        queue->open = g_steal_pointer(&work->buffer);
    }
}

/*
 * With the lock held, makes each move that is due, oldest batch first. Returns when to look again: at once
 * after a move, for which the lock was let go. `idle` says that the worker waits for the oldest batch.
 */
static int64_t advance(Queue *queue, bool idle)
{
    int64_t until_us = SCHEDULE_NEVER;
    for (unsigned age = 0; age < queue->count && !queue->cancelled; age++) {
        Work *work = work_at(queue, age);
        if (work->ticket.settled)
            continue;
        Move move = work_decide(work, queue->binding, idle && age == 0);
        until_us = move.kind == MOVE_WAIT ? MIN(until_us, move.until_us) : 0;
        if (move.kind == MOVE_SEND) {
            queue->target = move.station->kind == ENGINE_IS_GPU ? TARGET_GPU : TARGET_PEER;
            work_send(work, (EngineEntry *)move.station, queue->binding);
        } else if (move.kind == MOVE_MATCH_HERE) {
            queue->target = TARGET_HERE;
            match_here(queue, work);
        }
    }
    return until_us;
}

BatchBuffer queue_open(Queue *queue)
{
    if (!queue->open)
        queue->open = buffer_pool_take(queue->dispatcher->pool);
    return (BatchBuffer){ queue->open->bytes, queue->target };
}

static void submit(Queue *queue, PoolBuffer *buffer)
{
    g_assert(!queue_is_full(queue));
    Work *work = work_new(queue->dispatcher, queue->matcher, buffer, queue->binding != NULL);
    if (queue->patience_us > 0)
        schedule_hurry(&work->ticket, queue->patience_us, g_get_monotonic_time());
    queue->ring[(queue->oldest + queue->count++) % QUEUE_MAX_DEPTH] = work;
    g_mutex_lock(&queue->dispatcher->lock);
    advance(queue, false);
    g_mutex_unlock(&queue->dispatcher->lock);
}

void queue_submit(Queue *queue)
{
    submit(queue, g_steal_pointer(&queue->open));
}

static bool await_oldest(Queue *queue, bool wait)
{
    Dispatcher *dispatcher = queue->dispatcher;
    const Ticket *ticket = &work_at(queue, 0)->ticket;
    g_mutex_lock(&dispatcher->lock);
    while (!ticket->settled && !queue->cancelled) {
        int64_t until_us = advance(queue, wait);
        if (!wait)
            break;
        if (until_us == SCHEDULE_NEVER)
            g_cond_wait(&dispatcher->changed, &dispatcher->lock);
        else if (until_us > 0)
            g_cond_wait_until(&dispatcher->changed, &dispatcher->lock, until_us);
    }
    bool is_ready = ticket->settled;
    g_mutex_unlock(&dispatcher->lock);
    return is_ready;
}

/* Matches a sample of a peer's batches again. Our report is used. A peer with other matches is not. */
static bool recheck(Queue *queue, Work *work)
{
    g_mutex_lock(&queue->dispatcher->lock);
    bool is_sampled = schedule_wants_recheck(&work->author->station);
    g_mutex_unlock(&queue->dispatcher->lock);
    if (!is_sampled)
        return true;

    Report own = { 0 };
    bool is_whole = matcher_run(queue->scratch, work_batch(work), &own);
    if (is_whole && !report_same_matches(&own, &work->report)) {
        dispatcher_dismiss(queue->dispatcher, work->author,
                           "its report differed when the batch was checked here");
        g_clear_pointer(&work->author, engine_entry_unref);
    }
    report_clear(&work->report);
    work->report = own;
    return is_whole;
}

/* Does what is left for this core to do about another engine's report. False if that was given up. */
static bool complete(Queue *queue, Work *work)
{
    if (work->author && work->author->station.kind == ENGINE_IS_GPU)
        return matcher_finish(queue->scratch, work_batch(work), &work->undecided, &work->report);
    return !work->author || recheck(queue, work);
}

static void count_in(BatchCounts *counts, const Work *work)
{
    if (!work->author)
        counts->cpu++;
    else if (work->author->station.kind == ENGINE_IS_GPU)
        counts->gpu++;
    else
        counts->peers++;
    counts->retried += work->ticket.attempts > (work->author ? 1 : 0);
}

const Report *queue_collect(Queue *queue, bool wait)
{
    bool is_ready = queue->count > 0 && await_oldest(queue, wait);
    if (is_ready && !complete(queue, work_at(queue, 0)))
        queue->cancelled = true;
    if (queue->cancelled)
        abandon_all(queue);
    if (!is_ready || queue->count == 0)
        return NULL;

    Work *work = work_at(queue, 0);
    queue->oldest++;
    queue->count--;
    g_mutex_lock(&queue->dispatcher->lock);
    count_in(&queue->counts, work);
    count_in(&queue->dispatcher->counts, work);
    g_mutex_unlock(&queue->dispatcher->lock);

    report_clear(&queue->collected);
    queue->collected = work->report;
    work->report = (Report){ 0 };
    work_unref(work);
    return &queue->collected;
}

const Report *queue_serve(Queue *queue, PoolBuffer *buffer, MatchBounds bounds)
{
    matcher_scratch_bound(queue->scratch, bounds);
    queue->cancelled = false;
    submit(queue, buffer);
    return queue_collect(queue, true);
}

void queue_cancel(Queue *queue)
{
    Dispatcher *dispatcher = queue->dispatcher;
    g_mutex_lock(&dispatcher->lock);
    queue->cancelled = true;
    g_cond_broadcast(&dispatcher->changed);
    g_mutex_unlock(&dispatcher->lock);
}

BatchCounts queue_counts(const Queue *queue)
{
    return queue->counts;
}
