/* Finds a flow by its key: open addressing with the hashes in the slots, so that a miss reads no flow. */
#pragma once

#include "node/flow/key.h"
#include "node/flow/record.h"

typedef struct {
    uint64_t hash;
    FlowRecord *record; /* NULL in a free slot */
} IndexSlot;

/* All zeros is an empty index. It does not own the flows. */
typedef struct {
    IndexSlot *slots;
    size_t size, count; /* the size is a power of two */
} FlowIndex;

void flow_index_clear(FlowIndex *index, Pool *pool);

/* Sets `direction` to that in which the key runs, if the flow is there. */
FlowRecord *flow_index_find(const FlowIndex *index, const FlowKey *key, Direction *direction);

/* Makes room for one more flow. Returns false at the memory cap. */
bool flow_index_reserve(FlowIndex *index, Pool *pool);
void flow_index_insert(FlowIndex *index, FlowRecord *record);
void flow_index_remove(FlowIndex *index, const FlowRecord *record);

/* Where the search for a key begins, or NULL. */
static inline const IndexSlot *flow_index_home(const FlowIndex *index, const FlowKey *key)
{
    return index->slots ? &index->slots[key->hash & (index->size - 1)] : NULL;
}

/* The flow that a key most likely names, found without reading it; or NULL. */
static inline const FlowRecord *flow_index_guess(const FlowIndex *index, const FlowKey *key)
{
    if (!index->slots)
        return NULL;
    size_t mask = index->size - 1, at = key->hash & mask;
    while (index->slots[at].record && index->slots[at].hash != key->hash)
        at = (at + 1) & mask;
    return index->slots[at].record;
}
