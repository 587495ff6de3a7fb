/* The table of application protocols: how each is recognised, and which parser reads it. */
#pragma once

#include "node/parse/parser.h"

/* The first bytes of one side of a TCP flow, or a datagram, and what else is known of the flow. */
typedef struct {
    const Endpoints *ends; /* from the client to the server */
    Direction direction;
    Bytes bytes;
    AppProto other_side; /* what the other side was recognised as, if anything */
    AppProto expected;   /* what an upgrade announced, or APP_NONE */
    bool midstream; /* `stream.midstream`, which also holds for UDP: the sides may be the other way round */
} Opening;

typedef struct {
    AppProto proto; /* APP_NONE: more bytes may tell. APP_FAILED: none will */
    bool reversed;  /* the bytes are typical of the other side, so client and server may be mistaken */
} Recognition;

Recognition protocol_recognise(const AppSettings *settings, const Opening *opening);

/*
 * The protocol that another flow announced for this new one, as FTP does for its data. APP_NONE for most.
 * It holds if recognition finds none in the flow's first bytes.
 */
AppProto protocol_expected(AppContext *context, const Endpoints *ends);

/* NULL for a protocol that is only recognised. */
const Parser *protocol_parser(AppProto proto);
