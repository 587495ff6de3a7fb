/* The parts of a running node, for node/control and node/daemon. All of it belongs to the loop's thread. */
#pragma once

#include <jansson.h>

#include "net/loop.h"
#include "node/cluster/governance.h"
#include "node/cluster/rollout.h"
#include "node/cluster/store.h"
#include "node/config/config.h"
#include "node/etcd/gateway.h"
#include "node/peers/peers.h"
#include "node/web/web.h"
#include "proto/error.h"

typedef struct ControlSocket ControlSocket;
typedef struct Links Links;
typedef struct Requests Requests;
typedef struct Enrolment Enrolment;
typedef struct Library Library;
typedef struct Jobs Jobs;
typedef struct NodeSensor NodeSensor;
typedef struct WorkLinks WorkLinks;

typedef struct {
    uint64_t per_second;
    uint64_t total; /* at `taken_ms` */
    int64_t taken_ms;
} Rate;

typedef struct {
    const Config *config;
    const char *state_folder;
    struct event_base *loop;
    struct event *step;
    Background *background;
    StateStore *store;
    uint64_t save_count;
    Identity *identity, *next_identity;
    Self self;
    const ClusterHost *host;
    Cluster *cluster; /* replaced when the key changes */
    Gateway *etcd;    /* NULL on a mesh */
    Dispatcher *dispatcher;
    Peers *peers;
    Throttle throttle; /* of all work links, if it has a rate */
    Recent *recent;
    Web *web; /* NULL without --http */

    Links *links;
    Requests *requests;
    ControlSocket *control_socket;
    Enrolment *enrolment;
    Library *library;
    Jobs *jobs;
    NodeSensor *node_sensor; /* NULL unless it watches interfaces */
    WorkLinks *work_links;
    Vitals vitals;         /* this and the next are kept up by node/daemon */
    Rate throughput;       /* of the bytes that it scans, and matches for peers */
    GQueue calls, errands; /* of calls.c and scans/errands.c */
    uint64_t last_call_id;

    int64_t started_ms;
    int64_t stopping_since_ms; /* 0 until it is told to stop */
    int64_t idle_since_ms;     /* 0 until its work has then ended */
} Node;

static inline int64_t steady_ms(void)
{
    return g_get_monotonic_time() / 1000;
}

static inline uint64_t wall_seconds(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

/* Has the cluster and the waiting requests look at what has changed, once the loop is free. */
void node_wake(Node *node);

/* Logs a sentence, and adds it to the audit log. */
void node_audit(Node *node, const char *sentence);

/* `cluster.send-to`, which ends with NULL; or NULL for any member. */
const char *const *node_send_to(const Node *node);
/* Takes over the state, and replaces any earlier Cluster. */
void node_start_cluster(Node *node, State *state);

/* A key to replace the node's own. The node takes it up as soon as a grant names it. */
const PublicKey *node_next_key(Node *node, GError **error);
void node_take_up_granted_key(Node *node);
/* Takes up a new key now, if the present one has left a cluster or was removed. */
bool node_shed_former_key(Node *node, GError **error);

/* As `members` shows it. */
const char *member_state(const Cluster *cluster, const Member *member);
