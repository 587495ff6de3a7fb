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

/* The two stages of bringing a flow into the cache, which pay when done for many packets in turn. */
static inline void flow_index_prefetch_slot(const FlowIndex *index, uint64_t hash)
{
    if (index->slots)
        __builtin_prefetch(&index->slots[hash & (index->size - 1)]);
}

static inline void flow_index_prefetch_flow(const FlowIndex *index, uint64_t hash)
{
    enum { CACHE_LINE = 64 };
    const IndexSlot *slot = index->slots ? &index->slots[hash & (index->size - 1)] : NULL;
    if (slot && slot->record && slot->hash == hash)
        for (size_t at = 0; at < sizeof(FlowRecord) + sizeof(Tcp); at += CACHE_LINE)
            __builtin_prefetch((const char *)slot->record + at);
}
