/*
 * Drives the parser of one flow: hands it bytes, takes the steps of its transactions, and retires those that
 * are over. A session belongs to one worker.
 */
#pragma once

#include "node/parse/parser.h"

typedef struct {
    Conversation conversation;
    const Parser *parser; /* NULL until session_start(), and for a protocol that is only recognised */
    Transaction *cursor;  /* where session_next_step() goes on */
    bool stirred[2];      /* by Direction: the parser has run since steps were last looked for */
    bool unreviewed;      /* likewise, since flow_review() last looked */
    bool closed[2];
} Session;

/* Borrows both pointers. */
void session_init(Session *session, AppContext *context, const Endpoints *ends);
/* Retires all transactions and frees the parser's state. The session may then be started anew. */
void session_stop(Session *session);
/* Likewise, but keeps what the next protocol inherits. */
void session_upgrade(Session *session, AppProto from);
/* Gives the session the parser of a protocol, if there is one and the settings allow it. */
void session_start(Session *session, AppProto proto);

static inline bool session_is_parsing(const Session *session)
{
    return session->parser && !session->conversation.deaf && !session->conversation.upgrade;
}

/* As those of Parser. They do nothing unless the session is parsing; session_parse() then takes all. */
size_t session_parse(Session *session, Direction direction, Bytes bytes);
void session_gap(Session *session, Direction direction, size_t missing);
void session_reveal(Session *session, Direction direction, Bytes message);
void session_close(Session *session, Direction direction);

/* Whether a step is due on that side. If so, take them all with session_next_step(). */
bool session_find_steps(Session *session, Direction direction);
bool session_next_step(Session *session, Direction direction, Step *step);
/* Repeats the buffers of the oldest transaction that is unfinished on that side, if there is one. */
bool session_recall_step(Session *session, Direction direction, Step *step);

/* Frees a list of retired transactions. */
void transactions_free(Transaction *list, Pool *pool);
/* Frees what parsers share, and the transactions that are still listed as retired. */
/*
 * Counts a flow of a protocol that is only recognised, if in Suricata it would fill a buffer that a rule
 * reads.
 */
void app_count_unparsed(AppContext *context, AppProto proto);
void app_context_clear(AppContext *context);
