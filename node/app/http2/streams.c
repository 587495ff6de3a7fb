#include "node/app/http2/streams.h"

#include "node/app/http/content.h"
#include "node/app/http2/doh.h"
#include "node/app/http2/http2.h"

/* Both leave room below the session's limit for transactions that only wait for their last step. */
enum { MAX_OPEN_STREAMS = 512, MAX_BESIDE_CONTROL = 256 };

HttpTransaction *streams_find(const Conversation *conversation, Direction direction, uint32_t id)
{
    for (Transaction *each = conversation->first; each; each = each->next)
        if (!each->finished[direction] && ((HttpTransaction *)each)->stream_id == id)
            return (HttpTransaction *)each;
    return NULL;
}

/* The oldest stream gives way, so that streams which never end cannot hide the later ones. */
static void make_room(Conversation *conversation)
{
    if (conversation->open_count < MAX_OPEN_STREAMS)
        return;
    Transaction *oldest = NULL;
    unsigned open = 0;
    for (Transaction *each = conversation->first; each; each = each->next)
        if (!(each->finished[TO_SERVER] && each->finished[TO_CLIENT]) && open++ == 0)
            oldest = each;
    if (open < MAX_OPEN_STREAMS)
        return;
    counters_raise(conversation->context->counters, COUNT_HTTP2_STREAM_LIMIT, 1);
    stream_reset(conversation, (HttpTransaction *)oldest);
}

static HttpTransaction *add_transaction(Conversation *conversation, uint32_t id)
{
    HttpTransaction *transaction = conversation_add(conversation, &http2_parser, sizeof *transaction);
    if (transaction) {
        transaction->multiplexed = true;
        transaction->stream_id = id;
    }
    return transaction;
}

InHand streams_open(Conversation *conversation, Direction direction, uint32_t id)
{
    HttpTransaction *transaction = streams_find(conversation, direction, id);
    if (!transaction) {
        make_room(conversation);
        transaction = add_transaction(conversation, id);
        counters_raise(conversation->context->counters, COUNT_HTTP_TRANSACTIONS, transaction != NULL);
    }
    return (InHand){ conversation, transaction, direction };
}

static void end_with_no_message(InHand hand)
{
    hand_announce(hand, NEWS_FIELDS | NEWS_HEADER);
    stream_end_side(hand, FILE_CLOSED);
}

/* A flood of such frames, which have nothing to inspect, must not crowd out the streams. */
void streams_add_control(Conversation *conversation)
{
    if (conversation->open_count >= MAX_BESIDE_CONTROL) {
        conversation->next_id++;
        return;
    }
    HttpTransaction *transaction = add_transaction(conversation, 0);
    if (!transaction)
        return;
    transaction->base.recorded = true;
    end_with_no_message((InHand){ conversation, transaction, TO_SERVER });
    end_with_no_message((InHand){ conversation, transaction, TO_CLIENT });
}

void streams_adopt_upgrade(Conversation *conversation)
{
    InHand hand = streams_open(conversation, TO_SERVER, 1);
    if (hand.transaction) {
        bool fits = true;
        for (Bytes list = store_bytes(&conversation->handover); fits && list.length > 0;) {
            Bytes name = text_split(&list, '\n'), value = text_split(&list, '\n');
            if (bytes_equal_nocase(name, BYTES("http2-settings")))
                streams_add_control(conversation); /* it stands for a SETTINGS frame */
            else
                fits = stream_add_field(hand, name, value);
        }
        stream_end_fields(hand);
        stream_end_side(hand, FILE_CLOSED);
    }
    store_clear(&conversation->handover, conversation->context->pool);
}

static Slice append_text(Message *message, Pool *pool, Bytes text, Bytes after)
{
    Slice slice = { .at = message->text.length, .present = true, .length = (uint32_t)text.length };
    store_append(&message->text, pool, text);
    store_append(&message->text, pool, after);
    return slice;
}

bool stream_add_field(InHand hand, Bytes name, Bytes value)
{
    Message *message = &hand_side(hand)->message;
    AppContext *context = hand.conversation->context;
    size_t length = name.length + 2 + value.length + 2;
    HttpField field;
    if (message->fields.length == MAX_FIELDS * sizeof field ||
        message->text.length + length > MAX_FIELD_BYTES) {
        counters_raise(context->counters, COUNT_HTTP2_FIELD_LIMIT, 1);
        return false;
    }
    if (!store_reserve(&message->text, context->pool, length) ||
        !store_reserve(&message->fields, context->pool, sizeof field)) {
        conversation_give_up(hand.conversation, COUNT_APP_MEMCAP);
        return false;
    }
    field.name = append_text(message, context->pool, name, BYTES(": "));
    field.value = append_text(message, context->pool, value, BYTES("\r\n"));
    store_append(&message->fields, context->pool, (Bytes){ (const uint8_t *)&field, sizeof field });
    return true;
}

/* RFC 9113 8.3.1 */
static void check_authority(InHand hand)
{
    const Message *request = &hand_side(hand)->message;
    Slice authority = message_last_value(request, MAX_FIELDS, BYTES(":authority"));
    Slice host = message_last_value(request, MAX_FIELDS, BYTES("host"));
    if (authority.present && host.present &&
        !bytes_equal_nocase(message_bytes(request, authority), message_bytes(request, host)))
        hand_raise(hand, EVENT_HTTP2_AUTHORITY_HOST_MISMATCH);
}

void stream_end_fields(InHand hand)
{
    HttpSide *side = hand_side(hand);
    side->message.known[FIELD_CONTENT_ENCODING] =
        message_last_value(&side->message, MAX_FIELDS, BYTES("content-encoding"));
    if (hand.direction == TO_SERVER && !(side->known & NEWS_HEADER))
        check_authority(hand);
    doh_read_header(hand);
    hand_announce(hand, NEWS_FIELDS | NEWS_HEADER);
}

void stream_end_promise(InHand hand)
{
    hand_announce(hand, NEWS_FIELDS);
    end_with_no_message((InHand){ hand.conversation, hand.transaction, direction_opposite(hand.direction) });
}

void stream_add_data(InHand hand, Bytes bytes)
{
    if (!(hand_side(hand)->known & NEWS_HEADER))
        hand_announce(hand, NEWS_FIELDS | NEWS_HEADER);
    hand_side(hand)->length += bytes.length;
    content_take(hand, bytes, 0);
    doh_add_data(hand, bytes);
}

void stream_end_side(InHand hand, FileState state)
{
    if (hand.transaction->base.finished[hand.direction])
        return;
    content_end(hand, state);
    doh_end_body(hand);
    hand_side(hand)->stage = STAGE_COMPLETE;
    if (hand_side(hand)->known & NEWS_HEADER)
        hand_announce(hand, NEWS_END);
    hand.transaction->base.finished[hand.direction] = true;
}

void stream_reset(Conversation *conversation, HttpTransaction *transaction)
{
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        stream_end_side((InHand){ conversation, transaction, side }, FILE_TRUNCATED);
}
