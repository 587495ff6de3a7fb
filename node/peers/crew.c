#include "node/peers/crew.h"

enum {
    BENCH_QUEUES = 8,
    IDLE_US = 10 * G_USEC_PER_SEC, /* then a thread lets go of the rules and buffers that it used */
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

struct Bench {
    Dispatcher *dispatcher;
    const Matcher *matchers[BENCH_QUEUES]; /* each is kept alive by its queue */
    Queue *queues[BENCH_QUEUES];
    unsigned next_victim;
};

Queue *bench_queue(Bench *bench, Matcher *matcher)
{
    for (int i = 0; i < BENCH_QUEUES; i++)
        if (bench->matchers[i] == matcher)
            return bench->queues[i];
    unsigned i = bench->next_victim++ % BENCH_QUEUES;
    g_clear_pointer(&bench->queues[i], queue_free);
    bench->matchers[i] = matcher;
    return bench->queues[i] = queue_new(bench->dispatcher, matcher, NULL);
}

static void bench_clear(Bench *bench)
{
    for (int i = 0; i < BENCH_QUEUES; i++)
        g_clear_pointer(&bench->queues[i], queue_free);
    if (bench->next_victim > 0)
        dispatcher_trim(bench->dispatcher);
    *bench = (Bench){ bench->dispatcher };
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
        else
            bench_clear(&bench);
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
