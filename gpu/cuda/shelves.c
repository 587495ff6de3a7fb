#include "gpu/cuda/shelves.h"

#include "gpu/filter/keys.h"

static void add_plan(const Index *index, uint32_t plan, uint32_t shelves[SHELF_COUNT])
{
    const Filter *filter = &INDEX_TABLE(index, KeyPlan, plan)->filters[FILTER_WHOLE];
    if (filter->reach == 0 || filter->algorithm != FILTER_QGRAM ||
        qgram_table_size(filter) > SHELF_TABLE_SIZE)
        return;
    uint32_t offset = (uint32_t)((const uint8_t *)filter - (const uint8_t *)index), shelf = SHELF_MIXED + 1;
    while (shelf < SHELF_COUNT && shelves[shelf] && shelves[shelf] != offset)
        shelf++;
    if (shelf < SHELF_COUNT)
        shelves[shelf] = offset;
}

void shelves_choose(const Index *index, uint32_t shelves[SHELF_COUNT])
{
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        for (uint32_t view = 0; view < VIEW_COUNT && buffer_is_long(buffer); view++)
            if (index->plans[view][buffer])
                add_plan(index, index->plans[view][buffer], shelves);
}
