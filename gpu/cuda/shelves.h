/* Which of an index's filters get their table copied to shared memory. */
#pragma once

#include "gpu/cuda/job.h"

/* Fills in DeviceTables.shelves, which is zero. */
void shelves_choose(const Index *index, uint32_t shelves[SHELF_COUNT]);

PORTABLE uint32_t qgram_table_size(const Filter *filter)
{
    return (uint32_t)sizeof(uint16_t) << (16 - filter->qgram.shift);
}
