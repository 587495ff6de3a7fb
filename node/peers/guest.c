#include "node/peers/guest.h"

#include "gpu/dispatch/pool.h"
#include "node/peers/lodgers.h"
#include "node/peers/task.h"

/* Only the link's thread uses it. */
typedef struct {
    Endpoint endpoint;
    Origin *origin;
    bool has_granted;
    CreditMessage granted;
    unsigned most_granted; /* a batch sent before the credit fell is no fault */
    Binding *slots[WORK_SLOTS];

    Task *offer; /* the one binding that is being fetched or compiled */
    bool awaits_source;
    GQueue batches;          /* of Task */
    unsigned unsent_reports; /* they count against the credits, for an origin that does not read */
    Lodgers lodgers;

    PoolBuffer *arriving_batch;
    uint8_t *arriving_source;
} Guest;

static const char not_serving[] = "this node does not serve batches";

static void refuse(Guest *guest, uint64_t id, const char *reason)
{
    link_send(guest->endpoint.link, FRAME_REFUSAL, id, bytes_head(bytes_of_text(reason), FRAME_MAX_TEXT));
}

/* Bindings */

static void refuse_offer(Guest *guest, unsigned slot, const char *reason)
{
    g_autofree char *message = g_strconcat("its rules were refused: ", reason, NULL);
    tally_note_refusal(guest->endpoint.tally, message);
    refuse(guest, slot, reason);
}

static void free_slot(Guest *guest, unsigned slot)
{
    if (guest->slots[slot])
        origin_release(guest->origin, g_steal_pointer(&guest->slots[slot]));
}

static void fill_slot(Guest *guest, unsigned slot, Binding *binding, const Hash *digest)
{
    if (memcmp(&binding->ruleset->digest, digest, sizeof *digest) != 0) {
        refuse_offer(guest, slot,
                     "they compile differently in picket " PICKET_VERSION "; run one release on both nodes");
        return;
    }
    guest->slots[slot] = binding_ref(binding);
    origin_hold(guest->origin, binding);
    link_send(guest->endpoint.link, FRAME_BOUND, slot, BYTES(""));
}

static void fetch_and_compile(Guest *guest, unsigned slot, const BindMessage *offer)
{
    const char *refusal = origin_begin_compiling(guest->origin);
    if (refusal) {
        refuse_offer(guest, slot, refusal);
        return;
    }
    guest->offer = task_new_compile(guest->origin, &guest->endpoint, slot, offer);
    guest->offer->source = origin_find_source(guest->origin, &offer->source);
    guest->awaits_source = !guest->offer->source;
    if (guest->awaits_source)
        link_send(guest->endpoint.link, FRAME_WANT_SOURCE, slot, BYTES(""));
    else
        task_start(guest->offer);
}

static void consider_offer(Guest *guest, unsigned slot, const BindMessage *offer)
{
    if (guest->most_granted == 0) {
        refuse_offer(guest, slot, not_serving);
        return;
    }
    if (offer->matcher_version != MATCHER_VERSION) {
        refuse_offer(guest, slot, "picket " PICKET_VERSION " has another version of the matcher");
        return;
    }
    PeerService *service = guest->origin->service;
    dispatcher_start_gpus(service->dispatcher);
    service->gpus = dispatcher_status(service->dispatcher).gpus;
    Hash id = binding_id(&offer->source, offer->terms);
    g_autoptr(Binding) binding = origin_find_binding(guest->origin, &id);
    if (binding)
        fill_slot(guest, slot, binding, &offer->digest);
    else
        fetch_and_compile(guest, slot, offer);
}

static void drop_offer(Guest *guest)
{
    task_withdraw(guest->offer);
    g_clear_pointer(&guest->offer, task_unref);
    guest->awaits_source = false;
}

