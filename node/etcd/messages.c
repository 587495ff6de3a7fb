#include "node/etcd/messages.h"

#include <inttypes.h>

#include "proto/fields.h"

json_t *etcd_bytes(Bytes bytes)
{
    g_autofree char *text = g_base64_encode(bytes.at, bytes.length);
    return json_string(text);
}

json_t *etcd_number(int64_t number)
{
    return json_sprintf("%" PRId64, number);
}

static json_t *etcd_key(const char *key)
{
    return etcd_bytes(bytes_of_text(key));
}

json_t *etcd_range(const char *prefix)
{
    g_autofree char *end = g_strdup(prefix);
    end[strlen(end) - 1]++;
    return json_pack("{so so}", "key", etcd_key(prefix), "range_end", etcd_key(end));
}

json_t *etcd_put(const char *key, GBytes *value, int64_t lease)
{
    return json_pack("{s{so so so}}", "request_put", "key", etcd_key(key), "value",
                     etcd_bytes(value ? bytes_of_block(value) : BYTES("")), "lease", etcd_number(lease));
}

json_t *etcd_delete(const char *key)
{
    return json_pack("{s{so}}", "request_delete_range", "key", etcd_key(key));
}

json_t *etcd_unchanged_since(const char *key, int64_t revision)
{
    return json_pack("{so ss ss so}", "key", etcd_key(key), "target", "MOD", "result", "LESS", "mod_revision",
                     etcd_number(revision + 1));
}

/* The largest number is left out too, so that any that is read has a successor. */
int64_t etcd_read_number(const json_t *message, const char *field)
{
    const json_t *value = json_object_get(message, field);
    gint64 number = json_integer_value(value);
    if (json_is_string(value))
        g_ascii_string_to_signed(json_string_value(value), 10, INT64_MIN, INT64_MAX, &number, NULL);
    return number < INT64_MAX ? number : 0;
}

GBytes *etcd_read_bytes(const json_t *message, const char *field)
{
    const char *text = json_string_value(json_object_get(message, field));
    size_t length;
    uint8_t *bytes = g_base64_decode(text ? text : "", &length);
    return g_bytes_new_take(bytes, length);
}

int64_t etcd_read_revision(const json_t *reply)
{
    return etcd_read_number(json_object_get(reply, "header"), "revision");
}

/* A stream wraps its error in `error`, and before etcd 3.6 calls the code `grpc_code`. */
StatusCode etcd_read_error(const json_t *line, const char **text)
{
    const json_t *wrapped = json_object_get(line, "error");
    const json_t *error = json_is_object(wrapped) ? wrapped : line;
    int64_t code = MAX(etcd_read_number(error, "code"), etcd_read_number(error, "grpc_code"));
    const json_t *message = json_object_get(error, "message");
    *text = json_is_string(message) ? json_string_value(message) : "an error with no text";
    if (code > 0 && code <= CODE_UNAUTHENTICATED)
        return (StatusCode)code;
    return wrapped || code ? CODE_UNKNOWN : CODE_OK;
}
