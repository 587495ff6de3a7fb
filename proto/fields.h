/*
 * The encoding of messages, records and the state file: a run of fields, each `tag u8 | length u32 | value`.
 * A field that is zero or empty is left out, and a tag that the reader does not know is passed over, so a
 * later release can add fields. A schema ties the tags to the members of a struct.
 */
#pragma once

#include <glib.h>

#include "proto/bytes.h"

typedef enum {
    FIELD_NUMBER, /* uint64_t; big-endian, 1 to 8 bytes */
    FIELD_FIXED,  /* a key, a hash or the like, of exactly the member's size */
    FIELD_TEXT,   /* a char array; what is read is made safe to print */
    FIELD_BYTES,  /* Bytes, borrowed from what was decoded */
} FieldKind;

typedef struct {
    uint8_t tag; /* 0 ends the schema */
    FieldKind kind;
    size_t offset, size;
} Field;

#define FIELD(tag, kind, Type, member)                                            \
    {                                                                             \
        tag, FIELD_##kind, offsetof(Type, member), sizeof(((Type *)NULL)->member) \
    }

void fields_append(GByteArray *out, const Field *schema, const void *source);
GBytes *fields_encode(const Field *schema, const void *source);
/* Sets the members that `bytes` has a field for; the caller zeroes the others first. */
bool fields_decode(const Field *schema, Bytes bytes, void *target);

/* A list is a run of items, each `length u32 | value`. Read it with cursor_counted(cursor, 4). */
void list_append(GByteArray *list, Bytes item);

/* Copies a stranger's text, cut to fit, with `?` for whatever is not printable UTF-8. */
void text_copy_printable(char *out, size_t size, Bytes text);

static inline Bytes bytes_of_block(GBytes *block)
{
    return (Bytes){ g_bytes_get_data(block, NULL), g_bytes_get_size(block) };
}

static inline Bytes bytes_of_array(const GByteArray *array)
{
    return (Bytes){ array->data, array->len };
}

static inline void array_append_be(GByteArray *array, uint64_t value, size_t width)
{
    uint8_t bytes[sizeof value];
    g_byte_array_append(array, bytes, bytes_put_be(bytes, value, width) - bytes);
}

static inline bool bytes_are_zero(Bytes bytes)
{
    uint8_t any = 0;
    for (size_t i = 0; i < bytes.length; i++)
        any |= bytes.at[i];
    return any == 0;
}
