/* What start lines and header fields mean. At the memory cap these make the conversation deaf. */
#pragma once

#include "node/app/http/transaction.h"

/* How the body that follows a header is delimited (RFC 9112 6.3). */
typedef enum {
    FRAMING_LENGTH, /* which may be 0 */
    FRAMING_CHUNKS,
    FRAMING_UNTIL_CLOSE,
    FRAMING_INTERIM,  /* 100: another response follows */
    FRAMING_AWAITING, /* CONNECT: the response decides */
    FRAMING_TUNNEL,   /* another protocol follows */
    FRAMING_INVALID,
} BodyFramingKind;

typedef struct {
    BodyFramingKind kind;
    uint64_t length;
} BodyFraming;

/* By the Content-Length field, whose first digits count wherever they are. */
static inline BodyFraming frame_by_length(const Message *message)
{
    Bytes value = message_value(message, FIELD_CONTENT_LENGTH);
    while (value.length > 0 && !g_ascii_isdigit(value.at[0]))
        take_bytes(&value, 1);
    BodyFraming frame = { FRAMING_LENGTH };
    if (!take_number(&value, 10, &frame.length))
        frame.kind = FRAMING_INVALID;
    return frame;
}

/* Whether a line that follows a message looks like the start of the next. */
bool starts_request(Bytes line);
bool starts_response(Bytes line);

/* Each takes a line with its line break. */
void request_read_line(InHand hand, Bytes line);
void response_read_line(InHand hand, Bytes line);

/* Each is called once the fields of the header have been read. `cut` says that the stream ended in it. */
BodyFraming request_read_header(InHand hand, bool cut);
BodyFraming response_read_header(InHand hand);

/* Stands in for the request of a response that came unasked. */
void request_make_up(InHand hand);

/* Leaves the request in Conversation.handover, as the fields that HTTP/2 would have for it. */
void request_hand_over(InHand hand);

typedef struct {
    int64_t start, end, size; /* -1 for `*` */
} ContentRange;

/* RFC 9110 14.4. Returns false if the response has no such field, or it is malformed. */
bool response_range(const Message *response, ContentRange *range);
