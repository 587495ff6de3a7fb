/* Builds text in a block of fixed size. What does not fit is left out. */
#pragma once

#include <glib.h>

#include "proto/bytes.h"

/* All zeros is a writer that keeps nothing. */
typedef struct {
    uint8_t *at;
    size_t length, capacity;
} Writer;

#define WRITER_OVER(array) ((Writer){ .at = (array), .capacity = sizeof(array) })

static inline void write_byte(Writer *writer, uint8_t byte)
{
    if (writer->length < writer->capacity)
        writer->at[writer->length++] = byte;
}

static inline void write_bytes(Writer *writer, Bytes bytes)
{
    size_t count = MIN(bytes.length, writer->capacity - writer->length);
    if (count > 0)
        memcpy(writer->at + writer->length, bytes.at, count);
    writer->length += count;
}

static inline void write_decimal(Writer *writer, uint64_t number)
{
    uint8_t digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (uint8_t)('0' + number % 10);
    while ((number /= 10) > 0);
    while (first < sizeof digits)
        write_byte(writer, digits[first++]);
}

typedef enum { HEX_LOWER = 0, HEX_UPPER = 1 << 0, HEX_COLONS = 1 << 1 } HexStyle;

static inline void write_hex(Writer *writer, Bytes bytes, unsigned style)
{
    const char *digits = style & HEX_UPPER ? "0123456789ABCDEF" : "0123456789abcdef";
    for (size_t i = 0; i < bytes.length; i++) {
        if (i > 0 && style & HEX_COLONS)
            write_byte(writer, ':');
        write_byte(writer, (uint8_t)digits[bytes.at[i] >> 4]);
        write_byte(writer, (uint8_t)digits[bytes.at[i] & 0xf]);
    }
}

/* What was written since the writer's length was `start`. */
static inline Bytes written_since(const Writer *writer, size_t start)
{
    return bytes_after((Bytes){ writer->at, writer->length }, start);
}
