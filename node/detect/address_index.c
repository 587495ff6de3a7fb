#include "node/detect/address_index.h"

enum { HOST_BITS = 32 - ADDRESS_PREFIX_BITS, MAX_EXTRA_BUCKETS = 48 };

bool address_set_is_narrow(const Program *program, uint32_t set)
{
    if (set == SET_ANY || program_address_sets(program)[set].v6.count > 0)
        return false;
    Run run = program_address_sets(program)[set].v4;
    const Range32 *ranges = program_ranges32(program) + run.first;
    uint32_t extra = 0;
    for (uint32_t i = 0; i < run.count; i++)
        extra += (ranges[i].high - ranges[i].low) >> HOST_BITS;
    return extra <= MAX_EXTRA_BUCKETS;
}

void address_index_add(AddressIndex *index, const Program *program, uint32_t set, uint32_t rule)
{
    if (!index->ranges)
        index->ranges = g_array_new(false, false, sizeof(ListedRange));
    Run run = program_address_sets(program)[set].v4;
    for (uint32_t i = 0; i < run.count; i++) {
        Range32 range = program_ranges32(program)[run.first + i];
        for (uint32_t bucket = range.low >> HOST_BITS; bucket <= range.high >> HOST_BITS; bucket++) {
            uint32_t low = bucket << HOST_BITS, high = low + ((1U << HOST_BITS) - 1);
            ListedRange part = { { MAX(range.low, low), MIN(range.high, high) }, rule };
            g_array_append_val(index->ranges, part);
        }
    }
}

/* A counting sort by bucket. */
void address_index_seal(AddressIndex *index)
{
    if (!index->ranges)
        return;
    g_autoptr(GArray) unsorted = g_array_copy(index->ranges);
    const ListedRange *ranges = (const ListedRange *)unsorted->data;
    index->starts = g_new0(uint32_t, ADDRESS_BUCKETS + 1);
    for (unsigned i = 0; i < unsorted->len; i++)
        index->starts[ranges[i].range.low >> HOST_BITS]++;
    for (unsigned bucket = 1; bucket <= ADDRESS_BUCKETS; bucket++)
        index->starts[bucket] += index->starts[bucket - 1];
    for (unsigned i = 0; i < unsorted->len; i++)
        g_array_index(index->ranges, ListedRange, --index->starts[ranges[i].range.low >> HOST_BITS]) =
            ranges[i];
}

void address_index_clear(AddressIndex *index)
{
    g_clear_pointer(&index->ranges, g_array_unref);
    g_clear_pointer(&index->starts, g_free);
}
