/* When each flow is next to be looked at: a binary heap in the order of positions. */
#pragma once

#include "node/flow/record.h"

typedef struct {
    Position when;
    FlowRecord *record;
} Appointment;

/* All zeros is an empty agenda. */
typedef struct {
    Store heap;
} Agenda;

static inline size_t agenda_count(const Agenda *agenda)
{
    return agenda->heap.length / sizeof(Appointment);
}

/* The earliest is at index 0. */
static inline Appointment *agenda_at(const Agenda *agenda, size_t index)
{
    return (Appointment *)agenda->heap.at + index;
}

/* Makes room for one more appointment. Returns false at the memory cap. */
static inline bool agenda_reserve(Agenda *agenda, Pool *pool)
{
    return store_reserve(&agenda->heap, pool, sizeof(Appointment));
}

/* The room must have been reserved, or freed by agenda_take(). */
void agenda_add(Agenda *agenda, Appointment appointment);
Appointment agenda_take(Agenda *agenda, size_t index);

/* Keeps the first `count` appointments, which the caller may have rewritten, and puts them in order. */
void agenda_rebuild(Agenda *agenda, size_t count);
