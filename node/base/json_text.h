/* Text from anywhere as a string of jansson's, which refuses what is not UTF-8. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* NULL gives null. */
static inline json_t *json_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}
