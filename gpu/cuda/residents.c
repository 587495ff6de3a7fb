#include "gpu/cuda/residents.h"

enum { MAX_RESIDENTS = 4 }; /* more stay only while they are in use */

static void resident_free(void *data)
{
    Resident *resident = data;
    device_tables_free(&resident->tables);
    matcher_unref(resident->matcher);
    g_free(resident);
}

void residents_init(Residents *residents)
{
    g_mutex_init(&residents->lock);
    g_queue_init(&residents->queue);
}

void residents_clear(Residents *residents)
{
    g_queue_clear_full(&residents->queue, resident_free);
    g_mutex_clear(&residents->lock);
}

static Resident *take_out(Residents *residents, const Matcher *matcher)
{
    for (GList *link = residents->queue.head; link; link = link->next) {
        Resident *resident = link->data;
        if (resident->matcher == matcher) {
            g_queue_delete_link(&residents->queue, link);
            return resident;
        }
    }
    return NULL;
}

static void make_way(Residents *residents)
{
    for (GList *link = residents->queue.tail; link && residents->queue.length >= MAX_RESIDENTS;) {
        Resident *resident = link->data;
        link = link->prev;
        if (resident->users == 0)
            resident_free(take_out(residents, resident->matcher));
    }
}

cudaError_t residents_acquire(Residents *residents, Matcher *matcher, CudaChannel *channel,
                              Resident **resident)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&residents->lock);
    Resident *found = take_out(residents, matcher);
    if (!found) {
        make_way(residents);
        found = g_new0(Resident, 1);
        found->matcher = matcher_ref(matcher);
        cudaError_t error = channel_upload(channel, matcher, &found->tables);
        if (error != cudaSuccess) {
            resident_free(found);
            return error;
        }
    }
    found->users++;
    g_queue_push_head(&residents->queue, found);
    *resident = found;
    return cudaSuccess;
}

void residents_release(Residents *residents, Resident *resident)
{
    g_mutex_lock(&residents->lock);
    resident->users--;
    g_mutex_unlock(&residents->lock);
}
