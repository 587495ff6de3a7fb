/* A borrowed run of bytes, and a cursor for reading those that a stranger wrote. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *at;
    size_t length;
} Bytes;

/* The bytes of a string literal, without its terminator. */
#define BYTES(literal) ((Bytes){ (const uint8_t *)"" literal, sizeof(literal) - 1 })

static inline Bytes bytes_of_text(const char *text)
{
    return (Bytes){ (const uint8_t *)text, strlen(text) };
}

/* At most the first `count` bytes. */
static inline Bytes bytes_head(Bytes bytes, size_t count)
{
    return (Bytes){ bytes.at, count < bytes.length ? count : bytes.length };
}

/* What follows the first `count` bytes; empty if there are no more. */
static inline Bytes bytes_after(Bytes bytes, size_t count)
{
    size_t skipped = count < bytes.length ? count : bytes.length;
    return skipped ? (Bytes){ bytes.at + skipped, bytes.length - skipped } : bytes;
}

static inline bool bytes_equal(Bytes a, Bytes b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.at, b.at, a.length) == 0);
}

static inline bool bytes_start_with(Bytes bytes, Bytes prefix)
{
    return bytes_equal(bytes_head(bytes, prefix.length), prefix);
}

static inline bool bytes_equal_nocase(Bytes a, Bytes b)
{
    if (a.length != b.length)
        return false;
    for (size_t i = 0; i < a.length; i++) {
        uint8_t lower = a.at[i] | 0x20;
        if (a.at[i] != b.at[i] && (lower != (b.at[i] | 0x20) || lower < 'a' || lower > 'z'))
            return false;
    }
    return true;
}

/* An overrun empties the cursor and stays marked: read a whole header, then check once. */
typedef struct {
    const uint8_t *at;
    size_t left;
    bool overrun;
} Cursor;

static inline Cursor cursor_over(Bytes bytes)
{
    return (Cursor){ .at = bytes.at, .left = bytes.length };
}

static inline Bytes cursor_rest(const Cursor *cursor)
{
    return (Bytes){ cursor->at, cursor->left };
}

/* The next `count` bytes, or none after an overrun. */
static inline Bytes cursor_take(Cursor *cursor, size_t count)
{
    if (count > cursor->left) {
        cursor->left = 0;
        cursor->overrun = true;
        return (Bytes){ cursor->at, 0 };
    }
    Bytes taken = { cursor->at, count };
    if (count > 0) /* an empty cursor may be at NULL, to which C adds not even 0 */
        cursor->at += count;
    cursor->left -= count;
    return taken;
}

/* A big-endian number of 1 to 8 bytes; 0 after an overrun. */
static inline uint64_t cursor_be(Cursor *cursor, size_t width)
{
    Bytes bytes = cursor_take(cursor, width);
    uint64_t value = 0;
    if (bytes.length == width)
        for (size_t i = 0; i < width; i++)
            value = value << 8 | bytes.at[i];
    return value;
}

/* A little-endian number of 1 to 8 bytes; 0 after an overrun. */
static inline uint64_t cursor_le(Cursor *cursor, size_t width)
{
    Bytes bytes = cursor_take(cursor, width);
    uint64_t value = 0;
    if (bytes.length == width)
        for (size_t i = 0; i < width; i++)
            value |= (uint64_t)bytes.at[i] << 8 * i;
    return value;
}

static inline uint8_t cursor_u8(Cursor *cursor)
{
    return (uint8_t)cursor_be(cursor, 1);
}

/* The bytes that follow a big-endian length of `width` bytes. */
static inline Bytes cursor_counted(Cursor *cursor, size_t width)
{
    return cursor_take(cursor, cursor_be(cursor, width));
}

/* Writes a big-endian number of 1 to 8 bytes, and returns its end. */
static inline uint8_t *bytes_put_be(uint8_t *out, uint64_t value, size_t width)
{
    for (size_t i = 0; i < width; i++)
        out[i] = (uint8_t)(value >> 8 * (width - 1 - i));
    return out + width;
}
