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

typedef struct {
    const char *method, *body;
    const char *token;   /* may be empty */
    unsigned silence_ms; /* so long a silence fails it, unless it `is_endless` and has begun to answer */
    bool is_endless;
} EtcdRequest;

void etcd_post(EtcdConnection *connection, const EtcdRequest *asked);

/* The next line of the answer, which the caller frees; or NULL. */
char *etcd_next_line(EtcdConnection *connection);

typedef struct {
    bool has_ended, is_closed, is_silent;
    int status;          /* HTTP's, once it has come */
    const char *failure; /* if the answer did not come whole */
} EtcdProgress;

const EtcdProgress *etcd_progress(const EtcdConnection *connection);
