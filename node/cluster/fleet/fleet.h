/*
 * The fabric of a fleet: records and signs of life go through etcd, and a node keeps only a few links. etcd
 * is trusted with nothing. What comes from it is checked as if a peer had sent it, and what it loses is put
 * back.
 */
#pragma once

#include "node/cluster/cluster.h"
#include "node/etcd/gateway.h"

typedef struct {
    const char *prefix; /* of every key; a slash is added if it ends in none */
    unsigned lease_s;
    unsigned max_workers;       /* to send work to at a time */
    const char *const *send_to; /* the names that they are chosen from; NULL for all */
} FleetSettings;

/* Call it before the first tick. The cluster borrows `gateway` and `send_to`. */
void fleet_start(Cluster *cluster, Gateway *gateway, const FleetSettings *settings);

/* For a node that is stopping: has the others see it as dead now. Call it at each step until it is true. */
bool fleet_sign_off(Cluster *cluster);
