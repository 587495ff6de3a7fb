/*
 * etcd's messages in the JSON mapping of Protocol Buffers: bytes are base64, 64-bit numbers are texts, and
 * whatever is zero, empty or false is left out. The readers take anything, and give zeros for what is amiss.
 */
#pragma once

#include "node/etcd/gateway.h"
#include "proto/bytes.h"

json_t *etcd_bytes(Bytes bytes);
json_t *etcd_number(int64_t number);

/* The `key` and `range_end` that select every key that begins with `prefix`, which ends in a slash. */
json_t *etcd_range(const char *prefix);

/* Operations of a transaction. `lease` is 0 for none. */
json_t *etcd_put(const char *key, GBytes *value, int64_t lease);
json_t *etcd_delete(const char *key);
/* A condition that holds if the key is absent, or was last written no later than `revision`. */
json_t *etcd_unchanged_since(const char *key, int64_t revision);

int64_t etcd_read_number(const json_t *message, const char *field);
GBytes *etcd_read_bytes(const json_t *message, const char *field);
int64_t etcd_read_revision(const json_t *reply);

/* The code of a line of the gateway's that is an error, with its text in `*text`; or CODE_OK. */
StatusCode etcd_read_error(const json_t *line, const char **text);
