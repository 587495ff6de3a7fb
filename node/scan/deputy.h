/* A worker on a peer, as its lane sees it. It belongs to the lane's thread. */
#pragma once

#include "node/scan/docket.h"
#include "node/shard/conduit.h"
#include "node/shard/share.h"

typedef struct Deputy Deputy;

/*
 * Takes the conduit, and borrows the rest. It is ready for shards once the peer has answered a first, empty
 * frame. If it `sounds` the link, two frames of ballast follow that one.
 */
Deputy *deputy_new(Conduit *conduit, Docket *docket, Plan *plan, bool logs_flows, bool sounds);
/* Ends the worker, unless it has finished. */
void deputy_free(Deputy *deputy);

/* A packet of its shards, and then the end of each run. Neither waits. */
void deputy_give(Deputy *deputy, const Packet *packet);
void deputy_advance(Deputy *deputy, Position reached, int64_t now_us);
/* The input has ended. */
void deputy_finish(Deputy *deputy);

/* Checks the results that have come, and delivers them to the docket. */
void deputy_collect(Deputy *deputy);

typedef enum {
    DEPUTY_STARTING,
    DEPUTY_WORKING,
    DEPUTY_BEHIND, /* the lane must wait for it, or recall it */
    DEPUTY_FINISHED,
    DEPUTY_LOST, /* it or its link has gone, it has sent a bad result, or its findings pile up */
} DeputyState;

DeputyState deputy_state(const Deputy *deputy);

/* What became of it since the last call. The members that are about its peer are left 0. */
PartnerRound deputy_take_round(Deputy *deputy, int64_t now_us);

uint64_t deputy_batches(const Deputy *deputy);
uint64_t deputy_bytes_sent(const Deputy *deputy);
