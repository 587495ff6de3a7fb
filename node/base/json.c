#include "node/base/json.h"

#include <time.h>

static void separate(GString *out)
{
    if (out->len > 0 && !strchr("{[:\n", out->str[out->len - 1]))
        g_string_append_c(out, ',');
}

static void begin_value(GString *out, const char *key)
{
    separate(out);
    if (!key)
        return;
    g_string_append_c(out, '"');
    g_string_append(out, key);
    g_string_append(out, "\":");
}

void json_open_object(GString *out, const char *key)
{
    begin_value(out, key);
    g_string_append_c(out, '{');
}

void json_close_object(GString *out)
{
    g_string_append_c(out, '}');
}

void json_open_array(GString *out, const char *key)
{
    begin_value(out, key);
    g_string_append_c(out, '[');
}

void json_close_array(GString *out)
{
    g_string_append_c(out, ']');
}

static bool is_plain(uint8_t byte)
{
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

/* Appends the first character of `bytes`, which is not plain, and returns its length. */
static size_t append_special(GString *out, Bytes bytes)
{
    static const char named[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *text = (const char *)bytes.at;
    const char *found = memchr(named, *text, sizeof named - 1);
    if (found) {
        g_string_append_c(out, '\\');
        g_string_append_c(out, letters[found - named]);
    } else if (*bytes.at < 0x80) {
        g_string_append_printf(out, "\\u%04x", *bytes.at);
    } else if (!g_unichar_validate(g_utf8_get_char_validated(text, (gssize)bytes.length))) {
        g_string_append_printf(out, "\\\\x%02x", *bytes.at);
    } else {
        gssize length = g_utf8_next_char(text) - text;
        g_string_append_len(out, text, length);
        return (size_t)length;
    }
    return 1;
}

void json_put_bytes(GString *out, const char *key, Bytes bytes)
{
    begin_value(out, key);
    g_string_append_c(out, '"');
    while (bytes.length > 0) {
        size_t plain = 0;
        while (plain < bytes.length && is_plain(bytes.at[plain]))
            plain++;
        g_string_append_len(out, (const char *)bytes.at, (gssize)plain);
        bytes = bytes_after(bytes, plain ? plain : append_special(out, bytes));
    }
    g_string_append_c(out, '"');
}

void json_put_text(GString *out, const char *key, const char *text)
{
    json_put_bytes(out, key, bytes_of_text(text));
}

void json_put_key(GString *out, const char *key)
{
    json_put_text(out, NULL, key);
    g_string_append_c(out, ':');
}

/* g_string_append_printf() allocates twice a call, which would be most of a record's cost. */
static void append_decimal(GString *out, uint64_t number, size_t least_digits)
{
    char digits[20];
    size_t count = 0;
    for (; number > 0 || count < least_digits; number /= 10)
        digits[sizeof digits - ++count] = (char)('0' + number % 10);
    g_string_append_len(out, digits + sizeof digits - count, (gssize)count);
}

void json_put_number(GString *out, const char *key, uint64_t number)
{
    begin_value(out, key);
    append_decimal(out, number, 1);
}

void json_put_bool(GString *out, const char *key, bool value)
{
    begin_value(out, key);
    g_string_append(out, value ? "true" : "false");
}

void json_put_time(GString *out, const char *key, Instant time)
{
    time_t seconds = MAX(time, 0) / SECOND;
    struct tm local = { 0 };
    localtime_r(&seconds, &local);
    char text[40];

    begin_value(out, key);
    g_string_append_len(out, text, (gssize)strftime(text, sizeof text, "\"%Y-%m-%dT%H:%M:%S.", &local));
    append_decimal(out, (uint64_t)(MAX(time, 0) % SECOND), 6);
    g_string_append_len(out, text, (gssize)strftime(text, sizeof text, "%z\"", &local));
}

void json_put_address(GString *out, const char *key, const Address *address, bool ipv6)
{
    static const char hex[] = "0123456789abcdef";
    begin_value(out, key);
    g_string_append_c(out, '"');
    for (size_t i = 0; i < (ipv6 ? 16 : 4); i++) {
        if (i > 0 && (!ipv6 || i % 2 == 0))
            g_string_append_c(out, ipv6 ? ':' : '.');
        if (ipv6) {
            g_string_append_c(out, hex[address->bytes[i] >> 4]);
            g_string_append_c(out, hex[address->bytes[i] & 0xf]);
        } else {
            append_decimal(out, address->bytes[i], 1);
        }
    }
    g_string_append_c(out, '"');
}

void json_put_raw(GString *out, const char *json)
{
    separate(out);
    g_string_append(out, json);
}
