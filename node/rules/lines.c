#include "node/rules/lines.h"

#include "proto/byte_order_mark.h"

Lines lines_of(const BundleEntry *entry)
{
    Bytes bytes = { g_bytes_get_data(entry->content, NULL), g_bytes_get_size(entry->content) };
    bool has_line_feed = bytes.length > 0 && memchr(bytes.at, '\n', bytes.length);
    return (Lines){
        .own = g_string_new(NULL),
        .file = entry->name,
        .rest = bytes,
        .line_end = has_line_feed ? '\n' : '\r',
    };
}

void lines_clear(Lines *lines)
{
    g_string_free(lines->own, TRUE);
}

static Bytes cut_line(Bytes *rest, char line_end)
{
    const uint8_t *end = memchr(rest->at, line_end, rest->length);
    Bytes line = bytes_head(*rest, end ? (size_t)(end - rest->at) : rest->length);
    *rest = bytes_after(*rest, line.length + 1);
    return line;
}

/* One line of the file, less the blanks at its end. Files that were joined have a mark in the middle too. */
static Bytes take_line(Lines *lines)
{
    Bytes line = cut_line(&lines->rest, lines->line_end);
    lines->taken++;
    while (line.length > 0 && g_ascii_isspace(line.at[line.length - 1]))
        line.length--;
    return bytes_after_order_mark(line);
}

static bool goes_on(const Lines *lines, Bytes line)
{
    return line.length > 0 && line.at[line.length - 1] == '\\' && lines->rest.length > 0;
}

/* One `#` is enough for a continued line whose further parts are indented. */
static void skip_comment(Lines *lines, Bytes line)
{
    while (goes_on(lines, line) && (lines->rest.at[0] == ' ' || lines->rest.at[0] == '\t'))
        line = take_line(lines);
}

static Bytes join_parts(Lines *lines, Bytes line)
{
    g_string_truncate(lines->own, 0);
    for (; goes_on(lines, line); line = take_line(lines))
        g_string_append_len(lines->own, (const char *)line.at, (gssize)line.length - 1);
    g_string_append_len(lines->own, (const char *)line.at, (gssize)line.length);
    return (Bytes){ (const uint8_t *)lines->own->str, lines->own->len };
}

char *lines_edit(Lines *lines)
{
    if (lines_in_entry(lines))
        g_string_append_len(g_string_truncate(lines->own, 0), (const char *)lines->text.at,
                            (gssize)lines->text.length);
    /* A zero byte would hide the rest of the line. */
    char *text = lines->own->str, *end = text + lines->own->len;
    for (char *at = text; (at = memchr(at, '\0', end - at));)
        *at = '?';
    return text;
}

bool lines_next(Lines *lines)
{
    while (lines->rest.length > 0) {
        Bytes line = take_line(lines);
        lines->number = lines->taken;
        while (line.length > 0 && g_ascii_isspace(line.at[0]))
            line = bytes_after(line, 1);
        if (line.length == 0 || line.at[0] == '#') {
            skip_comment(lines, line);
            continue;
        }
        lines->text = goes_on(lines, line) ? join_parts(lines, line) : line;
        return true;
    }
    return false;
}

size_t lines_bound(const Lines *lines)
{
    size_t count = 0;
    for (Bytes rest = lines->rest; rest.length > 0;)
        count += cut_line(&rest, lines->line_end).length > 0;
    return count;
}
