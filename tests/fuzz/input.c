#include "tests/fuzz/input.h"

#include <jansson.h>
#include <sys/mman.h>
#include <unistd.h>

static Bytes take_until(Bytes *input, Bytes separator)
{
    const uint8_t *end =
        input->length ? memmem(input->at, input->length, separator.at, separator.length) : NULL;
    Bytes taken = bytes_head(*input, end ? (size_t)(end - input->at) : input->length);
    *input = bytes_after(*input, taken.length + separator.length);
    return taken;
}

Bytes part_take(Bytes *input)
{
    return take_until(input, BYTES(PART_SEPARATOR));
}

bool parts_next(Parts *parts)
{
    Bytes part = { 0 };
    while (part.length == 0 && parts->rest.length > 0)
        part = part_take(&parts->rest);
    g_free((void *)parts->body.at);
    if (part.length == 0)
        return false;
    uint8_t *copy = g_malloc(MAX(part.length - 1, 1));
    parts->kind = part.at[0];
    parts->body = (Bytes){ memcpy(copy, part.at + 1, part.length - 1), part.length - 1 };
    return true;
}

char *text_of(Bytes bytes)
{
    return g_strndup(bytes.length ? (const char *)bytes.at : "", bytes.length);
}

GArray *inputs_of(Bytes content)
{
    Input input = { g_strdup("input"), memfd_create("input", MFD_CLOEXEC) };
    g_assert_cmpint(pwrite(input.fd, content.at, content.length, 0), ==, content.length);
    return g_array_append_vals(inputs_new(), &input, 1);
}

void assert_json_lines(Bytes text)
{
    while (text.length > 0) {
        Bytes line = take_until(&text, BYTES("\n"));
        json_error_t error = { 0 };
        json_auto_t *record =
            json_loadb((const char *)line.at, line.length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
        if (!json_is_object(record))
            g_error("%s: %.*s", error.text, (int)line.length, (const char *)line.at);
    }
}
