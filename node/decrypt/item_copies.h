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
} ItemCopies;

ItemCopies *item_copies_new(void);
/* Makes it empty. */
void item_copies_reset(ItemCopies *copies);
void item_copies_free(ItemCopies *copies);

void item_copies_add(ItemCopies *copies, Dispatcher *dispatcher, const Item *item);
void item_copies_end_run(ItemCopies *copies, const PacketRun *run);

/*
 * Makes `delivery` list the items, whose packets and texts last until the copies are reset. If a GPU has not
 * opened the records after so long, the CPU does.
 */
void item_copies_deliver(ItemCopies *copies, Delivery *delivery, int64_t patience_us);
