/*
 * One HTTP connection to an endpoint, for one request at a time. libevent's callbacks only take note and
 * activate `news`, since a connection cannot be freed from within them.
 */
#pragma once

#include <event2/event.h>

#include "node/etcd/endpoint.h"

typedef struct EtcdConnection EtcdConnection;

/* `ip` is the endpoint's host, resolved. */
EtcdConnection *etcd_connect(const EtcdEndpoint *endpoint, const char *ip, SSL_CTX *tls, struct event *news);
void etcd_disconnect(EtcdConnection *connection);

/* `token` may be empty. A silence fails the request, unless it `is_endless` and has begun to answer. */
void etcd_post(EtcdConnection *connection, const char *method, const char *body, const char *token,
               bool is_endless);

/* The next line of the answer, which the caller frees; or NULL. */
char *etcd_next_line(EtcdConnection *connection);

typedef struct {
    bool has_ended, is_closed;
    int status;          /* HTTP's, once it has come */
    const char *failure; /* if the answer did not come whole */
} EtcdProgress;

const EtcdProgress *etcd_progress(const EtcdConnection *connection);
