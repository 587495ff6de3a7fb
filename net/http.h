/* A read-only HTTP server on a thread of its own, so that no client can hold up the rest of the process. */
#pragma once

#include <event2/event.h>
#include <glib.h>

typedef struct {
    int status;
    const char *type;
    GString *body; /* empty at first */
} HttpReply;

/* Answers a GET or HEAD, on the server's thread. The reply starts as 200 with plain text. */
typedef void HttpResponder(void *context, const char *path, HttpReply *reply);

typedef struct HttpServer HttpServer;

/*
 * Listens on HOST:PORT. Against DNS rebinding, a request's `Host` must be that HOST, one of `more_hosts`,
 * the address that the request came to, or the loopback's.
 */
HttpServer *http_server_new(const char *address, const GPtrArray *more_hosts, HttpResponder *respond,
                            void *context, GError **error);
void http_server_free(HttpServer *server);

struct event_base *http_server_loop(const HttpServer *server);
/* HOST:PORT, with the port that was bound. */
const char *http_server_address(const HttpServer *server);
