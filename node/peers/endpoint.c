#include "node/peers/endpoint.h"

#include "net/loop.h"

enum { TICK_MS = 1000 };

typedef struct {
    struct event_base *loop;
    struct event *stop;
    GThread *thread;
} Carrier;

struct Switchboard {
    GMutex lock;
    GCond emptied;
    unsigned open_count;
    unsigned next, count;
    Carrier carriers[];
};

static void on_stop(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *loop)
{
    event_base_loopbreak(loop);
}

static void *carry(void *loop)
{
    event_base_loop(loop, EVLOOP_NO_EXIT_ON_EMPTY);
    return NULL;
}

/* A loop takes descriptors, which may have run out by the time a link needs one. */
Switchboard *switchboard_new(unsigned threads)
{
    Switchboard *board = g_malloc0(sizeof *board + threads * sizeof(Carrier));
    g_mutex_init(&board->lock);
    g_cond_init(&board->emptied);
    board->count = threads;
    for (Carrier *carrier = board->carriers; carrier < board->carriers + threads; carrier++) {
        carrier->loop = loop_new();
        carrier->stop = evtimer_new(carrier->loop, on_stop, carrier->loop);
        carrier->thread = g_thread_new("work-link", carry, carrier->loop);
    }
    return board;
}

void switchboard_free(Switchboard *board)
{
    g_mutex_lock(&board->lock);
    while (board->open_count > 0)
        g_cond_wait(&board->emptied, &board->lock);
    g_mutex_unlock(&board->lock);

    for (Carrier *carrier = board->carriers; carrier < board->carriers + board->count; carrier++) {
        event_active(carrier->stop, 0, 0);
        g_thread_join(carrier->thread);
        event_free(carrier->stop);
        event_base_free(carrier->loop);
    }
    g_cond_clear(&board->emptied);
    g_mutex_clear(&board->lock);
    g_free(board);
}

static struct event_base *take_place(Switchboard *board)
{
    g_mutex_lock(&board->lock);
    board->open_count++;
    g_mutex_unlock(&board->lock);

    Carrier *carrier = &board->carriers[board->next];
    board->next = (board->next + 1) % board->count;
    return carrier->loop;
}

static void leave_place(Switchboard *board)
{
    g_mutex_lock(&board->lock);
    if (--board->open_count == 0)
        g_cond_signal(&board->emptied);
    g_mutex_unlock(&board->lock);
}

void *endpoint_ref(Endpoint *endpoint)
{
    return g_atomic_rc_box_acquire(endpoint);
}

static void endpoint_clear(void *data)
{
    Endpoint *endpoint = data;
    endpoint->kind->clear(endpoint);
    tally_unref(endpoint->tally);
    g_mutex_clear(&endpoint->lock);
}

void endpoint_unref(Endpoint *endpoint)
{
    g_atomic_rc_box_release_full(endpoint, endpoint_clear);
}

/* Drops the link's reference, so the caller holds another if it goes on. */
static void finish(Endpoint *endpoint)
{
    endpoint->link = NULL;
    g_mutex_lock(&endpoint->lock);
    struct event *alarm = g_steal_pointer(&endpoint->alarm);
    g_mutex_unlock(&endpoint->lock);
    event_free(alarm);

    endpoint->kind->ended(endpoint);
    leave_place(endpoint->board);
    endpoint_unref(endpoint);
}

void endpoint_reject(Endpoint *endpoint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    tally_note_refusal(endpoint->tally, reason);
    link_close(endpoint->link, reason);
    finish(endpoint);
}

static void pump(Endpoint *endpoint)
{
    if (!endpoint->link)
        return;
    g_mutex_lock(&endpoint->lock);
    const char *farewell = endpoint->farewell;
    g_mutex_unlock(&endpoint->lock);
    if (farewell) {
        link_close(endpoint->link, farewell);
        finish(endpoint);
    } else {
        endpoint->kind->pump(endpoint);
    }
}

static void on_alarm(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *endpoint)
{
    pump(endpoint);
}

static void on_ready(Link *link, void *context)
{
    Endpoint *endpoint = context;
    endpoint->link = link;
    timer_start(endpoint->alarm, TICK_MS);
    pump(endpoint);
}

static uint8_t *on_place(G_GNUC_UNUSED Link *link, const FrameHeader *header, void *context)
{
    Endpoint *endpoint = endpoint_ref(context);
    uint8_t *room = endpoint->kind->place(endpoint, header);
    endpoint_unref(endpoint);
    return room;
}

static void on_frame(G_GNUC_UNUSED Link *link, const FrameHeader *header, Bytes body, void *context)
{
    Endpoint *endpoint = endpoint_ref(context);
    endpoint->kind->frame(endpoint, header, body);
    pump(endpoint);
    endpoint_unref(endpoint);
}

static void on_closed(G_GNUC_UNUSED Link *link, LinkEnd end, const char *reason, void *context)
{
    Endpoint *endpoint = context;
    if (end == LINK_LOST || end == LINK_REFUSED)
        tally_note_error(endpoint->tally, reason);
    else
        tally_note_refusal(endpoint->tally, reason);
    finish(endpoint);
}

void *endpoint_new(size_t size, const EndpointKind *kind, Switchboard *board, PeerTally *tally)
{
    Endpoint *endpoint = g_atomic_rc_box_alloc0(size);
    endpoint->kind = kind;
    endpoint->board = board;
    endpoint->tally = tally_ref(tally);
    g_mutex_init(&endpoint->lock);
    endpoint->alarm = event_new(take_place(board), -1, EV_PERSIST, on_alarm, endpoint);
    return endpoint;
}

void endpoint_start(Endpoint *endpoint, Link *link)
{
    static const LinkHandlers handlers = { on_ready, on_place, on_frame, on_closed };
    link_hand_over(link, event_get_base(endpoint->alarm), &handlers, endpoint);
}

void endpoint_wake(Endpoint *endpoint)
{
    g_mutex_lock(&endpoint->lock);
    if (endpoint->alarm)
        event_active(endpoint->alarm, 0, 0);
    g_mutex_unlock(&endpoint->lock);
}

void endpoint_close(Endpoint *endpoint, const char *farewell)
{
    g_mutex_lock(&endpoint->lock);
    endpoint->farewell = farewell;
    g_mutex_unlock(&endpoint->lock);
    endpoint_wake(endpoint);
}
