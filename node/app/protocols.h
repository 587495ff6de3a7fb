/* The table of application protocols: how each is recognised, and which parser reads it. */
#pragma once

#include "node/app/parser.h"

typedef struct {
    AppProto proto; /* APP_NONE: more bytes may tell. APP_FAILED: none will */
    bool reversed;  /* the bytes are typical of the other side, so client and server may be mistaken */
} Recognition;

/* Judges the first bytes of one side of a TCP flow, or a datagram. `ends` runs from the client to the server.
 */
Recognition protocol_recognise(const AppSettings *settings, const Endpoints *ends, Direction direction,
                               Bytes start);

/* The protocol that another flow announced for this new one, as FTP does for its data. APP_NONE for most. */
AppProto protocol_expected(AppContext *context, const Endpoints *ends);

/* NULL for a protocol that is only recognised. */
const Parser *protocol_parser(AppProto proto);
