#include "node/app/http/reader.h"

#include "node/app/http/content.h"
#include "node/app/http/head.h"
#include "node/app/http/http.h"

enum { USUAL_HEAD = 768 };

static void end_side(InHand hand, FileState state)
{
    content_end(hand, state);
    hand_side(hand)->stage = STAGE_COMPLETE;
    hand_announce(hand, state == FILE_CLOSED || hand_side(hand)->known & NEWS_HEADER ? NEWS_END : 0);
    hand.transaction->base.finished[hand.direction] = true;
}

void reader_end_message(const HttpReader *reader, FileState state)
{
    bool last = reader->direction == TO_SERVER && reader->stream->transaction->simple;
    end_side(reader_hand(reader), state);
    reader->conversation->flush_stream[reader->direction] = true;
    reader->stream->transaction = NULL;
    reader->stream->expecting = last ? EXPECT_NOTHING : EXPECT_START_LINE;
}

static HttpTransaction *add_transaction(Conversation *conversation)
{
    HttpTransaction *transaction = conversation_add(conversation, &http_parser, sizeof *transaction);
    if (!transaction) {
        conversation->deaf = true;
        return NULL;
    }
    counters_raise(conversation->context->counters, COUNT_HTTP_TRANSACTIONS, 1);
    transaction->base.finished[TO_CLIENT] = reader_for(conversation, TO_CLIENT).stream->closed;
    return transaction;
}

/* Responses come in the order of the requests (RFC 9112 9.3.2). */
static HttpTransaction *first_unanswered(Conversation *conversation)
{
    for (Transaction *each = conversation->first; each; each = each->next)
        if (!each->finished[TO_CLIENT])
            return (HttpTransaction *)each;
    HttpTransaction *transaction = add_transaction(conversation);
    if (transaction) {
        InHand request = { conversation, transaction, TO_SERVER };
        request_make_up(request);
        end_side(request, FILE_CLOSED);
    }
    return transaction;
}

bool reader_begin_message(const HttpReader *reader)
{
    Conversation *conversation = reader->conversation;
    HttpTransaction *transaction =
        reader->direction == TO_SERVER ? add_transaction(conversation) : first_unanswered(conversation);
    reader->stream->transaction = transaction;
    if (!transaction)
        return false;
    if (transaction->simple)
        reader_enter(reader, EXPECT_BODY_UNTIL_CLOSE, STAGE_BODY);
    else
        reader_enter(reader, EXPECT_START_LINE, STAGE_LINE);
    store_reserve(&hand_side(reader_hand(reader))->message.text, conversation->context->pool, USUAL_HEAD);
    return true;
}

void reader_refuse_long_line(const HttpReader *reader)
{
    reader_raise(reader, EVENT_HTTP_REQUEST_FIELD_TOO_LONG, EVENT_HTTP_RESPONSE_FIELD_TOO_LONG);
    conversation_give_up(reader->conversation, COUNT_HTTP_MALFORMED);
}
