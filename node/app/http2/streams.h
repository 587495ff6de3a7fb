/* The streams of a connection (RFC 9113 5) as transactions of the same kind as HTTP/1 has. */
#pragma once

#include "node/app/http/transaction.h"

/* Of one side of a stream: its fields as lines, trailers included. */
enum { MAX_FIELD_BYTES = 256 << 10 };

/* The stream that is still open on that side, or NULL. */
HttpTransaction *streams_find(const Conversation *conversation, Direction direction, uint32_t id);
/* Likewise, but opens it if need be. The hand has no transaction at a limit, which is counted. */
InHand streams_open(Conversation *conversation, Direction direction, uint32_t id);

/* As in Suricata, a frame that belongs to no open stream is a transaction with two empty messages. */
void streams_add_control(Conversation *conversation);
/* The request of an upgrade is stream 1 (RFC 7540 3.2). Takes Conversation.handover. */
void streams_adopt_upgrade(Conversation *conversation);

/* Returns false, having counted why, if there is no room for it. */
bool stream_add_field(InHand hand, Bytes name, Bytes value);
/* The fields of a header or a trailer have been added. */
void stream_end_fields(InHand hand);
/* Likewise for a PUSH_PROMISE. As in Suricata, they go in front of those of the pushed response. */
void stream_end_promise(InHand hand);
void stream_add_data(InHand hand, Bytes bytes);
/* Does nothing if that side has ended. `state` is what becomes of its body. */
void stream_end_side(InHand hand, FileState state);
void stream_reset(Conversation *conversation, HttpTransaction *transaction);
