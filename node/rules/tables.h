/* The tables of a program while they grow, and the flat block that they become. */
#pragma once

#include <glib.h>

#include "proto/program.h"

typedef struct {
    GArray *of[TABLE_COUNT];
} Tables;

void tables_init(Tables *tables);
void tables_clear(Tables *tables);

static inline uint32_t tables_count(const Tables *tables, Table table)
{
    return tables->of[table]->len;
}

/* The padding of the elements must be zero. */
Run tables_add(Tables *tables, Table table, const void *elements, size_t count);

/* A Program. Fails if its offsets would not fit. */
GBytes *tables_flatten(const Tables *tables, GError **error);
