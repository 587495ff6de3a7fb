/* Copies of the items of some runs, and a cipher batch with their records. */
#pragma once

#include "gpu/cipher/batch.h"
#include "node/capture/feed.h"
#include "node/decrypt/delivery.h"

typedef struct {
    GArray *entries;
    CipherBatch *batch; /* NULL while there is no record */
    PacketRun run;      /* what the last of its runs had reached */
    unsigned run_count;
    size_t size; /* of the copies */
    Arena arena;
    GPtrArray *large;       /* copies that are too long for the arena */
    const Packet *captured; /* the latest ITEM_PACKET of the present run, and then its copy */
    Packet *captured_copy;
} Cargo;

Cargo *cargo_new(void);
/* Makes it empty. */
void cargo_reset(Cargo *cargo);
void cargo_free(Cargo *cargo);

void cargo_add(Cargo *cargo, Dispatcher *dispatcher, const Item *item);
void cargo_end_run(Cargo *cargo, const PacketRun *run);

/*
 * Makes `delivery` list the items, whose packets and texts last until the cargo is reset. If a GPU has not
 * opened the records after so long, the CPU does.
 */
void cargo_deliver(Cargo *cargo, Delivery *delivery, int64_t patience_us);
