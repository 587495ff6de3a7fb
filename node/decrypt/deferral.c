#include "node/decrypt/deferral.h"

#include "node/decrypt/cargo.h"

enum {
    CARGO_SIZE = 2 << 20, /* of copies; up to half of that is records, and one more run must fit the batch */
    CARGO_RUNS = 64,      /* the merge waits for a quiet shard's cargo */
    MAX_SENT = 3,         /* with one more, the CPU takes over the oldest */
    PATIENCE_US = 50000,
};

struct Deferral {
    Dispatcher *dispatcher;
    Cargo *open;
    GQueue sent;       /* of Cargo, oldest first */
    Cargo *delivered;  /* the worker reads its packets; afterwards it is empty, for reuse */
    CipherBatch *late; /* while the GPU still has this, it gets no more */
    bool is_paused;
};

Deferral *deferral_new(Dispatcher *dispatcher)
{
    Deferral *deferral = g_new(Deferral, 1);
    *deferral = (Deferral){ dispatcher, cargo_new() };
    return deferral;
}

void deferral_free(Deferral *deferral)
{
    g_queue_clear_full(&deferral->sent, (GDestroyNotify)cargo_free);
    g_clear_pointer(&deferral->delivered, cargo_free);
    cargo_free(deferral->open);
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
    cargo_add(deferral->open, deferral->dispatcher, item);
}

/* Without a record it has nothing to wait for but those before it. */
static bool should_grow(const Deferral *deferral)
{
    const Cargo *cargo = deferral->open;
    return (cargo->batch || deferral->sent.length > 0) && cargo->size < CARGO_SIZE &&
           cargo->run_count < CARGO_RUNS;
}

void deferral_end_run(Deferral *deferral, const PacketRun *run)
{
    Cargo *cargo = deferral->open;
    cargo_end_run(cargo, run);
    deferral->is_paused = run->paused;
    if (!run->paused && should_grow(deferral))
        return;
    if (cargo->batch && uses_gpu(deferral))
        cipher_batch_send(cargo->batch);
    g_queue_push_tail(&deferral->sent, cargo);
    deferral->open = deferral->delivered ? g_steal_pointer(&deferral->delivered) : cargo_new();
}

static bool is_out(const Cargo *cargo)
{
    return cargo->batch && cipher_batch_is_out(cargo->batch);
}

static void reset_delivered(Deferral *deferral)
{
    if (!deferral->late && is_out(deferral->delivered))
        deferral->late = g_steal_pointer(&deferral->delivered->batch);
    cargo_reset(deferral->delivered);
}

bool deferral_deliver(Deferral *deferral, Delivery *delivery, PacketRun *run)
{
    if (deferral->delivered)
        reset_delivered(deferral);
    Cargo *oldest = g_queue_peek_head(&deferral->sent);
    if (!oldest || (is_out(oldest) && deferral->sent.length <= MAX_SENT && !deferral->is_paused))
        return false;

    g_clear_pointer(&deferral->delivered, cargo_free);
    deferral->delivered = g_queue_pop_head(&deferral->sent);
    cargo_deliver(oldest, delivery, deferral->is_paused && !deferral->late ? PATIENCE_US : 0);
    *run = oldest->run;
    return true;
}
