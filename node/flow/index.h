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

enum { MAX_PREFETCHED = 32 };

/* Starts to bring the flows of these keys into the cache, so that the waits for them overlap. */
void flow_index_prefetch(const FlowIndex *index, const FlowKey *keys, size_t count);
