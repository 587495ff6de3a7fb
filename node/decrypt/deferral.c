#include "node/decrypt/deferral.h"

#include "node/decrypt/item_copies.h"

enum {
    COPIES_SIZE = 2 << 20, /* of copies; up to half of that is records, and one more run must fit the batch */
    COPIED_RUNS = 64,      /* the merge waits for a quiet shard's copies */
    MAX_SENT = 3,          /* with one more, the CPU takes over the oldest */
    PATIENCE_US = 50000,
};

struct Deferral {
    Dispatcher *dispatcher;
    ItemCopies *open;
    GQueue sent;           /* of ItemCopies, oldest first */
    ItemCopies *delivered; /* the worker reads its packets; afterwards it is empty, for reuse */
    CipherBatch *late;     /* while the GPU still has this, it gets no more */
    bool is_paused;
};

Deferral *deferral_new(Dispatcher *dispatcher)
{
    Deferral *deferral = g_new(Deferral, 1);
    *deferral = (Deferral){ dispatcher, item_copies_new() };
    return deferral;
}

void deferral_free(Deferral *deferral)
{
    g_queue_clear_full(&deferral->sent, (GDestroyNotify)item_copies_free);
    g_clear_pointer(&deferral->delivered, item_copies_free);
    item_copies_free(deferral->open);
    cipher_batch_free(deferral->late);
    g_free(deferral);
}

static bool uses_gpu(Deferral *deferral)
{
    if (deferral->late && !cipher_batch_is_out(deferral->late))
        g_clear_pointer(&deferral->late, cipher_batch_free);
    return deferral->dispatcher && !deferral->late && cipher_batch_pays(deferral->dispatcher);
}

bool deferral_takes_run(Deferral *deferral)
{
    return deferral->open->run_count > 0 || deferral->sent.length > 0 || uses_gpu(deferral);
}

void deferral_add(Deferral *deferral, const Item *item)
{
    item_copies_add(deferral->open, deferral->dispatcher, item);
}

/* Without a record it has nothing to wait for but those before it. */
static bool should_grow(const Deferral *deferral)
{
    const ItemCopies *copies = deferral->open;
    return (copies->batch || deferral->sent.length > 0) && copies->size < COPIES_SIZE &&
           copies->run_count < COPIED_RUNS;
}

void deferral_end_run(Deferral *deferral, const PacketRun *run)
{
    ItemCopies *copies = deferral->open;
    item_copies_end_run(copies, run);
    deferral->is_paused = run->paused;
    if (!run->paused && should_grow(deferral))
        return;
    if (copies->batch && uses_gpu(deferral))
        cipher_batch_send(copies->batch);
    g_queue_push_tail(&deferral->sent, copies);
    deferral->open = deferral->delivered ? g_steal_pointer(&deferral->delivered) : item_copies_new();
}

static bool is_out(const ItemCopies *copies)
{
    return copies->batch && cipher_batch_is_out(copies->batch);
}

static void reset_delivered(Deferral *deferral)
{
    if (!deferral->late && is_out(deferral->delivered))
        deferral->late = g_steal_pointer(&deferral->delivered->batch);
    item_copies_reset(deferral->delivered);
}

bool deferral_deliver(Deferral *deferral, Delivery *delivery, PacketRun *run)
{
    if (deferral->delivered)
        reset_delivered(deferral);
    ItemCopies *oldest = g_queue_peek_head(&deferral->sent);
    if (!oldest || (is_out(oldest) && deferral->sent.length <= MAX_SENT && !deferral->is_paused))
        return false;

    g_clear_pointer(&deferral->delivered, item_copies_free);
    deferral->delivered = g_queue_pop_head(&deferral->sent);
    item_copies_deliver(oldest, delivery, deferral->is_paused && !deferral->late ? PATIENCE_US : 0);
    *run = oldest->run;
    return true;
}
