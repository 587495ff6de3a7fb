/* The test in a member's place on a work link, as an origin or as a worker. */
#pragma once

#include "node/peers/binding.h"
#include "proto/messages.h"
#include "proto/work.h"
#include "tests/cluster/probe.h"

/* A member whose node was stopped, so that the test can speak with its key. */
typedef struct {
    Identity *identity;
    Hash cluster;
} Proxy;

Proxy proxy_for(TestNode *node);

void send_fields(SSL *probe, FrameType type, uint64_t id, const Field *schema, const void *message);
void greet(SSL *probe, const Proxy *proxy, Purpose purpose);

/* The node ends the link, and counts and logs that reason. Closes the probe. */
void assert_goodbye(TestNode *node, SSL *probe, const char *reason);
void assert_status_says(TestNode *node, const char *words);

/* As an origin */

SSL *open_work_link(TestNode *server, const Proxy *proxy);
Binding *test_binding(const char *rules);
/* Offers the binding for slot 0 under that digest, and sends `source` when it is asked for. */
void offer(SSL *probe, const Binding *binding, Hash digest, Bytes source);

/* As a worker */

typedef struct {
    SSL *control, *work;
    GThread *pulse;
    gint has_ended;
} StandIn;

/* Answers at the address of `replaced` until the origin has both its links there. `worker` starts zeroed. */
void stand_in_begin(StandIn *worker, TestNode *origin, TestNode *replaced, CreditMessage credit);
void stand_in_end(StandIn *worker);
