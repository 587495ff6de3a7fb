/* A request with its response, and what the parser has made of them so far. */
#pragma once

#include "node/app/http/body.h"

/* How far one side is. The names in EVE follow this order. */
typedef enum { STAGE_STARTED, STAGE_LINE, STAGE_HEADERS, STAGE_BODY, STAGE_TRAILER, STAGE_COMPLETE } Stage;

/* Groups of buffers that become known together. */
enum {
    NEWS_LINE = 1 << 0,
    NEWS_FIELDS = 1 << 1,  /* single fields */
    NEWS_HEADER = 1 << 2,  /* what needs the header to be whole and acceptable */
    NEWS_TRAILER = 1 << 3, /* the header's text has grown */
    NEWS_TRAILER_FIELDS = 1 << 4,
    NEWS_END = 1 << 5, /* what is missing now will not come */
    NEWS_DNS = 1 << 6,
};

typedef struct {
    Message message;
    Body body;
    Slice protocol;
    uint64_t length; /* of the body on the wire */
    uint8_t stage;   /* Stage */
    uint8_t known;   /* NEWS_* */
    uint8_t fresh;   /* those that no step has had yet */
    bool ended_by_close;
    bool body_is_dns;
    Store dns; /* the message that a stream of HTTP/2 carries */
} HttpSide;

/* What describe() needs of a transaction that has gone on since a step. */
typedef struct {
    uint64_t response_length;
    uint32_t file_count, last_file_size;
    uint16_t status;
    uint16_t field_counts[2];
    uint8_t stages[2], known[2];
    uint8_t last_file_state;
    bool has_gap;
} Snapshot;

typedef struct {
    Transaction base;
    HttpSide sides[2]; /* by Direction */
    Store snapshots;   /* of Snapshot; a step's progress is the number of its own, from 1 */

    bool multiplexed; /* HTTP/2: a message is only its fields, none of them joined, and the rest is unused */
    uint32_t stream_id;

    /* of the request */
    Slice method, target, uri, path; /* the last two are normalised */
    Slice host, host_raw;
    uint16_t port;
    bool simple; /* HTTP/0.9: there are no fields, and the response is only a body */

    /* of the response */
    Slice status_text, reason;
    Slice interim_fields; /* the lines of those of a 100 that came before it */
    uint16_t status;      /* 0 if it is no number from 100 to 999 */
} HttpTransaction;

static inline const Snapshot *transaction_snapshot(const HttpTransaction *transaction, uint32_t progress)
{
    return (const Snapshot *)(const void *)transaction->snapshots.at + progress - 1;
}

/* As Parser.free_transaction */
void http_transaction_free(Transaction *base, Pool *pool);

/* One side of a transaction, with all that reading it takes. */
typedef struct {
    Conversation *conversation;
    HttpTransaction *transaction;
    Direction direction;
} InHand;

static inline HttpSide *hand_side(InHand hand)
{
    return &hand.transaction->sides[hand.direction];
}

static inline BodyInHand hand_body(InHand hand)
{
    AppContext *context = hand.conversation->context;
    const HttpSettings *settings = &context->settings->http;
    const BodySettings *body =
        hand.direction == TO_SERVER ? &settings->request_body : &settings->response_body;
    return (BodyInHand){ &hand_side(hand)->body, hand.transaction->multiplexed ? &settings->http2_body : body,
                         context };
}

static inline void hand_raise(InHand hand, Event event)
{
    transaction_raise(&hand.transaction->base, hand.direction, event);
}

static inline void hand_announce(InHand hand, unsigned news)
{
    hand_side(hand)->known |= news;
    hand_side(hand)->fresh |= news;
    hand.transaction->base.due[hand.direction] = true;
}

static inline Bytes request_bytes(const HttpTransaction *transaction, Slice slice)
{
    return message_bytes(&transaction->sides[TO_SERVER].message, slice);
}

static inline bool method_is(const HttpTransaction *transaction, Bytes method)
{
    return bytes_equal(request_bytes(transaction, transaction->method), method);
}
