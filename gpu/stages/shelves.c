#include "gpu/stages/shelves.h"

static uint8_t shelf_for(Shelves *shelves, const Index *index, const Filter *filter)
{
    if (filter->reach == 0 || filter->algorithm != FILTER_QGRAM ||
        qgram_table_size(filter) > SHELF_TABLE_SIZE)
        return SHELF_MIXED;
    uint32_t offset = (uint32_t)((const uint8_t *)filter - (const uint8_t *)index);
    for (uint32_t shelf = SHELF_MIXED + 1; shelf < SHELF_COUNT; shelf++) {
        if (shelves->filters[shelf] == 0 || shelves->filters[shelf] == offset) {
            shelves->filters[shelf] = offset;
            return (uint8_t)shelf;
        }
    }
    return SHELF_MIXED;
}

/* The long buffers are among the first, so they are not the ones to go without. */
Shelves shelves_for(const Index *index)
{
    Shelves shelves = { 0 };
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        for (uint32_t view = 0; view < VIEW_COUNT; view++) {
            uint32_t plan = index->plans[view][buffer];
            for (uint32_t which = 0; which < PLAN_FILTERS && plan; which++)
                shelves.of[view][buffer][which] =
                    shelf_for(&shelves, index, &INDEX_TABLE(index, KeyPlan, plan)->filters[which]);
        }
    }
    return shelves;
}
