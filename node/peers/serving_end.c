#include "node/peers/serving_end.h"

#include "gpu/dispatch/pool.h"
#include "node/peers/hosting.h"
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
    Hosting hosting;

    PoolBuffer *arriving_batch;
    uint8_t *arriving_source;
} ServingEnd;

static const char not_serving[] = "this node does not serve batches";

static void refuse(ServingEnd *serving, uint64_t id, const char *reason)
{
    link_send(serving->endpoint.link, FRAME_REFUSAL, id, bytes_head(bytes_of_text(reason), FRAME_MAX_TEXT));
}

/* Bindings */

static void refuse_offer(ServingEnd *serving, unsigned slot, const char *reason)
{
    g_autofree char *message = g_strconcat("its rules were refused: ", reason, NULL);
    tally_note_refusal(serving->endpoint.tally, message);
    refuse(serving, slot, reason);
}

static void free_slot(ServingEnd *serving, unsigned slot)
{
    if (serving->slots[slot])
        origin_release(serving->origin, g_steal_pointer(&serving->slots[slot]));
}

static void fill_slot(ServingEnd *serving, unsigned slot, Binding *binding, const Hash *digest)
{
    if (memcmp(&binding->ruleset->digest, digest, sizeof *digest) != 0) {
        refuse_offer(serving, slot,
                     "they compile differently in picket " PICKET_VERSION "; run one release on both nodes");
        return;
    }
    serving->slots[slot] = binding_ref(binding);
    origin_hold(serving->origin, binding);
    link_send(serving->endpoint.link, FRAME_BOUND, slot, BYTES(""));
}

static void fetch_and_compile(ServingEnd *serving, unsigned slot, const BindMessage *offer)
{
    const char *refusal = origin_begin_compiling(serving->origin);
    if (refusal) {
        refuse_offer(serving, slot, refusal);
        return;
    }
    serving->offer = task_new_compile(serving->origin, &serving->endpoint, slot, offer);
    serving->offer->source = origin_find_source(serving->origin, &offer->source);
    serving->awaits_source = !serving->offer->source;
    if (serving->awaits_source)
        link_send(serving->endpoint.link, FRAME_WANT_SOURCE, slot, BYTES(""));
    else
        task_start(serving->offer);
}

static void consider_offer(ServingEnd *serving, unsigned slot, const BindMessage *offer)
{
    if (serving->most_granted == 0) {
        refuse_offer(serving, slot, not_serving);
        return;
    }
    if (offer->matcher_version != MATCHER_VERSION) {
        refuse_offer(serving, slot, "picket " PICKET_VERSION " has another version of the matcher");
        return;
    }
    PeerService *service = serving->origin->service;
    dispatcher_start_gpus(service->dispatcher);
    service->gpus = dispatcher_status(service->dispatcher).gpus;
    Hash id = binding_id(&offer->source, offer->terms);
    g_autoptr(Binding) binding = origin_find_binding(serving->origin, &id);
    if (binding)
        fill_slot(serving, slot, binding, &offer->digest);
    else
        fetch_and_compile(serving, slot, offer);
}

static void drop_offer(ServingEnd *serving)
{
    task_withdraw(serving->offer);
    g_clear_pointer(&serving->offer, task_unref);
    serving->awaits_source = false;
}

static void on_bind(ServingEnd *serving, uint64_t slot, Bytes body)
{
    BindMessage offer = { 0 };
    if (!work_id_is_slot(slot) || !fields_decode(bind_schema, body, &offer)) {
        endpoint_reject(&serving->endpoint, "a bind frame is malformed");
        return;
    }
    if (serving->offer && body.length > 0) {
        endpoint_reject(&serving->endpoint, "rules were offered before the last offer was answered");
        return;
    }
    if (serving->offer && serving->offer->id == slot)
        drop_offer(serving);
    free_slot(serving, slot);
    if (body.length > 0)
        consider_offer(serving, slot, &offer);
}

static uint8_t *place_source(ServingEnd *serving, const FrameHeader *header)
{
    if (!serving->awaits_source || serving->offer->id != header->id) {
        endpoint_reject(&serving->endpoint, "rules came that were not asked for");
        return NULL;
    }
    uint8_t *room = serving->arriving_source = g_try_malloc(header->length + 1);
    if (!room)
        endpoint_reject(&serving->endpoint, "there is no memory for %u bytes of rules", header->length);
    return room;
}

static void on_source(ServingEnd *serving, size_t length)
{
    serving->awaits_source = false;
    serving->offer->encoded_source = g_bytes_new_take(g_steal_pointer(&serving->arriving_source), length);
    task_start(serving->offer);
}

static void answer_offer(ServingEnd *serving)
{
    Task *offer = g_steal_pointer(&serving->offer);
    if (offer->binding)
        fill_slot(serving, offer->id, offer->binding, &offer->digest);
    else
        refuse_offer(serving, offer->id, offer->refusal);
    task_unref(offer);
}

/* The rules of the batch or the worker with that id, or NULL. */
static Binding *binding_for(const ServingEnd *serving, uint64_t id)
{
    return work_id_is_slot(id) || work_slot_of(id) >= WORK_SLOTS ? NULL : serving->slots[work_slot_of(id)];
}

/* Batches */

static uint8_t *place_batch(ServingEnd *serving, uint64_t id)
{
    if (serving->batches.length + serving->unsent_reports >= serving->most_granted) {
        endpoint_reject(&serving->endpoint, "a batch came without a credit");
        return NULL;
    }
    if (!binding_for(serving, id)) {
        endpoint_reject(&serving->endpoint, "a batch names rules that are not bound");
        return NULL;
    }
    serving->arriving_batch = dispatcher_take_buffer(serving->origin->service->dispatcher);
    return serving->arriving_batch->bytes;
}

