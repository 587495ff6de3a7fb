#include "node/output/lines.h"

LogLines log_lines_new(void)
{
    return (LogLines){ g_string_new(NULL), g_array_new(false, false, sizeof(LogLine)) };
}

void log_lines_clear(LogLines *lines)
{
    g_string_free(lines->text, true);
    g_array_unref(lines->list);
}

void log_lines_reset(LogLines *lines)
{
    g_string_truncate(lines->text, 0);
    g_array_set_size(lines->list, 0);
}

void log_lines_close(LogLines *lines, LogLine line)
{
    const LogLine *last = lines->list->len ? log_lines_at(lines, lines->list->len - 1) : NULL;
    g_string_append_c(lines->text, '\n');
    line.offset = last ? last->offset + last->length : 0;
    line.length = (uint32_t)(lines->text->len - line.offset);
    g_array_append_val(lines->list, line);
}
