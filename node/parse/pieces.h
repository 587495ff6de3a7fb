/*
 * What the parsers share, above all in putting messages and lines together from bytes that were cut anywhere.
 * Whatever arrives whole is used where it lies. At the memory cap the conversation becomes deaf.
 */
#pragma once

#include "node/parse/parser.h"
#include "node/parse/writer.h"

static inline bool conversation_wants(const Conversation *conversation, Buffer buffer)
{
    return buffer_set_has(&conversation->context->wanted, buffer);
}

static inline void transaction_finish(Transaction *transaction)
{
    transaction->finished[TO_SERVER] = transaction->finished[TO_CLIENT] = true;
}

/* For a transaction with two sides, rules on either of which may name the event. */
static inline void transaction_raise_for_both(Transaction *transaction, Event event)
{
    transaction_raise(transaction, TO_SERVER, event);
    transaction->due[TO_CLIENT] = true;
}

static inline uint8_t fresh_if(bool fresh)
{
    return fresh ? SPAN_FRESH : 0;
}

/* No bytes count as an absent buffer. */
static inline void step_add_unless_empty(Step *step, Buffer buffer, Bytes bytes, uint8_t flags)
{
    if (bytes.length > 0)
        step_add(step, buffer, bytes, flags);
    else
        step_add_absent(step, buffer, flags);
}

/* Stops the parser for good, and counts why. */
void conversation_give_up(Conversation *conversation, Counter reason);

/* Appends to a store of the conversation or of one of its transactions. */
bool conversation_keep(Conversation *conversation, Store *store, Bytes bytes);

enum { SCRATCH_SIZE = 192 << 10 };

/* A writer for the bytes of one step, which has no room at the memory cap. */
Writer app_scratch(AppContext *context, size_t size);
/* The same, of SCRATCH_SIZE. At the memory cap the conversation gives up. */
Writer conversation_scratch(Conversation *conversation);

/* The start of a message or line whose end has not come. All zeros is empty. */
typedef struct {
    Store held;
    bool handed_out; /* `held` was returned whole, and is dropped by the next call */
    bool in_line;    /* the first part of a long line was returned */
} Partial;

/* The size of a whole message, from its header. 0 if that is invalid. */
typedef size_t MessageSize(Bytes header);

typedef struct {
    size_t header_size;
    MessageSize *size_of;
} Framing;

/*
 * Takes bytes from `input`, and returns the next message, header included, or no bytes if `input` ran out
 * first. An invalid header is returned alone. The result is valid until the next call.
 */
Bytes partial_next_message(Partial *partial, Conversation *conversation, const Framing *framing,
                           Bytes *input);

enum { LINE_LIMIT = 4096 };

/* A line longer than LINE_LIMIT comes in several parts. */
typedef struct {
    Bytes text;   /* without the line break */
    Bytes ending; /* LF or CRLF; empty if a further part follows */
    bool first;   /* this part starts the line */
} Line;

/* For a parser that reads only a line's first part. */
static inline void line_count_if_cut(Conversation *conversation, Line line)
{
    app_count(conversation->context, COUNT_FIELD_LIMIT, line.first && line.ending.length == 0);
}

/* As partial_next_message(); returns false if `input` ran out. */
bool partial_next_line(Partial *partial, Conversation *conversation, Bytes *input, Line *line);

void partial_clear(Partial *partial, Pool *pool);

static inline bool text_starts_with(Bytes text, Bytes prefix_in_any_case)
{
    return bytes_equal_nocase(bytes_head(text, prefix_in_any_case.length), prefix_in_any_case);
}

/* Removes and returns what comes before the first `separator`, or all. The separator is dropped. */
Bytes text_split(Bytes *text, uint8_t separator);

/* Without spaces and tabs at either end. */
Bytes text_trim(Bytes text);

/* The code that starts a reply of SMTP or FTP, or 0. */
unsigned text_reply_code(Bytes line);

/* A store can hold a list of texts that have no line feed; text_split(&list, '\n') takes the next. */
bool conversation_keep_item(Conversation *conversation, Store *list, Bytes item);
