#include "ctl/table.h"

#include "proto/fields.h"

enum { HASH_DIGITS = 12, GAP = 2 };

char *printable(const char *text)
{
    char *safe = g_malloc(strlen(text) + 1);
    text_copy_printable(safe, strlen(text) + 1, bytes_of_text(text));
    return safe;
}

static char *format_counts(const json_t *counts)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *name;
    json_t *count;
    json_object_foreach ((json_t *)counts, name, count)
        if (json_integer_value(count) != 0)
            g_string_append_printf(text, "%s%s %" JSON_INTEGER_FORMAT, text->len ? ", " : "", name,
                                   json_integer_value(count));
    return printable(text->len ? text->str : "none");
}

static char *format_number(double number, CellFormat format)
{
    g_autofree char *size = g_format_size((guint64)CLAMP(number, 0, 1e18));
    switch (format) {
    case AS_SIZE:
        return g_steal_pointer(&size);
    case AS_RATE:
        return g_strconcat(size, "/s", NULL);
    case AS_SECONDS:
        if (number >= 60 && number < 1e9)
            return g_strdup_printf("%d:%02d:%02d", (int)number / 3600, (int)number / 60 % 60,
                                   (int)number % 60);
        return g_strdup_printf("%.2f s", number);
    case AS_MILLISECONDS:
        return g_strdup_printf("%.1f ms", number);
    default:
        return g_strdup_printf("%.0f", number);
    }
}

static char *format_list(const json_t *texts)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(texts); i++)
        if (json_is_string(json_array_get(texts, i)))
            g_string_append_printf(list, "%s%s", list->len ? "," : "",
                                   json_string_value(json_array_get(texts, i)));
    return printable(list->len ? list->str : "-");
}

char *format_value(const json_t *value, CellFormat format)
{
    if (json_is_array(value))
        return format_list(value);
    if (json_is_number(value))
        return format_number(json_number_value(value), format);
    if (json_is_object(value))
        return format_counts(value);
    if (json_is_boolean(value))
        return g_strdup(json_is_true(value) ? "yes" : "no");
    g_autofree char *text = printable(json_is_string(value) ? json_string_value(value) : "-");
    return format == AS_HASH ? g_utf8_substring(text, 0, MIN(HASH_DIGITS, g_utf8_strlen(text, -1)))
                             : g_steal_pointer(&text);
}

/* `cells` holds whole rows of `count` cells. The last of a row is not padded. */
static void print_cells(const GPtrArray *cells, guint count)
{
    g_autofree glong *widths = g_new0(glong, count);
    for (guint i = 0; i < cells->len; i++)
        widths[i % count] = MAX(widths[i % count], g_utf8_strlen(cells->pdata[i], -1));
    for (guint i = 0; i < cells->len; i++) {
        int padding = (int)(widths[i % count] + GAP - g_utf8_strlen(cells->pdata[i], -1));
        if (i % count == count - 1)
            printf("%s\n", (const char *)cells->pdata[i]);
        else
            printf("%s%*s", (const char *)cells->pdata[i], padding, "");
    }
}

void print_table(const Column *columns, const json_t *rows)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (const Column *column = columns; column->heading; column++)
        g_ptr_array_add(cells, g_strdup(column->heading));
    guint count = cells->len;
    for (size_t i = 0; i < json_array_size(rows); i++)
        for (const Column *column = columns; column->heading; column++)
            g_ptr_array_add(
                cells, format_value(json_object_get(json_array_get(rows, i), column->key), column->format));
    print_cells(cells, count);
}

void print_details(const Column *columns, const json_t *object)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (const Column *column = columns; column->heading; column++) {
        const json_t *value = json_object_get(object, column->key);
        if (value) {
            g_ptr_array_add(cells, g_strdup(column->heading));
            g_ptr_array_add(cells, format_value(value, column->format));
        }
    }
    print_cells(cells, 2);
}
