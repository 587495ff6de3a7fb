/* Finds, among many rules that each list a few IPv4 addresses, those that list a given one. */
#pragma once

#include <glib.h>

#include "proto/program.h"

enum { ADDRESS_PREFIX_BITS = 14, ADDRESS_BUCKETS = 1 << ADDRESS_PREFIX_BITS };

typedef struct {
    Range32 range; /* within one bucket */
    uint32_t rule;
} ListedRange;

/* All zeros is an empty index. */
typedef struct {
    GArray *ranges;   /* of ListedRange, by bucket */
    uint32_t *starts; /* of each bucket in `ranges`, and of the end */
} AddressIndex;

/* Whether the set has only IPv4 addresses, and so few that an index pays. */
bool address_set_is_narrow(const Program *program, uint32_t set);

void address_index_add(AddressIndex *index, const Program *program, uint32_t set, uint32_t rule);
/* Call it once, between the last addition and the first search. */
void address_index_seal(AddressIndex *index);
void address_index_clear(AddressIndex *index);

/* The ranges among which any that holds `address` is. */
static inline Run address_index_near(const AddressIndex *index, uint32_t address)
{
    if (!index->starts)
        return (Run){ 0 };
    const uint32_t *start = &index->starts[address >> (32 - ADDRESS_PREFIX_BITS)];
    return (Run){ start[0], start[1] - start[0] };
}
