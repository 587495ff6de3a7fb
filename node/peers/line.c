/* The origin's end of one work link. */
#include "node/peers/line.h"

#include "node/shard/settings.h"

enum {
    OFFER_LIMIT_US = 60 * G_USEC_PER_SEC,   /* to fetch and compile */
    SILENCE_LIMIT_US = 45 * G_USEC_PER_SEC, /* with batches out; by then they were matched elsewhere */
    SLOT_IDLE_US = 120 * G_USEC_PER_SEC,    /* then the peer may free the rules, or be asked again */
};

Slot *line_slot(PeerLine *line, const Hash *id)
{
    for (Slot *slot = line->slots; slot < line->slots + WORK_SLOTS; slot++)
        if (slot->state != SLOT_FREE && memcmp(&slot->id, id, sizeof *id) == 0)
            return slot;
    return NULL;
}

/* What is due. These run with the Sender's lock. */

static void send_offer(PeerLine *line, Slot *slot)
{
    const Binding *binding = slot->binding;
    BindMessage message = { MATCHER_VERSION, binding->source->hash, binding->ruleset->digest,
                            bytes_of_block(binding->terms) };
    g_autoptr(GBytes) body = fields_encode(bind_schema, &message);
    link_send(line->endpoint.link, FRAME_BIND, slot - line->slots, bytes_of_block(body));
    slot->state = SLOT_OFFERED;
}

static void give_up(PeerLine *line, const char *reason)
{
    tally_note_error(line->endpoint.tally, reason);
    endpoint_close(&line->endpoint, reason);
}

static void tend_slots(PeerLine *line, int64_t now_us)
{
    for (Slot *slot = line->slots; slot < line->slots + WORK_SLOTS; slot++) {
        int64_t age_us = now_us - slot->since_us;
        if (slot->state == SLOT_WANTED) {
            send_offer(line, slot);
        } else if (slot->state == SLOT_OFFERED && age_us > OFFER_LIMIT_US) {
            give_up(line, "the rules were not compiled within a minute");
        } else if (slot->state >= SLOT_BOUND && age_us > SLOT_IDLE_US) {
            link_send(line->endpoint.link, FRAME_BIND, slot - line->slots, BYTES(""));
            slot->state = SLOT_FREE;
        }
    }
}

static void send_cancels(PeerLine *line)
{
    for (GList *item = line->shipments.head; item; item = item->next) {
        Shipment *shipment = item->data;
        if (shipment->is_cancelled || attempt_is_wanted(shipment->attempt))
            continue;
        shipment->is_cancelled = true;
        link_send(line->endpoint.link, FRAME_CANCEL, shipment->id, BYTES(""));
    }
}

static void on_written(void *data)
{
    Shipment *shipment = data;
    shipment->is_written = true;
    endpoint_wake(shipment->carrier);
}

static bool is_writing(const PeerLine *line)
{
    return line->shipments.tail && !((Shipment *)line->shipments.tail->data)->is_written;
}

static void ship(PeerLine *line, Shipment *shipment, Slot *slot, int64_t now_us)
{
    const BatchHeader *batch = shipment->attempt->batch;
    if (line->shipments.length == 0)
        line->heard_us = now_us;
    slot->since_us = now_us;
    shipment->carrier = &line->endpoint;
    shipment->id = work_batch_id(++line->serial, slot - line->slots);
    g_queue_push_tail(&line->shipments, shipment);
    line->endpoint.tally->batches_sent++;
    line->endpoint.tally->bytes_sent += batch->size;
    link_send_borrowed(line->endpoint.link, FRAME_BATCH, shipment->id, BYTES(""),
                       (Bytes){ (const uint8_t *)batch, batch->size }, on_written, shipment);
}

/* Takes one batch at a time, so that the lines share the work and an unwanted batch is seldom written. */
static void take_shipment(PeerLine *line, int64_t now_us)
{
    if (line->shipments.length >= line->credits || is_writing(line))
        return;
    for (GList *item = line->sender->waiting.head; item; item = item->next) {
        Shipment *shipment = item->data;
        Slot *slot = line_slot(line, &shipment->binding);
        if (slot && slot->state == SLOT_BOUND) {
            g_queue_delete_link(&line->sender->waiting, item);
            ship(line, shipment, slot, now_us);
            return;
        }
    }
}

