/*
 * Where items wait between the two halves of decryption while a GPU opens their records. The worker meanwhile
 * parses earlier runs and reads later ones. All items wait, so that their order stays as it is.
 */
#pragma once

#include "gpu/dispatch/dispatcher.h"
#include "node/capture/feed.h"
#include "node/decrypt/delivery.h"

typedef struct Deferral Deferral;

/* Without a dispatcher it takes no run. */
Deferral *deferral_new(Dispatcher *dispatcher);
void deferral_free(Deferral *deferral);

/* Whether the next run's items must come here: a GPU is worth using, or earlier items still wait. */
bool deferral_takes_run(Deferral *deferral);
void deferral_add(Deferral *deferral, const Item *item);
/* After one that is paused, nothing is held back. */
void deferral_end_run(Deferral *deferral, const PacketRun *run);

/*
 * Makes `delivery` list the items of the oldest runs if they are ready, and sets `run` but for its packets.
 * What they point to lasts until the next call. It waits for a GPU only while the input pauses, and then
 * briefly.
 */
bool deferral_deliver(Deferral *deferral, Delivery *delivery, PacketRun *run);
