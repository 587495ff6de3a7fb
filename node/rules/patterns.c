/* Patterns that a buffer or a transform rules out. A rule with one could never match, so it is refused. */
#include "node/rules/options.h"

static bool has_class(const uint8_t *pattern, size_t length, GAsciiType class)
{
    for (size_t i = 0; i < length; i++)
        if (g_ascii_table[pattern[i]] & class)
            return true;
    return false;
}

static void change_case(uint8_t *pattern, size_t length, char (*change)(char))
{
    for (size_t i = 0; i < length; i++)
        pattern[i] = (uint8_t)change((char)pattern[i]);
}

const char *check_lowercase(uint8_t *pattern, size_t length, G_GNUC_UNUSED bool nocase)
{
    return has_class(pattern, length, G_ASCII_UPPER) ? "has no capitals; write the content in lower case"
                                                     : NULL;
}

const char *check_uppercase(uint8_t *pattern, size_t length, G_GNUC_UNUSED bool nocase)
{
    return has_class(pattern, length, G_ASCII_LOWER) ? "has only capitals; write the content in upper case"
                                                     : NULL;
}

const char *check_host(uint8_t *pattern, size_t length, bool nocase)
{
    return nocase ? "is always in lower case; leave out nocase" : check_lowercase(pattern, length, nocase);
}

const char *check_method(uint8_t *pattern, size_t length, G_GNUC_UNUSED bool nocase)
{
    uint8_t first = pattern[0], last = pattern[length - 1];
    return first == ' ' || first == '\t' || last == ' ' || last == '\t'
               ? "has no blanks; leave them out of the content"
               : NULL;
}

const char *check_md5_text(uint8_t *pattern, size_t length, G_GNUC_UNUSED bool nocase)
{
    change_case(pattern, length, g_ascii_tolower);
    size_t digits = 0;
    while (digits < length && g_ascii_isxdigit(pattern[digits]))
        digits++;
    return length != 32 || digits != length ? "has 32 hex digits, and so must the content" : NULL;
}

const char *check_fingerprint(uint8_t *pattern, size_t length, G_GNUC_UNUSED bool nocase)
{
    change_case(pattern, length, g_ascii_tolower);
    return length != 59 || !memchr(pattern, ':', length)
               ? "has 20 hex bytes with colons between, and so must the content"
               : NULL;
}

const char *check_serial(uint8_t *pattern, size_t length, G_GNUC_UNUSED bool nocase)
{
    change_case(pattern, length, g_ascii_toupper);
    return length > 2 && !memchr(pattern, ':', length)
               ? "has colons between its bytes, and so must the content"
               : NULL;
}

const char *check_no_whitespace(uint8_t *pattern, size_t length, G_GNUC_UNUSED bool nocase)
{
    return has_class(pattern, length, G_ASCII_SPACE) ? "leaves no white space, but the content has some"
                                                     : NULL;
}

const char *check_single_whitespace(uint8_t *pattern, size_t length, G_GNUC_UNUSED bool nocase)
{
    for (size_t i = 1; i < length; i++)
        if (g_ascii_isspace(pattern[i - 1]) && g_ascii_isspace(pattern[i]))
            return "leaves no run of white space, but the content has one";
    return NULL;
}
