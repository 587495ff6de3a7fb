/*
 * Makes a command on a fleet mean what it does on a mesh. Before it is served, the node catches up with etcd,
 * so that it sees what was done on any other. If it changes something, it is answered once etcd has the
 * change.
 */
#pragma once

#include "node/control/node.h"

typedef struct Request Request;

/* A request's own. */
typedef struct {
    bool (*serve)(Request *request, GError **error);
    unsigned failures, unstored; /* the arrears when it arrived, and when it was let in */
    bool is_inside;
    int64_t done_ms;
} EtcdGate;

/* Serves a local request with its gate's `serve`, now or at a later step. */
bool etcd_gate_enter(Request *request, GError **error);
/* Serves it at once, as befits a change that another member asks for: that one has caught up. */
bool etcd_gate_pass(Request *request, GError **error);
/* For a request that has succeeded. It may have it wait on, or turn it into one that is done in part. */
bool etcd_gate_leave(Request *request, GError **error);
