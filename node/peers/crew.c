#include "node/peers/crew.h"

#include "node/base/heap.h"

enum {
    BENCH_QUEUES = 8,
    IDLE_US = 10 * G_USEC_PER_SEC, /* a thread lets go of rules that it has not used for so long */
};

struct Crew {
    Dispatcher *dispatcher;
    GMutex lock;
    GCond has_work;
    GQueue turns; /* the lanes that have jobs */
    bool is_stopping;
    unsigned thread_count;
    GPtrArray *threads;
};

typedef struct {
    const Matcher *matcher; /* kept alive by the queue */
    Queue *queue;
    int64_t used_us; /* 0 while it is empty */
} Seat;

struct Bench {
    Dispatcher *dispatcher;
    Seat seats[BENCH_QUEUES];
};

/* That matcher's, or else the one that was used least lately. */
static Seat *find_seat(Bench *bench, const Matcher *matcher)
{
    Seat *found = bench->seats;
    for (Seat *seat = bench->seats; seat < bench->seats + BENCH_QUEUES && found->matcher != matcher; seat++)
        if (seat->matcher == matcher || seat->used_us < found->used_us)
            found = seat;
    return found;
}

Queue *bench_queue(Bench *bench, Matcher *matcher)
{
    Seat *seat = find_seat(bench, matcher);
    if (seat->matcher != matcher) {
        g_clear_pointer(&seat->queue, queue_free);
        *seat = (Seat){ matcher, queue_new(bench->dispatcher, matcher, NULL) };
    }
    seat->used_us = g_get_monotonic_time();
    return seat->queue;
}

/* Also between jobs, or a thread that is never idle would keep each rule set that a push has replaced. */
static void bench_drop_unused(Bench *bench, int64_t since_us)
{
    for (Seat *seat = bench->seats; seat < bench->seats + BENCH_QUEUES; seat++) {
        if (!seat->queue || seat->used_us > since_us)
            continue;
        queue_free(seat->queue);
        *seat = (Seat){ 0 };
        dispatcher_trim(bench->dispatcher);
        heap_trim();
    }
}

/* NULL after an idle spell, or with `*stops` set when the crew has nothing more to do. */
static CrewJob *next_job(Crew *crew, bool *stops)
{
    int64_t until_us = g_get_monotonic_time() + IDLE_US;
    g_mutex_lock(&crew->lock);
    for (bool waits = true; waits && crew->turns.length == 0 && !crew->is_stopping;)
        waits = g_cond_wait_until(&crew->has_work, &crew->lock, until_us);
    JobQueue *lane = g_queue_pop_head(&crew->turns);
    CrewJob *job = lane ? g_queue_pop_head(&lane->jobs) : NULL;
    if (lane && lane->jobs.length > 0)
        g_queue_push_tail(&crew->turns, lane);
    *stops = !job && crew->is_stopping;
    g_mutex_unlock(&crew->lock);
    return job;
}

static void *work(void *data)
{
    Crew *crew = data;
    Bench bench = { crew->dispatcher };
    for (bool stops = false; !stops;) {
        CrewJob *job = next_job(crew, &stops);
        if (job)
            job->run(job, &bench);
        bench_drop_unused(&bench, stops ? INT64_MAX : g_get_monotonic_time() - IDLE_US);
    }
    return NULL;
}

Crew *crew_new(Dispatcher *dispatcher, unsigned threads)
{
    Crew *crew = g_new(Crew, 1);
    *crew = (Crew){ .dispatcher = dispatcher, .thread_count = threads, .threads = g_ptr_array_new() };
    g_mutex_init(&crew->lock);
    g_cond_init(&crew->has_work);
    return crew;
}

void crew_free(Crew *crew)
{
    g_mutex_lock(&crew->lock);
    crew->is_stopping = true;
    g_cond_broadcast(&crew->has_work);
    g_mutex_unlock(&crew->lock);
    for (unsigned i = 0; i < crew->threads->len; i++)
        g_thread_join(crew->threads->pdata[i]);
    g_ptr_array_unref(crew->threads);
    g_cond_clear(&crew->has_work);
    g_mutex_clear(&crew->lock);
    g_free(crew);
}

void crew_add(Crew *crew, CrewJob *job)
{
    g_mutex_lock(&crew->lock);
    while (crew->threads->len < crew->thread_count)
        g_ptr_array_add(crew->threads, g_thread_new("serve", work, crew));
    if (job->lane->jobs.length == 0)
        g_queue_push_tail(&crew->turns, job->lane);
    g_queue_push_tail(&job->lane->jobs, job);
    g_cond_signal(&crew->has_work);
    g_mutex_unlock(&crew->lock);
}

bool crew_withdraw(Crew *crew, CrewJob *job)
{
    g_mutex_lock(&crew->lock);
    bool was_waiting = g_queue_remove(&job->lane->jobs, job);
    if (was_waiting && job->lane->jobs.length == 0)
        g_queue_remove(&crew->turns, job->lane);
    g_mutex_unlock(&crew->lock);
    return was_waiting;
}
