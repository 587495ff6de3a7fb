/* The `cluster:` section of the configuration. A text is NULL unless it is set. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    GPtrArray *urls; /* empty on a mesh */
    const char *prefix;
    const char *ca_file, *cert_file, *key_file;
    const char *user, *password_file;
    unsigned lease_s;
} EtcdSettings;

typedef struct {
    const char *name, *zone;
    const char *listen, *advertise; /* HOST:PORT */
    GPtrArray *send_to;             /* the names that may see this node's payloads; empty if it is not set */
    uint64_t shard_memcap;          /* for the shards of each origin; 0 to take none */
    unsigned max_workers;           /* that a node of a fleet sends work to */
    bool keeps_workers;             /* its links to them while it has no work */
    const char *token_file;
    const char *prune_after; /* a time */
    bool resumes_at_start;
    EtcdSettings etcd;
    uint64_t max_send_rate; /* in bytes a second; 0 for no limit */
    GPtrArray *scan_roots;  /* the folders whose files an admin may have this node scan */
    uint32_t recent_alerts; /* how many it keeps for `picketctl alerts` */
} ClusterSettings;
