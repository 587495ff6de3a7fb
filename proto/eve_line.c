#include "proto/eve_line.h"

#include <glib.h>

#include "proto/json_plain.h"

enum { MAX_DEPTH = 32, MAX_TIME_LENGTH = 40 };

/* The grammar of RFC 8259, with none of its optional white space. */

static bool take_char(Cursor *text, uint8_t wanted)
{
    return text->left > 0 && *text->at == wanted && cursor_u8(text);
}

static bool take_word(Cursor *text, Bytes word)
{
    return bytes_start_with(cursor_rest(text), word) && cursor_take(text, word.length).length > 0;
}

static bool take_digits(Cursor *text)
{
    size_t count = 0;
    while (count < text->left && g_ascii_isdigit(text->at[count]))
        count++;
    return cursor_take(text, count).length > 0;
}

static bool take_number(Cursor *text)
{
    take_char(text, '-');
    if (!(take_char(text, '0') || take_digits(text)) || (take_char(text, '.') && !take_digits(text)))
        return false;
    if (!take_char(text, 'e') && !take_char(text, 'E'))
        return true;
    if (!take_char(text, '+'))
        take_char(text, '-');
    return take_digits(text);
}

static bool take_escape(Cursor *text)
{
    uint8_t kind = cursor_u8(text);
    if (kind != 'u')
        return kind && strchr("\"\\/bfnrt", kind);
    for (int i = 0; i < 4; i++)
        if (!g_ascii_isxdigit(cursor_u8(text)))
            return false;
    return true;
}

static bool take_wide_char(Cursor *text)
{
    return g_unichar_validate(g_utf8_get_char_validated((const char *)text->at, (gssize)text->left)) &&
           cursor_take(text, (size_t)g_utf8_skip[*text->at]).length > 0;
}

static bool take_string(Cursor *text)
{
    for (bool is_sound = take_char(text, '"'); is_sound;) {
        cursor_take(text, json_plain_length(cursor_rest(text)));
        if (take_char(text, '"'))
            return true;
        is_sound = take_char(text, '\\') ? take_escape(text)
                                         : text->left > 0 && *text->at >= 0x7f && take_wide_char(text);
    }
    return false;
}

static bool take_value(Cursor *text, unsigned depth);

/* What follows the bracket that opens an object or an array. */
static bool take_items(Cursor *text, uint8_t closer, unsigned depth)
{
    if (take_char(text, closer))
        return true;
    do {
        bool has_key = closer == ']' || (take_string(text) && take_char(text, ':'));
        if (!has_key || depth == MAX_DEPTH || !take_value(text, depth + 1))
            return false;
    } while (take_char(text, ','));
    return take_char(text, closer);
}

static bool take_value(Cursor *text, unsigned depth)
{
    if (text->left > 0 && *text->at == '"')
        return take_string(text);
    if (take_char(text, '{'))
        return take_items(text, '}', depth);
    if (take_char(text, '['))
        return take_items(text, ']', depth);
    return take_word(text, BYTES("true")) || take_word(text, BYTES("false")) ||
           take_word(text, BYTES("null")) || take_number(text);
}

bool eve_line_is_sound(Bytes line)
{
    Cursor text = cursor_over(line);
    return take_char(&text, '{') && take_items(&text, '}', 0) && text.left == 0;
}

static bool take_time(GDateTime *taken, int64_t *time_us)
{
    g_autoptr(GDateTime) time = taken;
    if (time)
        *time_us = g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time);
    return time != NULL;
}

bool eve_line_time(Bytes line, int64_t *time_us)
{
    Cursor rest = cursor_over(line);
    if (!take_word(&rest, BYTES("{\"timestamp\":\"")))
        return false;
    char text[MAX_TIME_LENGTH] = "";
    memcpy(text, rest.at, MIN(rest.left, sizeof text - 1));
    text[strcspn(text, "\"")] = '\0';
    return take_time(g_date_time_new_from_iso8601(text, NULL), time_us);
}

bool time_parse(const char *text, int64_t *time_us)
{
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    return take_time(g_date_time_new_from_iso8601(text, local), time_us);
}
