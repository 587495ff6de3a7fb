#include "node/rules/tables.h"

#include <string.h>

#include "proto/error.h"
#include "proto/large.h"

enum { TABLE_ALIGNMENT = 16 };

void tables_init(Tables *tables)
{
#define AS_SIZE(id, Type, name) [id] = sizeof(Type),
    static const unsigned element_sizes[] = { PROGRAM_TABLES(AS_SIZE) };
#undef AS_SIZE
    for (Table table = 0; table < TABLE_COUNT; table++)
        tables->of[table] = g_array_new(FALSE, TRUE, element_sizes[table]);
}

void tables_clear(Tables *tables)
{
    for (Table table = 0; table < TABLE_COUNT; table++)
        g_array_unref(tables->of[table]);
}

Run tables_add(Tables *tables, Table table, const void *elements, size_t count)
{
    Run run = { .first = tables_count(tables, table), .count = (uint32_t)count };
    g_array_append_vals(tables->of[table], elements, run.count);
    return run;
}

static size_t table_size(GArray *table)
{
    return (size_t)table->len * g_array_get_element_size(table);
}

GBytes *tables_flatten(const Tables *tables, GError **error)
{
    Program header = { 0 };
    size_t size = sizeof header;
    for (Table table = 0; table < TABLE_COUNT; table++) {
        size = (size + TABLE_ALIGNMENT - 1) / TABLE_ALIGNMENT * TABLE_ALIGNMENT;
        header.tables[table] = (Run){ .first = (uint32_t)size, .count = tables_count(tables, table) };
        size += table_size(tables->of[table]);
    }
    size += BATCH_PADDING;
    if (size > INT32_MAX) {
        g_set_error(error, PICKET_ERROR, ERROR_FAILED,
                    "the rules and their lists compile to more than 2 GiB");
        return NULL;
    }

    header.size = (uint32_t)size;
    uint8_t *block = large_alloc0(size);
    memcpy(block, &header, sizeof header);
    for (Table table = 0; table < TABLE_COUNT; table++)
        if (header.tables[table].count > 0)
            memcpy(block + header.tables[table].first, tables->of[table]->data,
                   table_size(tables->of[table]));
    return g_bytes_new_take(block, size);
}
