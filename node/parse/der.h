/* Reads the elements of ASN.1 (X.690) in the definite form and with tags of one byte. */
#pragma once

#include "proto/bytes.h"

enum {
    DER_BOOLEAN = 0x01,
    DER_INTEGER = 0x02,
    DER_BIT_STRING = 0x03,
    DER_OCTET_STRING = 0x04,
    DER_OID = 0x06,
    DER_UTC_TIME = 0x17,
    DER_GENERALIZED_TIME = 0x18,
    DER_BMP_STRING = 0x1e,
    DER_SEQUENCE = 0x30,
    DER_SET = 0x31,

    DER_NUMBER_MASK = 0x1f,
    DER_CONSTRUCTED = 0x20,
    DER_CLASS_MASK = 0xc0,
    DER_APPLICATION = 0x40,
    DER_CONTEXT = 0x80,
};

typedef struct {
    uint8_t tag;
    Bytes content;
} DerElement;

/* The length that follows a tag. A form that is not supported overruns the cursor. */
static inline size_t der_length(Cursor *cursor)
{
    uint8_t first = cursor_u8(cursor);
    if (first < 0x80)
        return first;
    size_t width = first & 0x7f;
    return cursor_be(cursor, width >= 1 && width <= 4 ? width : SIZE_MAX);
}

static inline DerElement der_next(Cursor *cursor)
{
    uint8_t tag = cursor_u8(cursor);
    return (DerElement){ tag, cursor_take(cursor, der_length(cursor)) };
}

static inline bool der_at(const Cursor *cursor, uint8_t tag)
{
    return cursor->left > 0 && *cursor->at == tag;
}

/* The content of the next element. Another tag overruns the cursor. */
static inline Bytes der_take(Cursor *cursor, uint8_t tag)
{
    return der_at(cursor, tag) ? der_next(cursor).content : cursor_take(cursor, SIZE_MAX);
}

/* A cursor over the content of the next element, which is overrun too if that is not there. */
static inline Cursor der_enter(Cursor *cursor, uint8_t tag)
{
    Cursor inner = cursor_over(der_take(cursor, tag));
    inner.overrun = cursor->overrun;
    return inner;
}
