/* Where etcd is, and what lets this node in. */
#pragma once

#include <openssl/types.h>
#include <stdbool.h>

#include "node/config/cluster_settings.h"

typedef struct {
    char *url;
    char *host;
    char *address; /* HOST:PORT */
    int port;
    bool uses_tls;
} EtcdEndpoint;

/* At least one. It also checks that the other settings fit them, and fails with ERROR_USAGE. */
GPtrArray *etcd_endpoints(const EtcdSettings *settings, GError **error);

/* These read their files anew, so that what was renewed takes effect without a restart. */
SSL_CTX *etcd_tls_settings(const EtcdSettings *settings, GError **error);
char *etcd_password(const EtcdSettings *settings, GError **error);
