/* The `http.` buffers of a stream, as Suricata makes them of its fields. */
#pragma once

#include "node/parse/parser.h"

/* As Parser.take_step */
void http2_take_step(Conversation *conversation, Direction direction, bool recall, Step *step);
