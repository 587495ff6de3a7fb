#include "net/listener.h"

#include <errno.h>
#include <event2/listener.h>
#include <stdbool.h>

#include "net/log.h"
#include "net/loop.h"

enum { REST_MS = 200 };

struct Listener {
    struct evconnlistener *socket;
    struct event *rest;
    AcceptFunction *accepted;
    void *context;
    bool in_trouble;
};

static void on_accept(G_GNUC_UNUSED struct evconnlistener *socket, evutil_socket_t fd,
                      G_GNUC_UNUSED struct sockaddr *address, G_GNUC_UNUSED int size, void *data)
{
    Listener *listener = data;
    listener->in_trouble = false;
    listener->accepted(fd, listener->context);
}

static void on_error(struct evconnlistener *socket, void *data)
{
    Listener *listener = data;
    if (!listener->in_trouble)
        log_refusal("cannot accept a connection: %s; trying again", g_strerror(errno));
    listener->in_trouble = true;
    evconnlistener_disable(socket);
    timer_start(listener->rest, REST_MS);
}

static void on_rested(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *listener)
{
    evconnlistener_enable(((Listener *)listener)->socket);
}

Listener *listener_new(struct event_base *loop, int fd, AcceptFunction *accepted, void *context)
{
    Listener *listener = g_new(Listener, 1);
    *listener = (Listener){
        .socket = evconnlistener_new(loop, on_accept, listener, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC,
                                     0, fd),
        .rest = evtimer_new(loop, on_rested, listener),
        .accepted = accepted,
        .context = context,
    };
    evconnlistener_set_error_cb(listener->socket, on_error);
    return listener;
}

void listener_free(Listener *listener)
{
    evconnlistener_free(listener->socket);
    event_free(listener->rest);
    g_free(listener);
}
