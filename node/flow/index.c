#include "node/flow/index.h"

enum { FIRST_SIZE = 256 };

void flow_index_clear(FlowIndex *index, Pool *pool)
{
    pool_release(pool, index->slots, index->size * sizeof *index->slots);
    *index = (FlowIndex){ 0 };
}

static bool runs(const FlowKey *key, const FlowRecord *record, Direction direction)
{
    const Address *addresses[] = { &record->flow.ends.source, &record->flow.ends.destination };
    Direction back = direction_opposite(direction);
    return key->ports[0] == record->ports[direction] && key->ports[1] == record->ports[back] &&
           address_equal(&key->ends->source, addresses[direction]) &&
           address_equal(&key->ends->destination, addresses[back]);
}

FlowRecord *flow_index_find(const FlowIndex *index, const FlowKey *key, Direction *direction)
{
    if (!index->slots)
        return NULL;
    size_t mask = index->size - 1;
    for (size_t at = key->hash & mask; index->slots[at].record; at = (at + 1) & mask) {
        FlowRecord *record = index->slots[at].record;
        if (index->slots[at].hash != key->hash || record->scope != key->scope)
            continue;
        for (*direction = TO_SERVER; *direction <= TO_CLIENT; ++*direction)
            if (runs(key, record, *direction))
                return record;
    }
    return NULL;
}

static void place(FlowIndex *index, IndexSlot slot)
{
    size_t mask = index->size - 1, at = slot.hash & mask;
    while (index->slots[at].record)
        at = (at + 1) & mask;
    index->slots[at] = slot;
    index->count++;
}

bool flow_index_reserve(FlowIndex *index, Pool *pool)
{
    if (index->count < index->size / 2)
        return true;
    FlowIndex larger = { .size = MAX(2 * index->size, FIRST_SIZE) };
    larger.slots = pool_alloc0(pool, larger.size * sizeof *larger.slots);
    if (!larger.slots)
        return index->count < index->size - index->size / 4;
    for (size_t at = 0; at < index->size; at++)
        if (index->slots[at].record)
            place(&larger, index->slots[at]);
    flow_index_clear(index, pool);
    *index = larger;
    return true;
}

void flow_index_insert(FlowIndex *index, FlowRecord *record)
{
    place(index, (IndexSlot){ record->hash, record });
}

/* Later slots of the same cluster move up, so that no search has to pass a free one. */
void flow_index_remove(FlowIndex *index, const FlowRecord *record)
{
    size_t mask = index->size - 1, freed = record->hash & mask;
    while (index->slots[freed].record != record)
        freed = (freed + 1) & mask;
    for (size_t at = (freed + 1) & mask; index->slots[at].record; at = (at + 1) & mask) {
        if (((at - index->slots[at].hash) & mask) >= ((at - freed) & mask)) {
            index->slots[freed] = index->slots[at];
            freed = at;
        }
    }
    index->slots[freed].record = NULL;
    index->count--;
}
