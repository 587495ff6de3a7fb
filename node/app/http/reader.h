/* Where each stream of a connection stands, and which transaction its message belongs to. */
#pragma once

#include "node/app/http/transaction.h"

enum {
    MAX_LINE = 18000,   /* of a line that is still incomplete when the input runs out */
    MAX_HEAD = 1 << 20, /* of a message's start line, fields and trailers */
};

/* What comes next in a stream. */
typedef enum {
    EXPECT_START_LINE,
    EXPECT_HEADER,
    EXPECT_COUNTED_BODY,
    EXPECT_BODY_UNTIL_CLOSE,
    EXPECT_CHUNK_SIZE,
    EXPECT_CHUNK,
    EXPECT_CHUNK_END,
    EXPECT_TRAILER,
    EXPECT_NEXT_MESSAGE, /* the message is whole, but lines that start no other and come with it are more body
                          */
    EXPECT_NOTHING,      /* after a request of HTTP/0.9, and after a CONNECT until it is answered */
} Expectation;

typedef struct {
    HttpTransaction *transaction; /* NULL between messages */
    Expectation expecting;
    uint64_t left;       /* of a counted body or a chunk */
    uint32_t section_at; /* where the header or trailer starts in the message's text */
    uint32_t line_at;    /* and where its unfinished line does */
    Store line;          /* any other line that is unfinished */
    bool closed;
} HttpStream;

typedef struct {
    HttpStream streams[2];
} HttpConnection;

/* One stream during one call. */
typedef struct {
    Conversation *conversation;
    Direction direction;
    HttpStream *stream;
    Bytes input;
} HttpReader;

static inline HttpReader reader_for(Conversation *conversation, Direction direction)
{
    HttpConnection *connection = conversation->state;
    return (HttpReader){ conversation, direction, &connection->streams[direction] };
}

static inline InHand reader_hand(const HttpReader *reader)
{
    return (InHand){ reader->conversation, reader->stream->transaction, reader->direction };
}

static inline void reader_raise(const HttpReader *reader, Event in_request, Event in_response)
{
    hand_raise(reader_hand(reader), reader->direction == TO_SERVER ? in_request : in_response);
}

static inline void reader_enter(const HttpReader *reader, Expectation expecting, Stage stage)
{
    reader->stream->expecting = expecting;
    hand_side(reader_hand(reader))->stage = stage;
}

/* Gives the stream its next transaction. If it cannot, the conversation is deaf. */
bool reader_begin_message(const HttpReader *reader);
/* `state` is what becomes of a file that is still open. */
void reader_end_message(const HttpReader *reader, FileState state);

void reader_refuse_long_line(const HttpReader *reader);
