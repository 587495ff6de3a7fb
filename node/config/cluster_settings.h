/* The `cluster:` section of the configuration. A text is NULL unless it is set. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    const char *name;
    const char *listen, *advertise; /* HOST:PORT */
    GPtrArray *send_to;             /* the names that may see this node's payloads; empty if it is not set */
    uint64_t shard_memcap;          /* for the shards of each origin; 0 to take none */
} ClusterSettings;
