/* Copies of the items of some runs, and a cipher batch with their records. */
#pragma once

#include "gpu/cipher_batch.h"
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
} Load;

Load *load_new(void);
/* Makes it empty. */
void load_reset(Load *load);
void cipher_load_free(Load *load);

void load_add(Load *load, Dispatcher *dispatcher, const Item *item);
void load_end_run(Load *load, const PacketRun *run);

/*
 * Makes `delivery` list the items, whose packets and texts last until the load is reset. If a GPU has not
 * opened the records after so long, the CPU does.
 */
void load_deliver(Load *load, Delivery *delivery, int64_t patience_us);
