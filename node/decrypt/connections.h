/* The front half of decryption: one worker's TCP connections, from their first packet to their end. */
#pragma once

#include "node/decrypt/front.h"
#include "node/flow/settings.h"

typedef struct Connections Connections;

/* Borrows its arguments. */
Connections *connections_new(Front *front, const DecryptSettings *settings,
                             const FlowSettings *flow_settings);
/* Counts what the open connections leave unread. It emits no item. */
void connections_free(Connections *all);

/* Emits the packet, and then what comes of it. */
void connections_take(Connections *all, Packet *packet);

/* Lets the connections that wait for keys try again, at each tick before `clock`. */
void connections_advance(Connections *all, Instant clock);

/* The input has ended at the latest clock: they try for the last time. */
void connections_finish(Connections *all);