static void on_bind(Guest *guest, uint64_t slot, Bytes body)
{
    BindMessage offer = { 0 };
    if (!work_id_is_slot(slot) || !fields_decode(bind_schema, body, &offer)) {
        endpoint_reject(&guest->endpoint, "a bind frame is malformed");
        return;
    }
    if (guest->offer && body.length > 0) {
        endpoint_reject(&guest->endpoint, "rules were offered before the last offer was answered");
        return;
    }
    if (guest->offer && guest->offer->id == slot)
        drop_offer(guest);
    free_slot(guest, slot);
    if (body.length > 0)
        consider_offer(guest, slot, &offer);
}

static uint8_t *place_source(Guest *guest, const FrameHeader *header)
{
    if (!guest->awaits_source || guest->offer->id != header->id) {
        endpoint_reject(&guest->endpoint, "rules came that were not asked for");
        return NULL;
    }
    uint8_t *room = guest->arriving_source = g_try_malloc(header->length + 1);
    if (!room)
        endpoint_reject(&guest->endpoint, "there is no memory for %u bytes of rules", header->length);
    return room;
}

static void on_source(Guest *guest, size_t length)
{
    guest->awaits_source = false;
    guest->offer->encoded_source = g_bytes_new_take(g_steal_pointer(&guest->arriving_source), length);
    task_start(guest->offer);
}

static void answer_offer(Guest *guest)
{
    Task *offer = g_steal_pointer(&guest->offer);
    if (offer->binding)
        fill_slot(guest, offer->id, offer->binding, &offer->digest);
    else
        refuse_offer(guest, offer->id, offer->refusal);
    task_unref(offer);
}

/* The rules of the batch or the worker with that id, or NULL. */
static Binding *binding_for(const Guest *guest, uint64_t id)
{
    return work_id_is_slot(id) || work_slot_of(id) >= WORK_SLOTS ? NULL : guest->slots[work_slot_of(id)];
}

/* Batches */

static uint8_t *place_batch(Guest *guest, uint64_t id)
{
    if (guest->batches.length + guest->unsent_reports >= guest->most_granted) {
        endpoint_reject(&guest->endpoint, "a batch came without a credit");
        return NULL;
    }
    if (!binding_for(guest, id)) {
        endpoint_reject(&guest->endpoint, "a batch names rules that are not bound");
        return NULL;
    }
    guest->arriving_batch = dispatcher_take_buffer(guest->origin->service->dispatcher);
    return guest->arriving_batch->bytes;
}

static void on_batch(Guest *guest, uint64_t id, Bytes body)
{
    const char *fault = batch_check((const BatchHeader *)body.at, body.length);
    if (fault) {
        endpoint_reject(&guest->endpoint, "a batch is malformed: %s", fault);
        return;
    }
    if (guest->origin->service->credits == 0) {
        g_clear_pointer(&guest->arriving_batch, buffer_pool_give_back);
        refuse(guest, id, not_serving);
        return;
    }
    Task *task = task_new_match(guest->origin, &guest->endpoint, id, binding_for(guest, id),
                                g_steal_pointer(&guest->arriving_batch));
    g_queue_push_tail(&guest->batches, task);
    task_start(task);
}

/* A batch that has begun is answered when it has stopped. */
static void on_cancel(Guest *guest, uint64_t id)
{
    for (GList *item = guest->batches.head; item; item = item->next) {
        Task *task = item->data;
        if (task->id == id && task_withdraw(task)) {
            g_queue_delete_link(&guest->batches, item);
            task_unref(task);
            refuse(guest, id, "cancelled");
            return;
        }
    }
}

static void on_report_sent(void *data)
{
    Task *task = data;
    ((Guest *)task->guest)->unsent_reports--;
    task_unref(task);
}

static void answer_batches(Guest *guest)
{
    for (unsigned left = guest->batches.length; left > 0; left--) {
        Task *task = g_queue_pop_head(&guest->batches);
        if (!task->is_done) {
            g_queue_push_tail(&guest->batches, task);
        } else if (task->report) {
            guest->unsent_reports++;
            link_send_borrowed(guest->endpoint.link, FRAME_REPORT, task->id, BYTES(""),
                               bytes_of_block(task->report), on_report_sent, task);
        } else {
            refuse(guest, task->id, task->is_unwanted ? "cancelled" : "the report is too large to send");
            task_unref(task);
        }
    }
}

