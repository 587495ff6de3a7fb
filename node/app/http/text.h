/* The lexical pieces of HTTP, as leniently as servers and Suricata read them. */
#pragma once

#include "node/parse/pieces.h"

/* With the vertical tab, which GLib leaves out. */
static inline bool is_space(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline Bytes trim_start(Bytes text)
{
    while (text.length > 0 && is_space(text.at[0]))
        text = (Bytes){ text.at + 1, text.length - 1 };
    return text;
}

static inline Bytes trim_end(Bytes text)
{
    while (text.length > 0 && is_space(text.at[text.length - 1]))
        text.length--;
    return text;
}

static inline Bytes trim(Bytes text)
{
    return trim_end(trim_start(text));
}

static inline Bytes without_line_break(Bytes line)
{
    while (line.length > 0 && (line.at[line.length - 1] == '\n' || line.at[line.length - 1] == '\r'))
        line.length--;
    return line;
}

/* Removes and returns the first `count` bytes, or all. */
static inline Bytes take_bytes(Bytes *text, size_t count)
{
    Bytes taken = bytes_head(*text, count);
    *text = bytes_after(*text, count);
    return taken;
}

/* The place of the first such byte, or the length. */
static inline size_t find_byte(Bytes text, uint8_t byte)
{
    const uint8_t *found = text.length ? memchr(text.at, byte, text.length) : NULL;
    return found ? (size_t)(found - text.at) : text.length;
}

/* Removes and returns a line with its line feed, or all. */
static inline Bytes take_line(Bytes *text)
{
    return take_bytes(text, find_byte(*text, '\n') + 1);
}

static inline bool ends_line(Bytes text)
{
    return text.length > 0 && text.at[text.length - 1] == '\n';
}

/* Removes and returns the next word, and drops the space before it. */
Bytes take_word(Bytes *text);

/* Removes and returns what comes before the first of `stops`, or all. */
Bytes take_until(Bytes *text, const char *stops);

/* Removes the digits at the start. Returns false if there are none, or they overflow 63 bits. */
bool take_number(Bytes *text, unsigned base, uint64_t *number);

bool contains_nocase(Bytes text, Bytes word);

/* RFC 9110 5.6.2 */
bool is_token(Bytes text);

/*
 * Finds a parameter of a value such as `form-data; name="a"` (RFC 9110 5.6.6). `name` ends with the `=`.
 * The result is without its quotes, but keeps its backslashes.
 */
bool find_parameter(Bytes value, Bytes name, Bytes *found);
