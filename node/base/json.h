/*
 * Appends JSON to a string, for records that are written at the rate of traffic.
 * `key` is trusted ASCII, or NULL inside an array and at the top. The result is always valid UTF-8.
 */
#pragma once

#include <glib.h>

#include "node/base/instant.h"
#include "proto/address.h"
#include "proto/bytes.h"

/* Values without their keys, for the functions below. The last two are plain text, and no JSON. */
void append_string(GString *out, Bytes bytes);
void append_base64(GString *out, Bytes bytes);
void append_time(GString *out, Instant time);
void append_decimal(GString *out, uint64_t number, size_t least_digits);
void append_address(GString *out, const Address *address, bool ipv6);

/* Lengthens the string, and returns where the new bytes go. GLib's own appends cost a call each. */
static inline char *text_extend(GString *out, size_t count)
{
    size_t start = out->len;
    if (G_UNLIKELY(start + count >= out->allocated_len))
        g_string_set_size(out, start + count);
    out->len = start + count;
    out->str[out->len] = '\0';
    return out->str + start;
}

static inline void text_append(GString *out, Bytes bytes)
{
    if (bytes.length > 0)
        memcpy(text_extend(out, bytes.length), bytes.at, bytes.length);
}

/* Inline, so that the length of a literal key is known and its copy is a move or two. */
__attribute__((always_inline)) static inline void json_begin_value(GString *out, const char *key)
{
    int last = out->len > 0 ? out->str[out->len - 1] : '\n';
    bool follows = last != '{' && last != '[' && last != ':' && last != '\n';
    size_t length = key ? strlen(key) : 0;
    char *at = text_extend(out, follows + (key ? length + 3 : 0));
    if (follows)
        *at++ = ',';
    if (key) {
        *at = '"';
        at = mempcpy(at + 1, key, length);
        at[0] = '"';
        at[1] = ':';
    }
}

static inline void json_open_object(GString *out, const char *key)
{
    json_begin_value(out, key);
    *text_extend(out, 1) = '{';
}

static inline void json_close_object(GString *out)
{
    *text_extend(out, 1) = '}';
}

static inline void json_open_array(GString *out, const char *key)
{
    json_begin_value(out, key);
    *text_extend(out, 1) = '[';
}

static inline void json_close_array(GString *out)
{
    *text_extend(out, 1) = ']';
}

/* A byte that is not part of valid UTF-8 is written as the text \xNN. */
static inline void json_put_bytes(GString *out, const char *key, Bytes bytes)
{
    json_begin_value(out, key);
    append_string(out, bytes);
}

static inline void json_put_text(GString *out, const char *key, const char *text)
{
    json_put_bytes(out, key, bytes_of_text(text));
}

static inline void json_put_base64(GString *out, const char *key, Bytes bytes)
{
    json_begin_value(out, key);
    append_base64(out, bytes);
}

/* A key that is not trusted. Its value follows, with a NULL key. */
static inline void json_put_key(GString *out, const char *key)
{
    json_put_text(out, NULL, key);
    *text_extend(out, 1) = ':';
}

static inline void json_put_number(GString *out, const char *key, uint64_t number)
{
    json_begin_value(out, key);
    append_decimal(out, number, 1);
}

static inline void json_put_bool(GString *out, const char *key, bool value)
{
    json_begin_value(out, key);
    text_append(out, value ? BYTES("true") : BYTES("false"));
}

/* In local time, as EVE has it: 2024-01-31T12:00:00.000000+0000 */
static inline void json_put_time(GString *out, const char *key, Instant time)
{
    json_begin_value(out, key);
    append_time(out, time);
}

/* As EVE has it: IPv6 with all 32 digits. */
static inline void json_put_address(GString *out, const char *key, const Address *address, bool ipv6)
{
    json_begin_value(out, key);
    *text_extend(out, 1) = '"';
    append_address(out, address, ipv6);
    *text_extend(out, 1) = '"';
}

/* Members or elements that are JSON already. */
static inline void json_put_raw_bytes(GString *out, Bytes json)
{
    json_begin_value(out, NULL);
    text_append(out, json);
}

static inline void json_put_raw(GString *out, const char *json)
{
    json_put_raw_bytes(out, bytes_of_text(json));
}
