/* The origin's side: one peer as an engine for batches and a helper for shards, over the links to it. */
#pragma once

#include "node/peers/endpoint.h"

typedef struct Sender Sender;

/* Joins the dispatcher at once, if that sends batches to peers, so that `--engine peers` waits a little for
 * the first link. */
Sender *sender_new(Dispatcher *dispatcher, PeerTally *tally);
/* Leaves the dispatcher and closes the links. Batches that are out are matched elsewhere. */
void sender_retire(Sender *sender);

void sender_adopt(Sender *sender, Switchboard *board, Link *link);
unsigned sender_link_count(Sender *sender);

/*
 * Whether it takes shards under the binding now or soon; with NULL, under any. If so, it fills in what it
 * knows of the helper.
 */
bool sender_offers_help(Sender *sender, Binding *binding, Helper *helper);
/* As Helpers.engage. */
WorkerPipe *sender_engage(Sender *sender, Binding *binding, GBytes *shard_settings, Bell *bell);

/* Fills in the members that are about this node's batches there. */
void sender_describe(Sender *sender, PeerStatus *status);
