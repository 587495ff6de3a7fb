#include "node/app/http2/hpack.h"

#include <glib.h>

#include "node/parse/blocks.h"

/* An encoder may ask for a table of up to this size, whatever its peer's SETTINGS allow. */
enum { MAX_TABLE_SIZE = 1 << 20 };

static void *allocate(size_t size, void *pool)
{
    return block_allocate(pool, size);
}

static void release(void *block, void *pool)
{
    block_release(pool, block);
}

static void *allocate_zeroed(size_t count, size_t size, void *pool)
{
    void *block = g_size_checked_mul(&size, count, size) ? block_allocate(pool, size) : NULL;
    return block ? memset(block, 0, size) : NULL;
}

static void *resize(void *block, size_t size, void *pool)
{
    return block_resize(pool, block, size);
}

static bool start(Hpack *hpack, Pool *pool)
{
    hpack->memory = (nghttp2_mem){ pool, allocate, release, allocate_zeroed, resize };
    return nghttp2_hd_inflate_new2(&hpack->inflater, &hpack->memory) == 0 &&
           nghttp2_hd_inflate_change_table_size(hpack->inflater, MAX_TABLE_SIZE) == 0;
}

HpackStatus hpack_next(Hpack *hpack, Pool *pool, Bytes *block, Bytes *name, Bytes *value)
{
    if (!hpack->inflater && !start(hpack, pool))
        return HPACK_NO_MEMORY;
    nghttp2_nv field;
    int flags = 0;
    ssize_t taken = nghttp2_hd_inflate_hd2(hpack->inflater, &field, &flags, block->at, block->length, true);
    if (taken < 0) {
        hpack_forget(hpack);
        return taken == NGHTTP2_ERR_NOMEM ? HPACK_NO_MEMORY : HPACK_MALFORMED;
    }
    if (!(flags & NGHTTP2_HD_INFLATE_EMIT)) {
        nghttp2_hd_inflate_end_headers(hpack->inflater);
        return HPACK_ENDED;
    }
    *block = (Bytes){ block->at + taken, block->length - (size_t)taken };
    *name = (Bytes){ field.name, field.namelen };
    *value = (Bytes){ field.value, field.valuelen };
    return HPACK_FIELD;
}

unsigned hpack_count_size_updates(Bytes block)
{
    enum { PATTERN_MASK = 0xe0, PATTERN = 0x20, LONG_SIZE = 0x3f, MORE = 0x80 };
    unsigned count = 0;
    for (Cursor cursor = cursor_over(block); cursor.left > 0 && (*cursor.at & PATTERN_MASK) == PATTERN;
         count++)
        for (bool more = cursor_u8(&cursor) == LONG_SIZE; more;)
            more = cursor_u8(&cursor) & MORE;
    return count;
}

void hpack_forget(Hpack *hpack)
{
    g_clear_pointer(&hpack->inflater, nghttp2_hd_inflate_del);
}