static void pump(Endpoint *endpoint)
{
    PeerLine *line = (PeerLine *)endpoint;
    int64_t now_us = g_get_monotonic_time();
    g_mutex_lock(&line->sender->lock);
    tend_slots(line, now_us);
    send_cancels(line);
    take_shipment(line, now_us);
    if (line->shipments.length > 0 && now_us - line->heard_us > SILENCE_LIMIT_US)
        give_up(line, "batches went unanswered");
    const char *fault = line_pipes_pump(line);
    line->sender->is_dismissed |= fault != NULL;
    if (link_write_pace(endpoint->link) > 0)
        line->sender->wire_pace = link_write_pace(endpoint->link);
    g_mutex_unlock(&line->sender->lock);
    if (fault)
        endpoint_reject(endpoint, "a result is malformed: %s", fault);
}

/* What arrives. */

static void announce_change(PeerLine *line)
{
    sender_prune(line->sender);
    dispatcher_wake(line->sender->dispatcher);
}

static void on_credit(PeerLine *line, Bytes body)
{
    CreditMessage message = { 0 };
    if (!fields_decode(credit_schema, body, &message)) {
        endpoint_reject(&line->endpoint, "a credit frame is malformed");
        return;
    }
    g_mutex_lock(&line->sender->lock);
    line->credits = MIN(message.credits, WORK_MAX_CREDITS);
    line->sender->threads = message.dialect == shard_dialect() ? MIN(message.threads, UINT16_MAX) : 0;
    line->sender->has_gpu = message.gpus > 0;
    line->sender->expected_until_us = 0;
    g_mutex_unlock(&line->sender->lock);
    announce_change(line);
}

/* The slot that `id` names, if it awaits an answer. No other thread changes a slot in that state. */
static Slot *offered_slot(PeerLine *line, uint64_t id)
{
    g_mutex_lock(&line->sender->lock);
    bool is_offered = work_id_is_slot(id) && line->slots[id].state == SLOT_OFFERED;
    g_mutex_unlock(&line->sender->lock);
    if (!is_offered)
        endpoint_reject(&line->endpoint, "an answer came about rules that were not offered");
    return is_offered ? &line->slots[id] : NULL;
}

static void end_offer(PeerLine *line, Slot *slot, SlotState state)
{
    g_mutex_lock(&line->sender->lock);
    g_autoptr(Binding) offered G_GNUC_UNUSED = g_steal_pointer(&slot->binding);
    slot->state = state;
    slot->since_us = g_get_monotonic_time();
    g_mutex_unlock(&line->sender->lock);
    announce_change(line);
}

static void on_want_source(PeerLine *line, Slot *slot)
{
    GBytes *source = slot->binding->source->encoded;
    if (slot->source_sent) {
        endpoint_reject(&line->endpoint, "the rules were asked for twice");
    } else if (g_bytes_get_size(source) > SOURCE_MAX_SIZE) {
        tally_note_error(line->endpoint.tally, "the rules are too large to send with batches: push them");
        link_send(line->endpoint.link, FRAME_BIND, slot - line->slots, BYTES(""));
        end_offer(line, slot, SLOT_REFUSED);
    } else {
        slot->source_sent = true;
        link_send_borrowed(line->endpoint.link, FRAME_SOURCE, slot - line->slots, BYTES(""),
                           bytes_of_block(source), (GDestroyNotify)g_bytes_unref, g_bytes_ref(source));
    }
}

