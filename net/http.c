#include "net/http.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <signal.h>

#include "net/loop.h"
#include "net/socket.h"

enum {
    HTTP_FORBIDDEN = 403,
    MAX_HEAD_BYTES = 16 << 10,
    MAX_EVENTS = 256, /* libevent does not count connections, but each has about two events */
    IDLE_SECONDS = 10,
    REST_US = 200000,
};

struct HttpServer {
    struct event_base *loop;
    struct evhttp *http;
    struct evconnlistener *listener;
    GThread *thread;
    char *address;
    GPtrArray *hosts;
    HttpResponder *respond;
    void *context;
};

static const struct {
    const char *name, *value;
} fixed_headers[] = {
    { "Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'" },
    { "Cross-Origin-Resource-Policy", "same-origin" },
    { "X-Content-Type-Options", "nosniff" },
    { "Referrer-Policy", "no-referrer" },
    { "Cache-Control", "no-store" },
};

/* Connections */

static void on_rested(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *listener)
{
    evconnlistener_enable(listener);
}

/* New connections wait in the kernel meanwhile, where they take none of the process's descriptors. */
static void rest(struct evconnlistener *listener, G_GNUC_UNUSED void *unused)
{
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, on_rested, listener,
                    &(struct timeval){ .tv_usec = REST_US });
}

static struct bufferevent *on_connection(struct event_base *loop, void *data)
{
    const HttpServer *server = data;
    if (event_base_get_num_events(loop, EVENT_BASE_COUNT_ADDED) >= MAX_EVENTS)
        rest(server->listener, NULL);

    /* Without the mark, libevent would hoard the requests of a client that reads no reply. */
    struct bufferevent *stream = bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);
    if (stream)
        bufferevent_setwatermark(stream, EV_READ, 0, (size_t)2 * MAX_HEAD_BYTES);
    return stream;
}

/* Requests */

/* As `Host` spells it. */
static char *local_host(struct evhttp_request *request)
{
    int fd = bufferevent_getfd(evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
    struct sockaddr_storage place;
    socklen_t size = sizeof place;
    char host[NI_MAXHOST] = "";
    if (getsockname(fd, (struct sockaddr *)&place, &size) < 0 ||
        getnameinfo((struct sockaddr *)&place, size, host, sizeof host, NULL, 0, NI_NUMERICHOST) != 0)
        return NULL;
    if (strchr(host, '.'))
        return g_strdup(strchr(host, ':') ? strrchr(host, ':') + 1 : host); /* ::ffff:192.0.2.1 */
    return g_strdup_printf("[%s]", host);
}

static gboolean hosts_equal(const void *a, const void *b)
{
    return a && b && *(const char *)a && g_ascii_strcasecmp(a, b) == 0;
}

/* The port does not matter, since a tunnel or a proxy changes it. */
static bool is_meant_for_us(const HttpServer *server, struct evhttp_request *request)
{
    const char *host = evhttp_request_get_host(request);
    g_autofree char *local = local_host(request);
    return hosts_equal(host, local) ||
           g_ptr_array_find_with_equal_func(server->hosts, host, hosts_equal, NULL);
}

static void send_reply(struct evhttp_request *request, const HttpReply *reply)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_headers); i++)
        evhttp_add_header(headers, fixed_headers[i].name, fixed_headers[i].value);
    evhttp_add_header(headers, "Content-Type", reply->type);
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), reply->body->str, reply->body->len);
    evhttp_send_reply(request, reply->status, NULL, NULL);
}

static void on_request(struct evhttp_request *request, void *data)
{
    const HttpServer *server = data;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    g_autoptr(GString) body = g_string_new(NULL);
    HttpReply reply = { HTTP_OK, "text/plain; charset=utf-8", body };
    if (is_meant_for_us(server, request)) {
        server->respond(server->context, path ? path : "", &reply);
    } else {
        reply.status = HTTP_FORBIDDEN;
        g_string_append(body, "picket was not given this host name: add it to monitoring.hosts\n");
    }
    send_reply(request, &reply);
}

/* The server */

static GPtrArray *list_hosts(const char *address, const GPtrArray *more_hosts)
{
    static const char *const loopback[] = { "localhost", "127.0.0.1", "[::1]" };
    GPtrArray *hosts = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(hosts, g_strndup(address, strrchr(address, ':') - address));
    for (size_t i = 0; i < G_N_ELEMENTS(loopback); i++)
        g_ptr_array_add(hosts, g_strdup(loopback[i]));
    for (guint i = 0; i < more_hosts->len; i++)
        g_ptr_array_add(hosts, g_strdup(more_hosts->pdata[i]));
    return hosts;
}

/* Signals are for the thread that waits for them. */
static void *serve(void *loop)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    event_base_dispatch(loop);
    return NULL;
}

HttpServer *http_server_new(const char *address, const GPtrArray *more_hosts, HttpResponder *respond,
                            void *context, GError **error)
{
    int fd = socket_listen(address, error);
    if (fd < 0)
        return NULL;
    HttpServer *server = g_new0(HttpServer, 1);
    server->respond = respond;
    server->context = context;
    server->address = socket_reachable_address(fd, address);
    server->hosts = list_hosts(address, more_hosts);
    server->loop = loop_new();
    server->listener =
        evconnlistener_new(server->loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    evconnlistener_set_error_cb(server->listener, rest);

    server->http = evhttp_new(server->loop);
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(server->http, MAX_HEAD_BYTES);
    evhttp_set_max_body_size(server->http, 0);
    evhttp_set_timeout(server->http, IDLE_SECONDS);
    evhttp_set_bevcb(server->http, on_connection, server);
    evhttp_set_gencb(server->http, on_request, server);
    evhttp_bind_listener(server->http, server->listener);
    server->thread = g_thread_new("http", serve, server->loop);
    return server;
}

void http_server_free(HttpServer *server)
{
    event_base_loopexit(server->loop, NULL);
    g_thread_join(server->thread);
    evhttp_free(server->http);
    event_base_free(server->loop);
    g_ptr_array_unref(server->hosts);
    g_free(server->address);
    g_free(server);
}

struct event_base *http_server_loop(const HttpServer *server)
{
    return server->loop;
}

const char *http_server_address(const HttpServer *server)
{
    return server->address;
}
