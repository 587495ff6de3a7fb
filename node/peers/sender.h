/* The origin's side: one peer as an engine of the dispatcher, over the links that were dialled to it. */
#pragma once

#include "node/peers/endpoint.h"

typedef struct Sender Sender;

/* Joins the dispatcher at once, so that `--engine peers` waits a little for the first link. */
Sender *sender_new(Dispatcher *dispatcher, Tally *tally);
/* Leaves the dispatcher and closes the links. Batches that are out are matched elsewhere. */
void sender_retire(Sender *sender);

void sender_adopt(Sender *sender, Switchboard *board, Link *link);
unsigned sender_link_count(Sender *sender);

/* Fills in the members that are about this node's batches there. */
void sender_describe(Sender *sender, PeerStatus *status);
