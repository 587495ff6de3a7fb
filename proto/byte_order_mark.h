/* Some editors put a byte order mark before UTF-8. It is no part of the text. */
#pragma once

#include "proto/bytes.h"

static inline Bytes bytes_after_order_mark(Bytes bytes)
{
    Bytes mark = BYTES("\xef\xbb\xbf");
    return bytes_start_with(bytes, mark) ? bytes_after(bytes, mark.length) : bytes;
}

static inline const char *text_after_order_mark(const char *text)
{
    return (const char *)bytes_after_order_mark(bytes_of_text(text)).at;
}
