#include "node/flow/eviction.h"

#include "node/base/prefetch.h"

enum {
    MAX_SAMPLE = 8,
    SEARCH_LENGTH = 4096, /* a kind so rare that its sample takes more visits has a smaller one */
    FETCHED_AHEAD = 8,
};

/* Neighbours in the agenda are of one age, so the tour leaps. Any odd leap visits all of a power of two. */
#define TOUR_LEAP UINT64_C(0x9e3779b97f4a7c15)

static bool is_over(const FlowRecord *record)
{
    return record->ended || (record_is_tcp(record) && !record->content && tcp_is_over(record->tcp));
}

static unsigned kind_of(const FlowRecord *record)
{
    unsigned size = MIN(g_bit_storage(record_held(record)) / 2, FLOW_SIZES - 1);
    return record_is_established(record) ? FLOW_SIZES + size : size;
}

static bool is_idler(const FlowRecord *record, const FlowRecord *other)
{
    return (int32_t)(record->last_frame - other->last_frame) < 0;
}

static void end_tour(Eviction *eviction)
{
    Headcount *headcount = &eviction->headcount;
    for (unsigned kind = 0; kind < FLOW_KINDS; kind++)
        if (headcount->kinds[kind].held > headcount->kinds[eviction->kind].held)
            eviction->kind = kind;
    size_t affordable = headcount->kinds[eviction->kind].flows * SEARCH_LENGTH / headcount->flows;
    eviction->sample = (unsigned)CLAMP(affordable, 1, MAX_SAMPLE);
    *headcount = (Headcount){ 0 };
}

/* Returns whether the flow is of the kind that is to give way. */
static bool survey(Eviction *eviction, const FlowRecord *record, size_t flow_count)
{
    Headcount *headcount = &eviction->headcount;
    unsigned kind = kind_of(record);
    headcount->kinds[kind].flows++;
    headcount->kinds[kind].held += record_held(record);
    if (++headcount->flows >= flow_count)
        end_tour(eviction);
    return eviction->sample > 0 && kind == eviction->kind;
}

static size_t place_after(size_t place, size_t leaps, size_t count)
{
    return (place + leaps * TOUR_LEAP) & ((UINT64_C(1) << g_bit_storage(count)) - 1);
}

PREFETCHER fetch_ahead(const Agenda *agenda, size_t place, size_t count)
{
    size_t near = place_after(place, FETCHED_AHEAD, count), far = place_after(near, FETCHED_AHEAD, count);
    if (far < count)
        __builtin_prefetch(agenda_at(agenda, far));
    if (near < count)
        prefetch(agenda_at(agenda, near)->record, sizeof(FlowRecord) + sizeof(Tcp));
}

static const FlowRecord *visit_next(Eviction *eviction, const Agenda *agenda)
{
    size_t count = agenda_count(agenda);
    do {
        eviction->place = place_after(eviction->place, 1, count);
        fetch_ahead(agenda, eviction->place, count);
    } while (eviction->place >= count);
    return agenda_at(agenda, eviction->place)->record;
}

size_t eviction_choose(Eviction *eviction, const Agenda *agenda)
{
    size_t count = agenda_count(agenda), victim = 0;
    for (unsigned met = 0; met == 0 || met < eviction->sample;) {
        const FlowRecord *record = visit_next(eviction, agenda);
        if (is_over(record))
            return eviction->place;
        unsigned former_kind = eviction->kind;
        bool is_candidate = survey(eviction, record, count);
        if (eviction->kind != former_kind)
            met = 0;
        if (is_candidate && (met++ == 0 || is_idler(record, agenda_at(agenda, victim)->record)))
            victim = eviction->place;
    }
    return victim;
}