static void on_batch(ServingEnd *serving, uint64_t id, Bytes body)
{
    const char *fault = batch_check((const BatchHeader *)body.at, body.length);
    if (fault) {
        endpoint_reject(&serving->endpoint, "a batch is malformed: %s", fault);
        return;
    }
    if (serving->origin->service->credits == 0) {
        g_clear_pointer(&serving->arriving_batch, buffer_pool_give_back);
        refuse(serving, id, not_serving);
        return;
    }
    Task *task = task_new_match(serving->origin, &serving->endpoint, id, binding_for(serving, id),
                                g_steal_pointer(&serving->arriving_batch));
    g_queue_push_tail(&serving->batches, task);
    task_start(task);
}

/* A batch that has begun is answered when it has stopped. */
static void on_cancel(ServingEnd *serving, uint64_t id)
{
    for (GList *item = serving->batches.head; item; item = item->next) {
        Task *task = item->data;
        if (task->id == id && task_withdraw(task)) {
            g_queue_delete_link(&serving->batches, item);
            task_unref(task);
            refuse(serving, id, "cancelled");
            return;
        }
    }
}

static void on_report_sent(void *data)
{
    Task *task = data;
    ((ServingEnd *)task->serving)->unsent_reports--;
    task_unref(task);
}

static void answer_batches(ServingEnd *serving)
{
    for (unsigned left = serving->batches.length; left > 0; left--) {
        Task *task = g_queue_pop_head(&serving->batches);
        if (!task->is_done) {
            g_queue_push_tail(&serving->batches, task);
        } else if (task->report) {
            serving->unsent_reports++;
            link_send_borrowed(serving->endpoint.link, FRAME_REPORT, task->id, BYTES(""),
                               bytes_of_block(task->report), on_report_sent, task);
        } else {
            refuse(serving, task->id, task->is_unwanted ? "cancelled" : "the report is too large to send");
            task_unref(task);
        }
    }
}

static void grant_credits(ServingEnd *serving)
{
    const PeerService *service = serving->origin->service;
    CreditMessage message = { service->credits, service->shard_memcap > 0 ? service->dialect : 0,
                              service_worker_count(service), service->gpus };
    if (serving->has_granted && memcmp(&serving->granted, &message, sizeof message) == 0)
        return;
    serving->has_granted = true;
    serving->granted = message;
    serving->most_granted = MAX(serving->most_granted, message.credits);
    g_autoptr(GBytes) body = fields_encode(credit_schema, &message);
    link_send(serving->endpoint.link, FRAME_CREDIT, 0, bytes_of_block(body));
}

/* The link */

static uint8_t *place(Endpoint *endpoint, const FrameHeader *header)
{
    if (header->type == FRAME_BATCH)
        return place_batch((ServingEnd *)endpoint, header->id);
    if (header->type == FRAME_SOURCE)
        return place_source((ServingEnd *)endpoint, header);
    if (header->type == FRAME_PACKETS)
        return hosting_place(&((ServingEnd *)endpoint)->hosting, header);
    if (header->type != FRAME_BIND && header->type != FRAME_CANCEL && header->type != FRAME_REFUSAL &&
        header->type != FRAME_ENGAGE)
        endpoint_reject(endpoint, "a %s frame came from the origin's end", frame_type_name(header->type));
    return NULL;
}

static void frame(Endpoint *endpoint, const FrameHeader *header, Bytes body)
{
    ServingEnd *serving = (ServingEnd *)endpoint;
    if (header->type == FRAME_BATCH)
        on_batch(serving, header->id, body);
    else if (header->type == FRAME_PACKETS)
        hosting_give(&serving->hosting);
    else if (header->type == FRAME_ENGAGE)
        hosting_engage(&serving->hosting, header->id, binding_for(serving, header->id), body);
    else if (header->type == FRAME_CANCEL && work_id_is_worker(header->id))
        hosting_cancel(&serving->hosting, header->id);
    else if (header->type == FRAME_CANCEL)
        on_cancel(serving, header->id);
    else if (header->type == FRAME_BIND)
        on_bind(serving, header->id, body);
    else if (header->type == FRAME_SOURCE)
        on_source(serving, body.length);
}

static void pump(Endpoint *endpoint)
{
    ServingEnd *serving = (ServingEnd *)endpoint;
    grant_credits(serving);
    if (serving->offer && serving->offer->is_done)
        answer_offer(serving);
    answer_batches(serving);
    hosting_pump(&serving->hosting);
}

static void ended(Endpoint *endpoint)
{
    ServingEnd *serving = (ServingEnd *)endpoint;
    origin_remove_end(serving->origin, endpoint);
    hosting_clear(&serving->hosting);
    if (serving->offer)
        drop_offer(serving);
    while (serving->batches.length > 0) {
        Task *task = g_queue_pop_head(&serving->batches);
        task_withdraw(task);
        task_unref(task);
    }
    for (unsigned slot = 0; slot < WORK_SLOTS; slot++)
        free_slot(serving, slot);
}

static void clear(Endpoint *endpoint)
{
    ServingEnd *serving = (ServingEnd *)endpoint;
    g_clear_pointer(&serving->arriving_batch, buffer_pool_give_back);
    g_free(serving->arriving_source);
    origin_unref(serving->origin);
}

void serving_end_start(Origin *origin, Switchboard *board, Link *link)
{
    static const EndpointKind kind = { place, frame, pump, ended, clear };
    ServingEnd *serving = endpoint_new(sizeof *serving, &kind, board, origin->tally);
    serving->origin = origin_ref(origin);
    serving->hosting = (Hosting){ &serving->endpoint, origin };
    origin_add_end(origin, &serving->endpoint);
    endpoint_start(&serving->endpoint, link);
}
