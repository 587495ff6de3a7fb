#include "node/app/http/text.h"

Bytes take_word(Bytes *text)
{
    *text = trim_start(*text);
    size_t length = 0;
    while (length < text->length && !is_space(text->at[length]))
        length++;
    return take_bytes(text, length);
}

Bytes take_until(Bytes *text, const char *stops)
{
    size_t length = text->length;
    for (; *stops; stops++)
        length = find_byte(bytes_head(*text, length), (uint8_t)*stops);
    return take_bytes(text, length);
}

bool take_number(Bytes *text, unsigned base, uint64_t *number)
{
    size_t length = 0;
    for (*number = 0; length < text->length; length++) {
        unsigned digit = (unsigned)g_ascii_xdigit_value((char)text->at[length]);
        if (digit >= base)
            break;
        if (*number > INT64_MAX / 16)
            return false;
        *number = *number * base + digit;
    }
    return take_bytes(text, length).length > 0;
}

bool contains_nocase(Bytes text, Bytes word)
{
    for (; text.length >= word.length; text = bytes_after(text, 1))
        if (text_starts_with(text, word))
            return true;
    return false;
}

bool is_token(Bytes text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!g_ascii_isalnum(text.at[i]) && find_byte(BYTES("-_!#$%&'*+.^`|~"), text.at[i]) == 15)
            return false;
    return true;
}

/* Up to the next semicolon outside quotes, which is dropped. */
static Bytes take_parameter(Bytes *value)
{
    bool quoted = false;
    size_t length = 0;
    for (; length < value->length && (quoted || value->at[length] != ';'); length++) {
        if (quoted && value->at[length] == '\\')
            length++;
        else if (value->at[length] == '"')
            quoted = !quoted;
    }
    Bytes parameter = take_bytes(value, length);
    take_bytes(value, 1);
    return trim(parameter);
}

bool find_parameter(Bytes value, Bytes name, Bytes *found)
{
    while (value.length > 0) {
        Bytes parameter = take_parameter(&value);
        if (!text_starts_with(parameter, name))
            continue;
        *found = bytes_after(parameter, name.length);
        if (found->length >= 2 && found->at[0] == '"' && found->at[found->length - 1] == '"')
            *found = (Bytes){ found->at + 1, found->length - 2 };
        return true;
    }
    return false;
}
