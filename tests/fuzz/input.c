#include "tests/fuzz/input.h"

#include <jansson.h>
#include <sys/mman.h>
#include <unistd.h>

#include "net/log.h"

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

Bytes line_take(Bytes *text)
{
    return take_until(text, BYTES("\n"));
}

bool parts_next(Parts *parts)
{
    Bytes part = { 0 };
    while (part.length == 0 && parts->rest.length > 0)
        part = part_take(&parts->rest);
    g_free((void *)g_steal_pointer(&parts->body.at));
    if (part.length == 0)
        return false;
    uint8_t *copy = g_malloc(MAX(part.length - 1, 1));
    parts->kind = part.at[0];
    parts->body = (Bytes){ memcpy(copy, part.at + 1, part.length - 1), part.length - 1 };
    return true;
}

/* From a byte to the next of its like is often one line, one item of a list, or one level of nesting. */
static Bytes period_at(Bytes input, size_t start)
{
    const uint8_t *at = input.at + start, *next = memchr(at + 1, *at, input.length - start - 1);
    return (Bytes){ at, next ? next - at : 1 };
}

GByteArray *input_stretch(Bytes input)
{
    enum { ONE_IN = 128, FEWEST_BITS = 9, MOST_BITS = 17 };
    g_autoptr(GBytes) block = g_bytes_new_static(input.at, input.length);
    if (input.length == 0 || g_bytes_hash(block) % ONE_IN != 0)
        return NULL;
    g_autoptr(GRand) random = g_rand_new_with_seed(g_bytes_hash(block));
    size_t start = g_rand_int(random) % input.length;
    size_t end = start + (1U << g_rand_int_range(random, FEWEST_BITS, MOST_BITS + 1));
    Bytes period = period_at(input, start);
    if (g_rand_boolean(random))
        period = bytes_head(period, g_rand_int_range(random, 1, 3));
    GByteArray *stretched = g_byte_array_append(g_byte_array_new(), input.at, start);
    while (stretched->len < end)
        g_byte_array_append(stretched, period.at, period.length);
    return g_byte_array_append(stretched, period.at, input.length - start);
}

char *text_of(Bytes bytes)
{
    return g_strndup(bytes.length ? (const char *)bytes.at : "", bytes.length);
}

int inputs_add(GArray *inputs, Bytes content)
{
    Input input = { g_strdup("input"), memfd_create("input", MFD_CLOEXEC) };
    g_assert_cmpint(pwrite(input.fd, content.at, content.length, 0), ==, content.length);
    g_array_append_val(inputs, input);
    return input.fd;
}

GArray *inputs_of(Bytes content)
{
    GArray *inputs = inputs_new();
    inputs_add(inputs, content);
    return inputs;
}

char *path_of(const GArray *inputs)
{
    return g_strdup_printf("/proc/self/fd/%d", g_array_index(inputs, Input, 0).fd);
}

void assert_json_lines(Bytes text)
{
    while (text.length > 0) {
        Bytes line = line_take(&text);
        json_error_t error = { 0 };
        json_auto_t *record =
            json_loadb((const char *)line.at, line.length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
        if (!json_is_object(record))
            g_error("%s: %.*s", error.text, (int)line.length, (const char *)line.at);
    }
}

static void drop_message(G_GNUC_UNUSED void *context, G_GNUC_UNUSED LogLevel level, const char *text)
{
    g_assert_true(g_utf8_validate(text, -1, NULL));
}

void assert_messages_from_now(void)
{
    log_set_writer(drop_message, NULL);
}
