#include "node/flow/record.h"

#define SWAP_SIDES(pair)                               \
    do {                                               \
        __typeof__(*(pair)) first = (pair)[TO_SERVER]; \
        (pair)[TO_SERVER] = (pair)[TO_CLIENT];         \
        (pair)[TO_CLIENT] = first;                     \
    } while (0)

Content *visit_content(Visit *visit)
{
    FlowRecord *record = visit->record;
    if (record->content)
        return record->content;
    Content *content = pool_alloc(visit->setup->pool, sizeof *content);
    if (!content) {
        visit_count(visit, COUNT_STREAM_MEMCAP, 1);
        return NULL;
    }
    *content = (Content){
        .depth = visit->setup->settings->depth,
        .first_speaker = visit->direction,
        .recognising = true,
        .reading = true,
    };
    session_init(&content->session, visit->app, &record->flow.ends);
    return record->content = content;
}

void visit_drop_content(Visit *visit)
{
    Pool *pool = visit->setup->pool;
    Content *content = g_steal_pointer(&visit->record->content);
    if (!content)
        return;
    session_stop(&content->session);
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++) {
        stream_release(&content->halves[side].stream, pool, UINT64_MAX);
        store_clear(&content->halves[side].urgent, pool);
    }
    pool_release(pool, content, sizeof *content);
}

void visit_reverse(Visit *visit)
{
    FlowRecord *record = visit->record;
    record->flow.ends = ends_toward(&record->flow.ends, TO_CLIENT);
    SWAP_SIDES(record->ports);
    SWAP_SIDES(record->seen);
    SWAP_SIDES(record->history.tcp_flags);
    SWAP_SIDES(record->state.packets);
    SWAP_SIDES(record->state.bytes);
    SWAP_SIDES(record->state.side_proto);
    record->flow.reversed = record->state.reversed = !record->flow.reversed;
    if (record_is_tcp(record))
        tcp_reverse(record->tcp);
    if (record->content) {
        SWAP_SIDES(record->content->halves);
        record->content->first_speaker = direction_opposite(record->content->first_speaker);
    }
    visit->direction = direction_opposite(visit->direction);
}
