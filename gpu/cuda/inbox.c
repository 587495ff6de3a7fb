#include "gpu/cuda/inbox.h"

enum {
    GATHER_US = 1000, /* a worker takes longer to fill a batch, and may have several out */
    ENOUGH_BATCHES = JOB_MAX_BATCHES / 2,
};

void inbox_init(Inbox *inbox)
{
    *inbox = (Inbox){ .waiting = G_QUEUE_INIT };
    g_mutex_init(&inbox->lock);
    g_cond_init(&inbox->wake);
}

void inbox_clear(Inbox *inbox)
{
    g_cond_clear(&inbox->wake);
    g_mutex_clear(&inbox->lock);
}

void inbox_put(Inbox *inbox, Attempt *attempt)
{
    g_mutex_lock(&inbox->lock);
    g_queue_push_tail(&inbox->waiting, attempt);
    if (attempt->chore)
        inbox->next_us = 0;
    bool is_news = attempt->chore || inbox->waiting.length == 1 || inbox->waiting.length == ENOUGH_BATCHES;
    g_mutex_unlock(&inbox->lock);
    if (is_news)
        g_cond_signal(&inbox->wake);
}

static void await_enough(Inbox *inbox)
{
    while (!inbox->is_closed && inbox->waiting.length < ENOUGH_BATCHES) {
        if (inbox->waiting.length == 0)
            g_cond_wait(&inbox->wake, &inbox->lock);
        else if (g_get_monotonic_time() < inbox->next_us)
            g_cond_wait_until(&inbox->wake, &inbox->lock, inbox->next_us);
        else
            return;
    }
}

bool inbox_take(Inbox *inbox, Group *group)
{
    *group = (Group){ 0 };
    g_mutex_lock(&inbox->lock);
    await_enough(inbox);
    for (GList *link = inbox->waiting.head, *next; link; link = next) {
        next = link->next;
        if (group_add(group, link->data))
            g_queue_delete_link(&inbox->waiting, link);
    }
    bool has_more = inbox->waiting.length > 0;
    inbox->next_us = has_more ? 0 : g_get_monotonic_time() + GATHER_US;
    g_mutex_unlock(&inbox->lock);
    if (has_more)
        g_cond_signal(&inbox->wake);
    return group->count > 0;
}

void inbox_sweep(Inbox *inbox)
{
    GQueue unwanted = G_QUEUE_INIT;
    g_mutex_lock(&inbox->lock);
    for (guint left = inbox->waiting.length; left > 0; left--) {
        Attempt *attempt = g_queue_pop_head(&inbox->waiting);
        g_queue_push_tail(attempt_is_wanted(attempt) ? &inbox->waiting : &unwanted, attempt);
    }
    g_mutex_unlock(&inbox->lock);
    while (!g_queue_is_empty(&unwanted))
        attempt_finish(g_queue_pop_head(&unwanted), ATTEMPT_DROPPED, NULL);
}

void inbox_close(Inbox *inbox)
{
    g_mutex_lock(&inbox->lock);
    inbox->is_closed = true;
    g_cond_broadcast(&inbox->wake);
    g_mutex_unlock(&inbox->lock);
}
