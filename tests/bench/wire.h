/* Work links over loopback TLS, with both ends in this process. */
#pragma once

#include "node/peers/peers.h"
#include "tests/bench/bench.h"

/* An origin's end of the cluster. Its peers are named by numbers from 0. */
typedef struct {
    Dispatcher *dispatcher;
    Peers *peers;
    Binding *binding;
} WireOrigin;

/* Takes the dispatcher. */
WireOrigin wire_origin_new(const Bench *bench, Dispatcher *dispatcher, unsigned threads, unsigned peer_count);
void wire_origin_clear(WireOrigin *origin);

typedef void WireServer(void *context, Link *link);

/* Makes all the links that the origin wants to that peer, and hands `serve` their other ends. Says how many.
 */
unsigned wire_connect(WireOrigin *origin, unsigned peer, WireServer *serve, void *context);
