/*
 * Appends JSON to a string, for records that are written at the rate of traffic.
 * `key` is trusted ASCII, or NULL inside an array and at the top. The result is always valid UTF-8.
 */
#pragma once

#include <glib.h>

#include "node/base/instant.h"
#include "proto/address.h"
#include "proto/bytes.h"

void json_open_object(GString *out, const char *key);
void json_close_object(GString *out);
void json_open_array(GString *out, const char *key);
void json_close_array(GString *out);

/* A byte that is not part of valid UTF-8 is written as the text \xNN. */
void json_put_bytes(GString *out, const char *key, Bytes bytes);
void json_put_text(GString *out, const char *key, const char *text);
/* A key that is not trusted. Its value follows, with a NULL key. */
void json_put_key(GString *out, const char *key);
void json_put_number(GString *out, const char *key, uint64_t number);
void json_put_bool(GString *out, const char *key, bool value);
/* In local time, as EVE has it: 2024-01-31T12:00:00.000000+0000 */
void json_put_time(GString *out, const char *key, Instant time);
/* As EVE has it: IPv6 with all 32 digits. */
void json_put_address(GString *out, const char *key, const Address *address, bool ipv6);
/* Members or elements that are JSON already. */
void json_put_raw(GString *out, const char *json);
