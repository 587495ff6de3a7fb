/* Which of an index's filters get their table copied to shared memory. */
#pragma once

#include "gpu/stages/job.h"

Shelves shelves_for(const Index *index);

PORTABLE uint32_t qgram_table_size(const Filter *filter)
{
    return (uint32_t)sizeof(uint16_t) << (16 - filter->qgram.shift);
}
