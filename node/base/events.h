/*
 * The malformations that picket raises, under the names that rules use for them:
 * `decode-event:ipv4.trunc_pkt` is "decoder.ipv4.trunc_pkt", `stream-event:x` is "stream.x", and
 * `app-layer-event:http.x` is "http.x". An event of scope PACKET is raised on a packet, and one of scope
 * TRANSACTION is a span of BUF_APP_EVENT.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { SCOPE_PACKET, SCOPE_TRANSACTION } EventScope;

/* clang-format off */
#define EVENTS(ROW) \
    /* decoding */ \
    ROW(IPV4_TRUNC_PKT, PACKET, "decoder.ipv4.trunc_pkt") \
    \
    /* streams and protocol detection */ \
    ROW(MISMATCH_PROTOCOL, PACKET, "applayer_mismatch_protocol_both_directions") \
    \
    /* HTTP */ \
    ROW(HTTP_MISSING_HOST_HEADER, TRANSACTION, "http.missing_host_header") \
    \
    /* other applications */ \
    ROW(DNS_MALFORMED_DATA, TRANSACTION, "dns.malformed_data")
/* clang-format on */

#define AS_ENUMERATOR(id, scope, name) EVENT_##id,
typedef enum { EVENTS(AS_ENUMERATOR) EVENT_COUNT } Event;
#undef AS_ENUMERATOR

typedef struct {
    EventScope scope;
    const char *name;
} EventInfo;

const EventInfo *event_info(Event event);

/* The first few distinct events of a packet or a transaction. All zeros is empty. */
typedef struct {
    uint16_t count;
    uint16_t of[7];
} EventList;

static inline bool event_list_has(const EventList *list, Event event)
{
    for (unsigned i = 0; i < list->count; i++)
        if (list->of[i] == event)
            return true;
    return false;
}

static inline void event_list_add(EventList *list, Event event)
{
    if (list->count < sizeof list->of / sizeof *list->of && !event_list_has(list, event))
        list->of[list->count++] = (uint16_t)event;
}
