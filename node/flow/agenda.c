#include "node/flow/agenda.h"

/* Puts an appointment into the vacant place `at`, or above it. */
static void sift_up(Agenda *agenda, size_t at, Appointment appointment)
{
    Appointment *heap = agenda_at(agenda, 0);
    for (; at > 0 && position_before(appointment.when, heap[(at - 1) / 2].when); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = appointment;
}

void agenda_add(Agenda *agenda, Appointment appointment)
{
    agenda->heap.length += sizeof appointment;
    sift_up(agenda, agenda_count(agenda) - 1, appointment);
}

/* The vacancy sinks to a leaf and the last appointment rises from there, which it rarely does far. */
Appointment agenda_take(Agenda *agenda, size_t index)
{
    Appointment *heap = agenda_at(agenda, 0), taken = heap[index];
    agenda->heap.length -= sizeof taken;
    size_t count = agenda_count(agenda);
    if (index == count)
        return taken;
    for (size_t child = 2 * index + 1; child < count; index = child, child = 2 * index + 1) {
        child += child + 1 < count && position_before(heap[child + 1].when, heap[child].when);
        heap[index] = heap[child];
    }
    sift_up(agenda, index, heap[count]);
    return taken;
}

void agenda_rebuild(Agenda *agenda, size_t count)
{
    agenda->heap.length = 0;
    for (size_t i = 0; i < count; i++)
        agenda_add(agenda, *agenda_at(agenda, i));
}
