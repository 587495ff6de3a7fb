/* Pieces of text on their way to the logs. */
#pragma once

#include <glib.h>

#include "proto/bytes.h"

typedef struct {
    size_t offset;
    uint32_t length;     /* with its line break */
    uint8_t log;         /* in OutputSettings.logs */
    uint8_t kind;        /* this and the rest are for an annex; see annex.h */
    uint8_t direction;   /* Direction */
    const void *subject; /* a Transaction, or NULL */
} LogLine;

typedef struct {
    GString *text;
    GArray *list; /* of LogLine */
} LogLines;

/* Some that follow each other. */
typedef struct {
    const LogLines *lines;
    uint32_t first, end;
} LineRun;

LogLines log_lines_new(void);
void log_lines_clear(LogLines *lines);
void log_lines_reset(LogLines *lines);

/* Makes a line of the text that was appended since the last, and adds its line break. */
void log_lines_close(LogLines *lines, LogLine line);

static inline const LogLine *log_lines_at(const LogLines *lines, uint32_t index)
{
    return &g_array_index(lines->list, LogLine, index);
}

/* Without its line break. */
static inline Bytes line_bytes(const LogLines *lines, const LogLine *line)
{
    return (Bytes){ (const uint8_t *)lines->text->str + line->offset, line->length - 1 };
}
