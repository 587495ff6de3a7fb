#include "node/shard/json_check.h"

#include <glib.h>

enum { MAX_DEPTH = 32 };

/* Each of these passes over what it is named for, and returns false if that is not next. */

static bool pass_one_of(Bytes *text, const char *set)
{
    bool is_next = text->length > 0 && text->at[0] && strchr(set, text->at[0]);
    *text = bytes_after(*text, is_next);
    return is_next;
}

static bool pass_word(Bytes *text, Bytes word)
{
    bool is_next = bytes_start_with(*text, word);
    *text = bytes_after(*text, is_next ? word.length : 0);
    return is_next;
}

static bool pass_digits(Bytes *text)
{
    size_t count = 0;
    while (count < text->length && g_ascii_isdigit(text->at[count]))
        count++;
    *text = bytes_after(*text, count);
    return count > 0;
}

static bool pass_number(Bytes *text)
{
    pass_word(text, BYTES("-"));
    if (!pass_word(text, BYTES("0")) && !pass_digits(text))
        return false;
    if (pass_word(text, BYTES(".")) && !pass_digits(text))
        return false;
    if (!pass_one_of(text, "eE"))
        return true;
    pass_one_of(text, "+-");
    return pass_digits(text);
}

static bool pass_escape(Bytes *text)
{
    if (!pass_word(text, BYTES("\\u")))
        return pass_word(text, BYTES("\\")) && pass_one_of(text, "\"\\/bfnrt");
    for (int i = 0; i < 4; i++)
        if (!pass_one_of(text, "0123456789abcdefABCDEF"))
            return false;
    return true;
}

static bool pass_string(Bytes *text)
{
    if (!pass_word(text, BYTES("\"")))
        return false;
    do {
        size_t plain = 0;
        while (plain < text->length && text->at[plain] >= ' ' && text->at[plain] != '"' &&
               text->at[plain] != '\\')
            plain++;
        *text = bytes_after(*text, plain);
        if (pass_word(text, BYTES("\"")))
            return true;
    } while (pass_escape(text));
    return false;
}

static bool pass_value(Bytes *text, unsigned depth);

/* From after the opening bracket. */
static bool pass_items(Bytes *text, bool have_keys, unsigned depth)
{
    Bytes bracket = have_keys ? BYTES("}") : BYTES("]");
    if (pass_word(text, bracket))
        return true;
    do {
        if (have_keys && !(pass_string(text) && pass_word(text, BYTES(":"))))
            return false;
        if (depth == MAX_DEPTH || !pass_value(text, depth + 1))
            return false;
    } while (pass_word(text, BYTES(",")));
    return pass_word(text, bracket);
}

static bool pass_value(Bytes *text, unsigned depth)
{
    if (bytes_start_with(*text, BYTES("\"")))
        return pass_string(text);
    if (pass_word(text, BYTES("{")))
        return pass_items(text, true, depth);
    if (pass_word(text, BYTES("[")))
        return pass_items(text, false, depth);
    return pass_word(text, BYTES("true")) || pass_word(text, BYTES("false")) ||
           pass_word(text, BYTES("null")) || pass_number(text);
}

bool json_is_compact_object(Bytes text)
{
    return g_utf8_validate_len((const char *)text.at, text.length, NULL) && pass_word(&text, BYTES("{")) &&
           pass_items(&text, true, 0) && text.length == 0;
}
