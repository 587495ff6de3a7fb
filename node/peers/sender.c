#include "node/peers/line.h"

enum {
    FIRST_CREDIT_US = 5 * G_USEC_PER_SEC,
    SLOT_KEPT_US = 5 * G_USEC_PER_SEC, /* a slot that was used since is not taken for other rules */
};

static const double FIRST_WIRE_PACE = 0.0005; /* until it is measured */

Sender *sender_ref(Sender *sender)
{
    return g_atomic_rc_box_acquire(sender);
}

static void sender_clear(void *data)
{
    Sender *sender = data;
    g_ptr_array_unref(sender->lines);
    tally_unref(sender->tally);
    g_mutex_clear(&sender->lock);
}

void sender_unref(Sender *sender)
{
    g_atomic_rc_box_release_full(sender, sender_clear);
}

void shipment_finish(Shipment *shipment, AttemptEnd end, const char *reason)
{
    attempt_finish(shipment->attempt, end, reason);
    g_free(shipment);
}

static PeerLine *line_at(const Sender *sender, unsigned index)
{
    return sender->lines->pdata[index];
}

/* The sum of the credits of the lines that have the binding. */
static unsigned credits_for(const Sender *sender, const Hash *id)
{
    unsigned credits = 0;
    for (unsigned i = 0; i < sender->lines->len; i++) {
        const Slot *slot = line_slot(line_at(sender, i), id);
        credits += slot && slot->state == SLOT_BOUND ? line_at(sender, i)->credits : 0;
    }
    return credits;
}

static void wake_lines(const Sender *sender)
{
    for (unsigned i = 0; i < sender->lines->len; i++)
        endpoint_wake(&line_at(sender, i)->endpoint);
}

void sender_prune(Sender *sender)
{
    GQueue dropped = G_QUEUE_INIT;
    g_mutex_lock(&sender->lock);
    for (unsigned left = sender->waiting.length; left > 0; left--) {
        Shipment *shipment = g_queue_pop_head(&sender->waiting);
        bool stays = attempt_is_wanted(shipment->attempt) && credits_for(sender, &shipment->binding) > 0;
        g_queue_push_tail(stays ? &sender->waiting : &dropped, shipment);
    }
    wake_lines(sender);
    g_mutex_unlock(&sender->lock);
    while (dropped.length > 0)
        shipment_finish(g_queue_pop_head(&dropped), ATTEMPT_DROPPED, NULL);
}

static void start(Engine *engine, Attempt *attempt)
{
    Sender *sender = (Sender *)engine;
    Shipment *shipment = g_new(Shipment, 1);
    *shipment = (Shipment){ attempt, ((Binding *)attempt->binding)->id };
    g_mutex_lock(&sender->lock);
    g_queue_push_tail(&sender->waiting, shipment);
    g_mutex_unlock(&sender->lock);
    sender_prune(sender);
}

static void sweep(Engine *engine)
{
    sender_prune((Sender *)engine);
}

static bool slot_is_pending(const Slot *slot)
{
    return slot->state == SLOT_WANTED || slot->state == SLOT_OFFERED;
}

static bool is_offering(const Sender *sender)
{
    for (unsigned i = 0; i < sender->lines->len; i++)
        for (int s = 0; s < WORK_SLOTS; s++)
            if (slot_is_pending(&line_at(sender, i)->slots[s]))
                return true;
    return false;
}

/* A free slot, or else the one that has been idle the longest; NULL if all are in use. */
static Slot *spare_slot(PeerLine *line, int64_t now_us)
{
    Slot *spare = NULL;
    for (Slot *slot = line->slots; slot < line->slots + WORK_SLOTS; slot++) {
        if (slot->state == SLOT_FREE)
            return slot;
        if (!slot_is_pending(slot) && now_us - slot->since_us > SLOT_KEPT_US &&
            (!spare || slot->since_us < spare->since_us))
            spare = slot;
    }
    return spare;
}

/*
 * Makes one offer at a time, so that the peer fetches and compiles a binding once, and has it at hand for the
 * other lines. Returns whether this line is on its way to having it.
 */
static bool offer(Sender *sender, PeerLine *line, Binding *binding, int64_t now_us)
{
    Slot *slot = line_slot(line, &binding->id);
    if (slot)
        return slot_is_pending(slot);
    slot = line->credits > 0 ? spare_slot(line, now_us) : NULL;
    if (slot && !is_offering(sender)) {
        *slot = (Slot){ SLOT_WANTED, binding->id, binding_ref(binding), .since_us = now_us };
        endpoint_wake(&line->endpoint);
    }
    return slot;
}

static bool was_refused(const Sender *sender, const Hash *id)
{
    for (unsigned i = 0; i < sender->lines->len; i++) {
        const Slot *slot = line_slot(line_at(sender, i), id);
        if (slot && slot->state == SLOT_REFUSED)
            return true;
    }
    return false;
}

/* With the lock. Has the binding offered wherever it is missing. */
static EngineState prepare(Sender *sender, Binding *binding)
{
    if (sender->is_dismissed)
        return ENGINE_UNAVAILABLE;
    int64_t now_us = g_get_monotonic_time();
    bool is_preparing = now_us < sender->expected_until_us;
    if (!was_refused(sender, &binding->id))
        for (unsigned i = 0; i < sender->lines->len; i++)
            is_preparing |= offer(sender, line_at(sender, i), binding, now_us);
    if (credits_for(sender, &binding->id) > 0)
        return ENGINE_READY;
    return is_preparing ? ENGINE_PREPARING : ENGINE_UNAVAILABLE;
}

