/* Whether a stranger's text may stand as a line of eve.json. It builds nothing, and so keeps up with a link.
 */
#pragma once

#include "proto/bytes.h"

/* One object of RFC 8259 in UTF-8, with no white space between its tokens, as picket writes it. */
bool json_is_compact_object(Bytes text);