static void grant_credits(Guest *guest)
{
    const PeerService *service = guest->origin->service;
    CreditMessage message = { service->credits, service->shard_memcap > 0 ? service->dialect : 0,
                              service_worker_count(service), service->gpus };
    if (guest->has_granted && memcmp(&guest->granted, &message, sizeof message) == 0)
        return;
    guest->has_granted = true;
    guest->granted = message;
    guest->most_granted = MAX(guest->most_granted, message.credits);
    g_autoptr(GBytes) body = fields_encode(credit_schema, &message);
    link_send(guest->endpoint.link, FRAME_CREDIT, 0, bytes_of_block(body));
}

/* The link */

static uint8_t *place(Endpoint *endpoint, const FrameHeader *header)
{
    if (header->type == FRAME_BATCH)
        return place_batch((Guest *)endpoint, header->id);
    if (header->type == FRAME_SOURCE)
        return place_source((Guest *)endpoint, header);
    if (header->type == FRAME_PACKETS)
        return lodgers_place(&((Guest *)endpoint)->lodgers, header);
    if (header->type != FRAME_BIND && header->type != FRAME_CANCEL && header->type != FRAME_REFUSAL &&
        header->type != FRAME_ENGAGE)
        endpoint_reject(endpoint, "a %s frame came from the origin's end", frame_type_name(header->type));
    return NULL;
}

static void frame(Endpoint *endpoint, const FrameHeader *header, Bytes body)
{
    Guest *guest = (Guest *)endpoint;
    if (header->type == FRAME_BATCH)
        on_batch(guest, header->id, body);
    else if (header->type == FRAME_PACKETS)
        lodgers_give(&guest->lodgers);
    else if (header->type == FRAME_ENGAGE)
        lodgers_engage(&guest->lodgers, header->id, binding_for(guest, header->id), body);
    else if (header->type == FRAME_CANCEL && work_id_is_worker(header->id))
        lodgers_cancel(&guest->lodgers, header->id);
    else if (header->type == FRAME_CANCEL)
        on_cancel(guest, header->id);
    else if (header->type == FRAME_BIND)
        on_bind(guest, header->id, body);
    else if (header->type == FRAME_SOURCE)
        on_source(guest, body.length);
}

static void pump(Endpoint *endpoint)
{
    Guest *guest = (Guest *)endpoint;
    grant_credits(guest);
    if (guest->offer && guest->offer->is_done)
        answer_offer(guest);
    answer_batches(guest);
    lodgers_pump(&guest->lodgers);
}

static void ended(Endpoint *endpoint)
{
    Guest *guest = (Guest *)endpoint;
    origin_remove_guest(guest->origin, endpoint);
    lodgers_clear(&guest->lodgers);
    if (guest->offer)
        drop_offer(guest);
    while (guest->batches.length > 0) {
        Task *task = g_queue_pop_head(&guest->batches);
        task_withdraw(task);
        task_unref(task);
    }
    for (unsigned slot = 0; slot < WORK_SLOTS; slot++)
        free_slot(guest, slot);
}

static void clear(Endpoint *endpoint)
{
    Guest *guest = (Guest *)endpoint;
    g_clear_pointer(&guest->arriving_batch, buffer_pool_give_back);
    g_free(guest->arriving_source);
    origin_unref(guest->origin);
}

void guest_start(Origin *origin, Switchboard *board, Link *link)
{
    static const EndpointKind kind = { place, frame, pump, ended, clear };
    Guest *guest = endpoint_new(sizeof *guest, &kind, board, origin->tally);
    guest->origin = origin_ref(origin);
    guest->lodgers = (Lodgers){ &guest->endpoint, origin };
    origin_add_guest(origin, &guest->endpoint);
    endpoint_start(&guest->endpoint, link);
}