static unsigned count_workers(const Sender *sender)
{
    unsigned count = 0;
    for (unsigned i = 0; i < sender->lines->len; i++)
        count += line_at(sender, i)->pipes.length;
    return count;
}

/* A core does more for an origin with shards than with batches, which have thrice the bytes and half the
 * work. */
static bool is_taken_up_by_shards(const Sender *sender)
{
    return dispatcher_choice(sender->dispatcher) == ENGINE_AUTO && !sender->has_gpu &&
           count_workers(sender) > 0;
}

static EngineState state(Engine *engine, void *data, unsigned *credits)
{
    Sender *sender = (Sender *)engine;
    Binding *binding = data;
    g_mutex_lock(&sender->lock);
    EngineState found = is_taken_up_by_shards(sender) ? ENGINE_UNAVAILABLE : prepare(sender, binding);
    engine->send_pace = sender->wire_pace;
    *credits = found == ENGINE_READY ? credits_for(sender, &binding->id) : 0;
    g_mutex_unlock(&sender->lock);
    return found;
}

static EngineStatus engine_status(const Sender *sender)
{
    return sender->is_engine ? dispatcher_engine_status(sender->dispatcher, &sender->engine)
                             : (EngineStatus){ 0 };
}

bool sender_offers_help(Sender *sender, Binding *binding, Helper *helper)
{
    if (engine_status(sender).fault[0])
        return false;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&sender->lock);
    if (sender->threads == 0)
        return g_get_monotonic_time() < sender->expected_until_us;
    helper->threads = sender->threads;
    helper->workers = count_workers(sender);
    helper->wire_pace = sender->wire_pace > 0 ? sender->wire_pace : FIRST_WIRE_PACE;
    if (!binding)
        return !sender->is_dismissed && sender->lines->len > 0;
    EngineState found = prepare(sender, binding);
    /* Workers stay on their line, so they wait until every line has the rules. */
    helper->is_ready = found == ENGINE_READY && !is_offering(sender);
    return found != ENGINE_UNAVAILABLE;
}

/* On the line that has the fewest workers. */
WorkerPipe *sender_engage(Sender *sender, Binding *binding, GBytes *shard_settings, Bell *bell)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&sender->lock);
    PeerLine *best = NULL;
    for (unsigned i = 0; i < sender->lines->len; i++) {
        PeerLine *line = line_at(sender, i);
        const Slot *slot = line_slot(line, &binding->id);
        if (slot && slot->state == SLOT_BOUND && line->credits > 0 &&
            (!best || line->pipes.length < best->pipes.length))
            best = line;
    }
    return best ? line_pipes_add(best, line_slot(best, &binding->id), shard_settings, bell) : NULL;
}

static void release(Engine *engine)
{
    sender_unref((Sender *)engine);
}

Sender *sender_new(Dispatcher *dispatcher, PeerTally *tally)
{
    Sender *sender = g_atomic_rc_box_new(Sender);
    *sender = (Sender){
        .engine = { .start = start, .sweep = sweep, .state = state, .free = release },
        .dispatcher = dispatcher,
        .tally = tally_ref(tally),
        .lines = g_ptr_array_new(),
        .expected_until_us = g_get_monotonic_time() + FIRST_CREDIT_US,
        .is_engine = dispatcher_uses_peers(dispatcher),
    };
    g_strlcpy(sender->engine.name, tally->name, sizeof sender->engine.name);
    g_mutex_init(&sender->lock);
    if (sender->is_engine)
        dispatcher_add_engine(dispatcher, &sender->engine, ENGINE_IS_PEER);
    return sender;
}

void sender_retire(Sender *sender)
{
    g_mutex_lock(&sender->lock);
    for (unsigned i = 0; i < sender->lines->len; i++)
        endpoint_close(&line_at(sender, i)->endpoint, "the origin sends no more batches");
    g_mutex_unlock(&sender->lock);
    if (sender->is_engine)
        dispatcher_remove_engine(sender->dispatcher, &sender->engine);
    else
        sender_unref(sender);
}

void sender_adopt(Sender *sender, Switchboard *board, Link *link)
{
    PeerLine *line = line_new(sender, board);
    g_mutex_lock(&sender->lock);
    g_ptr_array_add(sender->lines, line);
    sender->expected_until_us = g_get_monotonic_time() + FIRST_CREDIT_US;
    g_mutex_unlock(&sender->lock);
    endpoint_start(&line->endpoint, link);
}

unsigned sender_link_count(Sender *sender)
{
    g_mutex_lock(&sender->lock);
    unsigned count = sender->lines->len;
    g_mutex_unlock(&sender->lock);
    return count;
}

void sender_describe(Sender *sender, PeerStatus *status)
{
    g_mutex_lock(&sender->lock);
    status->links = sender->lines->len;
    status->workers = count_workers(sender);
    status->takes_shards = sender->threads > 0 && !sender->is_dismissed;
    for (unsigned i = 0; i < sender->lines->len; i++)
        status->credits += line_at(sender, i)->credits;
    g_mutex_unlock(&sender->lock);

    EngineStatus engine = engine_status(sender);
    status->in_flight = engine.in_flight;
    status->latency_ms = (double)engine.latency_us / 1000;
    if (engine.fault[0])
        g_strlcpy(status->error, engine.fault, sizeof status->error);
}
