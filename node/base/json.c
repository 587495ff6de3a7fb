#include "node/base/json.h"

#include <openssl/evp.h>
#include <time.h>

#include "node/base/zone.h"
#include "proto/json_plain.h"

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

void append_string(GString *out, Bytes bytes)
{
    *text_extend(out, 1) = '"';
    while (bytes.length > 0) {
        size_t plain = json_plain_length(bytes);
        text_append(out, bytes_head(bytes, plain));
        bytes = bytes_after(bytes, plain ? plain : append_special(out, bytes));
    }
    *text_extend(out, 1) = '"';
}

void append_base64(GString *out, Bytes bytes)
{
    size_t length = (bytes.length + 2) / 3 * 4;
    char *at = text_extend(out, length + 2);
    EVP_EncodeBlock((uint8_t *)at + 1, bytes.at, (int)bytes.length);
    at[0] = at[length + 1] = '"';
}

void append_decimal(GString *out, uint64_t number, size_t least_digits)
{
    size_t count = 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        count++;
    count = MAX(count, least_digits);
    for (char *at = text_extend(out, count); count > 0; number /= 10)
        at[--count] = (char)('0' + number % 10);
}

enum { OFFSET_LOCAL = INT32_MIN }; /* whatever the C library says */

static struct tm split_time(time_t seconds, int32_t offset_s)
{
    struct tm parts = { 0 };
    if (offset_s == OFFSET_LOCAL) {
        localtime_r(&seconds, &parts);
    } else {
        gmtime_r(&(time_t){ seconds + offset_s }, &parts);
        parts.tm_gmtoff = offset_s;
    }
    return parts;
}

/* The text around a time's microseconds. */
typedef struct {
    time_t seconds;
    int32_t offset_s;
    uint8_t before_length, after_length;
    char before[32], after[14];
} Stamp;

/* localtime_r() takes a lock that all threads share, so each keeps the seconds that it has lately written. */
static const Stamp *stamp_of(time_t seconds)
{
    static _Thread_local Stamp stamps[64];
    Stamp *stamp = &stamps[(size_t)seconds % G_N_ELEMENTS(stamps)];
    int32_t offset_s = zone_adopted() ? zone_offset_s(zone_adopted(), seconds) : OFFSET_LOCAL;
    if (stamp->seconds != seconds || stamp->offset_s != offset_s || stamp->before_length == 0) {
        struct tm local = split_time(seconds, offset_s);
        stamp->seconds = seconds;
        stamp->offset_s = offset_s;
        stamp->before_length =
            (uint8_t)strftime(stamp->before, sizeof stamp->before, "\"%Y-%m-%dT%H:%M:%S.", &local);
        stamp->after_length = (uint8_t)strftime(stamp->after, sizeof stamp->after, "%z\"", &local);
    }
    return stamp;
}

void append_time(GString *out, Instant time)
{
    const Stamp *stamp = stamp_of(MAX(time, 0) / SECOND);
    text_append(out, (Bytes){ (const uint8_t *)stamp->before, stamp->before_length });
    append_decimal(out, (uint64_t)(MAX(time, 0) % SECOND), 6);
    text_append(out, (Bytes){ (const uint8_t *)stamp->after, stamp->after_length });
}

void append_address(GString *out, const Address *address, bool ipv6)
{
    static const char hex[] = "0123456789abcdef";
    for (size_t i = 0; i < (ipv6 ? 16 : 4); i++) {
        if (i > 0 && (!ipv6 || i % 2 == 0))
            *text_extend(out, 1) = ipv6 ? ':' : '.';
        if (ipv6) {
            char *at = text_extend(out, 2);
            at[0] = hex[address->bytes[i] >> 4];
            at[1] = hex[address->bytes[i] & 0xf];
        } else {
            append_decimal(out, address->bytes[i], 1);
        }
    }
}