static void on_offer_answer(PeerLine *line, const FrameHeader *header, Bytes body)
{
    Slot *slot = offered_slot(line, header->id);
    if (!slot)
        return;
    if (header->type == FRAME_WANT_SOURCE) {
        on_want_source(line, slot);
        return;
    }
    /* Every release names itself in a refusal when, and only when, it is the cause. */
    line->endpoint.tally->is_incompatible =
        header->type == FRAME_REFUSAL && memmem(body.at, body.length, "picket ", 7);
    if (header->type == FRAME_REFUSAL) {
        char reason[FRAME_MAX_TEXT];
        text_copy_printable(reason, sizeof reason, body);
        g_autofree char *message = g_strconcat("it refused the rules: ", reason, NULL);
        tally_note_refusal(line->endpoint.tally, message);
    }
    end_offer(line, slot, header->type == FRAME_BOUND ? SLOT_BOUND : SLOT_REFUSED);
}

/*
 * An answer to a batch that is still being written is false, and would free a buffer that the socket reads.
 */
static Shipment *take_answered(PeerLine *line, uint64_t id)
{
    for (GList *item = line->shipments.head; item; item = item->next) {
        Shipment *shipment = item->data;
        if (shipment->id == id && shipment->is_written) {
            g_queue_delete_link(&line->shipments, item);
            line->heard_us = g_get_monotonic_time();
            return shipment;
        }
    }
    endpoint_reject(&line->endpoint, "an answer came to a batch that was not sent");
    return NULL;
}

static void on_batch_answer(PeerLine *line, const FrameHeader *header, Bytes body)
{
    Shipment *shipment = take_answered(line, header->id);
    if (!shipment)
        return;
    if (header->type == FRAME_REFUSAL) {
        shipment_finish(shipment, ATTEMPT_DROPPED, NULL);
        return;
    }
    Attempt *attempt = shipment->attempt;
    const char *fault =
        report_decode(body, matcher_program(attempt->matcher), attempt->batch, &attempt->report);
    g_autofree char *reason = fault ? g_strconcat("a report is malformed: ", fault, NULL) : NULL;
    shipment_finish(shipment, fault ? ATTEMPT_FAILED : ATTEMPT_ANSWERED, reason);
    if (fault)
        endpoint_reject(&line->endpoint, "%s", reason);
}

static uint8_t *place(Endpoint *endpoint, const FrameHeader *header)
{
    if (header->type == FRAME_BATCH || header->type == FRAME_CANCEL || header->type == FRAME_BIND ||
        header->type == FRAME_SOURCE || header->type == FRAME_ENGAGE || header->type == FRAME_PACKETS)
        endpoint_reject(endpoint, "a %s frame came from the serving end", frame_type_name(header->type));
    return NULL;
}

static void frame(Endpoint *endpoint, const FrameHeader *header, Bytes body)
{
    PeerLine *line = (PeerLine *)endpoint;
    if (header->type == FRAME_CREDIT)
        on_credit(line, body);
    else if (header->type == FRAME_RESULT)
        line_pipes_take_result(line, header->id, body);
    else if (header->type == FRAME_REFUSAL && work_id_is_worker(header->id))
        line_pipes_take_refusal(line, header->id, body);
    else if (header->type == FRAME_REPORT || (header->type == FRAME_REFUSAL && !work_id_is_slot(header->id)))
        on_batch_answer(line, header, body);
    else
        on_offer_answer(line, header, body);
}

static void ended(Endpoint *endpoint)
{
    PeerLine *line = (PeerLine *)endpoint;
    g_mutex_lock(&line->sender->lock);
    g_ptr_array_remove(line->sender->lines, line);
    line->sender->expected_until_us = 0;
    g_mutex_unlock(&line->sender->lock);
    line_pipes_clear(line);
    while (line->shipments.length > 0)
        shipment_finish(g_queue_pop_head(&line->shipments), ATTEMPT_DROPPED, NULL);
    announce_change(line);
}

static void clear(Endpoint *endpoint)
{
    PeerLine *line = (PeerLine *)endpoint;
    for (int i = 0; i < WORK_SLOTS; i++)
        g_clear_pointer(&line->slots[i].binding, binding_unref);
    sender_unref(line->sender);
}

PeerLine *line_new(Sender *sender, Switchboard *board)
{
    static const EndpointKind kind = { place, frame, pump, ended, clear };
    PeerLine *line = endpoint_new(sizeof *line, &kind, board, sender->tally);
    line->sender = sender_ref(sender);
    return line;
}
