/* JSON as aligned text for people. Whatever a node sent is made safe for a terminal on the way. */
#pragma once

#include <jansson.h>

typedef enum {
    AS_TEXT, /* also a plain number, or yes and no */
    AS_HASH, /* its first digits */
    AS_SIZE,
    AS_RATE,
    AS_SECONDS,
    AS_MILLISECONDS,
    AS_COUNTS, /* an object's members that are not 0 */
} CellFormat;

typedef struct {
    const char *heading; /* NULL ends the columns */
    const char *key;
    CellFormat format;
} Column;

/* One line for each object of the array `rows`, under the headings. */
void print_table(const Column *columns, const json_t *rows);
/* One line for each column that `object` has a member for. */
void print_details(const Column *columns, const json_t *object);

/* The caller frees each. What is missing or null shows as "-". */
char *format_value(const json_t *value, CellFormat format);
char *printable(const char *text);
