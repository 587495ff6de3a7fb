#include "node/series/places.h"

#include <math.h>

enum { MAX_AWAY_PER_THREAD = 4, LOOK_AGAIN_US = 20000 /* for a peer that has become ready */ };

struct Places {
    const ScanJob *job;
    unsigned threads;
    GMutex lock; /* of the rest */
    GCond freed;
    uint64_t size_left; /* of the files that have had no place yet */
    unsigned free_threads, away;
    double home_pace, away_pace; /* microseconds of one thread for a byte of the latest such file, or 0 */
};

Places *places_new(const ScanJob *job, uint64_t total_size)
{
    unsigned threads = MAX(job->settings->threads, 1);
    Places *places = g_new(Places, 1);
    *places = (Places){ job, threads, .size_left = total_size, .free_threads = threads };
    g_mutex_init(&places->lock);
    g_cond_init(&places->freed);
    return places;
}

void places_free(Places *places)
{
    g_mutex_clear(&places->lock);
    g_cond_clear(&places->freed);
    g_free(places);
}

static bool may_use_peers(const ScanJob *job)
{
    return job->helpers && job->binding && job->settings->shards != SHARDS_NONE;
}

unsigned places_most(const Places *places)
{
    return places->threads * (may_use_peers(places->job) ? 1 + MAX_AWAY_PER_THREAD : 1);
}

static unsigned threads_of_peers(const ScanJob *job)
{
    g_autoptr(GArray) helpers = job->helpers->list(job->helpers, job->binding);
    unsigned threads = 0;
    for (guint i = 0; i < helpers->len; i++)
        threads += g_array_index(helpers, Helper, i).is_ready ? g_array_index(helpers, Helper, i).threads : 0;
    return threads;
}

/*
 * The scan of a large file shares out its shards by itself. A small one goes to a peer whole, if one has a
 * thread free and should be done before this host is done with the rest.
 */
static bool is_better_away(const Places *places, uint64_t size)
{
    return may_use_peers(places->job) && size > 0 && size <= LEAST_SHARED_SIZE &&
           places->away_pace * (double)size <=
               places->home_pace * (double)places->size_left / places->threads &&
           places->away < threads_of_peers(places->job);
}

/*
 * Files that are scanned side by side share nothing, which is faster than sharing each among all threads. So
 * a file gets only its part of the threads, among the files from it on: one at first, and all for the last.
 */
static unsigned share_of_threads(const Places *places, uint64_t size)
{
    return MAX((unsigned)round((double)size / (double)MAX(places->size_left, 1) * places->threads), 1);
}

ScanPlace places_take(Places *places, uint64_t size)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&places->lock);
    unsigned threads = share_of_threads(places, size);
    while (threads > places->free_threads && !is_better_away(places, size))
        g_cond_wait_until(&places->freed, &places->lock, g_get_monotonic_time() + LOOK_AGAIN_US);
    bool is_away = threads > places->free_threads;
    places->size_left -= size;
    places->away += is_away;
    places->free_threads -= is_away ? 0 : threads;
    return (ScanPlace){ size, is_away ? 1 : threads, is_away, g_get_monotonic_time() };
}

void places_give_back(Places *places, ScanPlace place)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&places->lock);
    double pace =
        (double)(g_get_monotonic_time() - place.taken_us) * place.threads / (double)MAX(place.size, 1);
    if (place.is_away) {
        places->away--;
        places->away_pace = pace;
    } else {
        places->free_threads += place.threads;
        places->home_pace = pace;
    }
    g_cond_signal(&places->freed);
}
