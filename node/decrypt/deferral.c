#include "node/decrypt/deferral.h"

#include "node/decrypt/load.h"

enum {
    LOAD_SIZE = 2 << 20, /* of copies; up to half of that is records, and one more run must fit the batch */
    LOAD_RUNS = 64,      /* the merge waits for a quiet shard's load */
    MAX_SENT = 3,        /* with one more, the CPU takes over the oldest */
    PATIENCE_US = 50000,
};

struct Deferral {
    Dispatcher *dispatcher;
    Load *open;
    GQueue sent;       /* of Load, oldest first */
    Load *delivered;   /* the worker reads its packets; afterwards it is empty, for reuse */
    CipherBatch *late; /* while the GPU still has this, it gets no more */
    bool is_paused;
};

Deferral *deferral_new(Dispatcher *dispatcher)
{
    Deferral *deferral = g_new(Deferral, 1);
    *deferral = (Deferral){ dispatcher, load_new() };
    return deferral;
}

void deferral_free(Deferral *deferral)
{
    g_queue_clear_full(&deferral->sent, (GDestroyNotify)cipher_load_free);
    g_clear_pointer(&deferral->delivered, cipher_load_free);
    cipher_load_free(deferral->open);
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
    load_add(deferral->open, deferral->dispatcher, item);
}

void deferral_end_run(Deferral *deferral, const PacketRun *run)
{
    Load *load = deferral->open;
    load_end_run(load, run);
    deferral->is_paused = run->paused;
    if (load->batch && load->size < LOAD_SIZE && load->run_count < LOAD_RUNS && !run->paused)
        return;
    if (load->batch && uses_gpu(deferral))
        cipher_batch_send(load->batch);
    g_queue_push_tail(&deferral->sent, load);
    deferral->open = deferral->delivered ? g_steal_pointer(&deferral->delivered) : load_new();
}

static bool is_out(const Load *load)
{
    return load->batch && cipher_batch_is_out(load->batch);
}

static void reset_delivered(Deferral *deferral)
{
    if (!deferral->late && is_out(deferral->delivered))
        deferral->late = g_steal_pointer(&deferral->delivered->batch);
    load_reset(deferral->delivered);
}

bool deferral_deliver(Deferral *deferral, Delivery *delivery, PacketRun *run)
{
    if (deferral->delivered)
        reset_delivered(deferral);
    Load *oldest = g_queue_peek_head(&deferral->sent);
    if (!oldest || (is_out(oldest) && deferral->sent.length <= MAX_SENT && !deferral->is_paused))
        return false;

    g_clear_pointer(&deferral->delivered, cipher_load_free);
    deferral->delivered = g_queue_pop_head(&deferral->sent);
    load_deliver(oldest, delivery, deferral->is_paused && !deferral->late ? PATIENCE_US : 0);
    *run = oldest->run;
    return true;
}
