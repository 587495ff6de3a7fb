/* Tells where TLS begins among the bytes of one side of a connection. */
#pragma once

#include "node/app/tls/messages.h"

enum { OPENING_SIZE = RECORD_HEADER_SIZE + 1 }; /* so many bytes settle it */

/*
 * Whether TLS may begin with these bytes, as far as they go. `is_answer` is for a server whose client has
 * said hello, since that may send an alert first.
 */
bool opening_may_be(Bytes bytes, bool is_answer);

/* How many bytes stand before a hello in the middle of a segment, as a proxy's header does. Else 0. */
size_t opening_preamble(Bytes segment);
