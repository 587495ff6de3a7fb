/*
 * Requests that this node makes of a member, itself included. A request or a reply is JSON, and may go on
 * with a zero byte and an enclosure of raw bytes.
 */
#pragma once

#include "node/control/node.h"

/* With its JSON, each fits a frame, and is small enough to keep no heartbeat waiting. */
enum { MAX_REQUEST_ENCLOSURE = 60 << 10, MAX_REPLY_ENCLOSURE = 256 << 10 };

typedef struct {
    json_t *json; /* NULL if there was none */
    GBytes *enclosure;
} Letter;

Letter letter_decode(Bytes body);
/* On the member's control link, if there is one. `enclosure` may be empty. */
void letter_send(Node *node, const PublicKey *to, FrameType type, uint64_t id, const json_t *json,
                 Bytes enclosure);

typedef struct Call Call;

/* Keeps what it needs of the arguments. The member is dialled if need be. */
Call *call_new(Node *node, const PublicKey *to, json_t *request, Bytes enclosure);
void call_free(Call *call);

/* Call it at each step until it is true. Then either the reply is there, or the call has failed. */
bool call_has_ended(Call *call);
/* NULL unless there is a reply. */
const Letter *call_reply(const Call *call);
/* The reply's result if its status is 0. Otherwise NULL, and the error follows the member's name well. */
json_t *call_result(const Call *call, GError **error);

/* A reply or a refusal has come. */
void calls_receive(Node *node, const PublicKey *from, uint64_t id, Bytes body);
