/* Decodes the field blocks of one side of a connection (RFC 7541). */
#pragma once

#include <nghttp2/nghttp2.h>

#include "node/base/memory.h"

/* All zeros has an empty table. It must not move once it is in use. */
typedef struct {
    nghttp2_hd_inflater *inflater;
    nghttp2_mem memory;
} Hpack;

typedef enum { HPACK_FIELD, HPACK_ENDED, HPACK_MALFORMED, HPACK_NO_MEMORY } HpackStatus;

/*
 * Takes the next field from a whole block. `name` and `value` are valid until the next call. A failure
 * forgets the table. Indexes count from the newest entry, so those that later blocks add are still found.
 */
HpackStatus hpack_next(Hpack *hpack, Pool *pool, Bytes *block, Bytes *name, Bytes *value);

/* How many changes of the table's size a block begins with (RFC 7541, section 6.3). */
unsigned hpack_count_size_updates(Bytes block);

void hpack_forget(Hpack *hpack);
