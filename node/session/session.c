#include "node/session/session.h"

#include "node/session/protocols.h"

enum { MAX_OPEN_TRANSACTIONS = 1024 };

void *conversation_add(Conversation *conversation, const Parser *parser, size_t size)
{
    AppContext *context = conversation->context;
    if (conversation->open_count == MAX_OPEN_TRANSACTIONS) {
        counters_raise(context->counters, COUNT_TRANSACTION_LIMIT, 1);
        return NULL;
    }
    Transaction *transaction = pool_alloc0(context->pool, size);
    if (!transaction) {
        counters_raise(context->counters, COUNT_APP_MEMCAP, 1);
        return NULL;
    }
    transaction->parser = parser;
    transaction->account = pool_account(context->pool);
    transaction->id = conversation->next_id++;
    *(conversation->last ? &conversation->last->next : &conversation->first) = transaction;
    conversation->last = transaction;
    conversation->open_count++;
    return transaction;
}

/* Takes the transaction that `link` points to out of the conversation's list. */
static void retire(Conversation *conversation, Transaction **link)
{
    Transaction *transaction = *link;
    app_count(conversation->context, COUNT_EVENT_LIMIT, transaction->events.overflowed);
    *link = transaction->next;
    transaction->next = conversation->context->retired;
    conversation->context->retired = transaction;
    conversation->open_count--;
}

static bool is_over(const Transaction *transaction)
{
    return transaction->finished[TO_SERVER] && transaction->finished[TO_CLIENT] &&
           !transaction->due[TO_SERVER] && !transaction->due[TO_CLIENT];
}

static void retire_those_over(Conversation *conversation)
{
    conversation->last = NULL;
    for (Transaction **link = &conversation->first; *link;) {
        if (is_over(*link)) {
            retire(conversation, link);
        } else {
            conversation->last = *link;
            link = &(*link)->next;
        }
    }
}

void session_init(Session *session, AppContext *context, const Endpoints *ends)
{
    *session = (Session){ .conversation = { .context = context, .ends = ends } };
}

void session_stop(Session *session)
{
    Conversation *conversation = &session->conversation;
    if (session->parser) {
        if (session->parser->free_state)
            session->parser->free_state(conversation);
        pool_release(conversation->context->pool, conversation->state, session->parser->state_size);
    }
    while (conversation->first)
        retire(conversation, &conversation->first);
    store_clear(&conversation->handover, conversation->context->pool);
    session_init(session, conversation->context, conversation->ends);
}

void session_upgrade(Session *session, AppProto from)
{
    Store handover = session->conversation.handover;
    session->conversation.handover = (Store){ 0 };
    session_stop(session);
    session->conversation.handover = handover;
    session->conversation.upgraded_from = from;
}

static bool wants_any(const AppContext *context, Buffer first, Buffer last)
{
    while (first <= last && !buffer_set_has(&context->wanted, first))
        first++;
    return first <= last;
}

void app_count_unparsed(AppContext *context, AppProto proto)
{
    const BlindSpot *spot = protocol_table[proto].blind_spot;
    if (spot)
        counters_raise(context->counters, spot->counter, wants_any(context, spot->first, spot->last));
}

void session_start(Session *session, AppProto proto)
{
    AppContext *context = session->conversation.context;
    const Parser *parser = protocol_parser(proto);
    if (!parser || context->settings->modes[proto] != PROTOCOL_PARSED)
        return;
    if (parser->state_size > 0) {
        session->conversation.state = pool_alloc0(context->pool, parser->state_size);
        if (!session->conversation.state) {
            counters_raise(context->counters, COUNT_APP_MEMCAP, 1);
            return;
        }
    }
    session->parser = parser;
}

static Conversation *stir(Session *session)
{
    session->stirred[TO_SERVER] = session->stirred[TO_CLIENT] = session->unreviewed = true;
    return &session->conversation;
}

size_t session_parse(Session *session, Direction direction, Bytes bytes)
{
    if (!session_is_parsing(session) || session->closed[direction])
        return bytes.length;
    return session->parser->parse(stir(session), direction, bytes);
}

void session_gap(Session *session, Direction direction, size_t missing)
{
    if (!session_is_parsing(session) || session->closed[direction])
        return;
    if (session->parser->gap) {
        session->parser->gap(stir(session), direction, missing);
    } else {
        session->conversation.deaf = session->conversation.failed = true;
        counters_raise(session->conversation.context->counters, COUNT_APP_GAP, 1);
    }
}

void session_reveal(Session *session, Direction direction, Bytes message)
{
    if (session_is_parsing(session) && session->parser->reveal)
        session->parser->reveal(stir(session), direction, message);
}

void session_close(Session *session, Direction direction)
{
    if (!session_is_parsing(session) || session->closed[direction])
        return;
    session->closed[direction] = true;
    if (session->parser->close)
        session->parser->close(stir(session), direction);
}

static bool seek_due(Session *session, Direction direction)
{
    while (session->cursor && !session->cursor->due[direction])
        session->cursor = session->cursor->next;
    if (!session->cursor)
        retire_those_over(&session->conversation);
    return session->cursor != NULL;
}

bool session_find_steps(Session *session, Direction direction)
{
    if (!session->stirred[direction])
        return false;
    session->stirred[direction] = false;
    session->cursor = session->conversation.first;
    return seek_due(session, direction);
}

static void take_step(Session *session, Transaction *transaction, Direction direction, bool recall,
                      Step *step)
{
    step->transaction = transaction;
    step->progress = step->file = step->count = step->dropped = 0;
    step->backdrop = (Bytes){ 0 };
    session->parser->take_step(&session->conversation, direction, recall, step);
}

/* An event is the transaction's, so each side is told of it once. */
static void add_events(Transaction *transaction, Direction direction, Step *step)
{
    for (unsigned i = 0; i < transaction->events.count; i++)
        step_add_number(step, BUF_APP_EVENT, transaction->events.of[i],
                        i < transaction->events_told[direction] ? 0 : SPAN_FRESH);
    transaction->events_told[direction] = (uint8_t)transaction->events.count;
}

bool session_next_step(Session *session, Direction direction, Step *step)
{
    if (!session->cursor || !seek_due(session, direction))
        return false;
    Transaction *transaction = session->cursor;
    transaction->due[direction] = false;
    take_step(session, transaction, direction, false, step);
    add_events(transaction, direction, step);
    return true;
}

bool session_recall_step(Session *session, Direction direction, Step *step)
{
    for (Transaction *transaction = session->conversation.first; transaction;
         transaction = transaction->next) {
        if (!transaction->finished[direction]) {
            take_step(session, transaction, direction, true, step);
            return true;
        }
    }
    return false;
}

void transactions_free(Transaction *list, Pool *pool)
{
    while (list) {
        Transaction *transaction = list;
        list = transaction->next;
        store_clear(&transaction->decided, pool);
        PoolAccount *former = pool_charge(pool, transaction->account);
        transaction->parser->free_transaction(transaction, pool);
        pool_charge(pool, former);
    }
}

void app_context_clear(AppContext *context)
{
    transactions_free(g_steal_pointer(&context->retired), context->pool);
    for (AppProto proto = 0; proto < APP_PROTO_COUNT; proto++)
        if (context->shared[proto])
            protocol_parser(proto)->free_shared(g_steal_pointer(&context->shared[proto]), context->pool);
    store_clear(&context->scratch, context->pool);
}
