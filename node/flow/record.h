/* What the files of this folder share: a flow as the table keeps it, and one packet's visit to it. */
#pragma once

#include "node/flow/history.h"
#include "node/flow/stream.h"
#include "node/flow/tcp.h"
#include "node/session/session.h"

/* The bytes of one side of a TCP flow, and how far its two readers have come. */
typedef struct {
    Stream stream;
    uint64_t parsed;    /* the parser has had all before this offset */
    uint64_t inspected; /* raw windows have covered all before this offset */
    Store urgent;       /* of uint64_t, rising: the offsets of bytes that were taken out of band */
    bool flush;         /* the next raw window is due, however short */
    bool at_depth;      /* it takes no more bytes */
    bool unrecognised;  /* no protocol starts as it does */
} Half;

/* Made at a flow's first payload. Over UDP the halves are unused. */
typedef struct {
    Session session;
    uint32_t depth;
    uint8_t first_speaker; /* Direction */
    bool recognising;      /* the protocol is not yet chosen */
    bool reading;          /* recognition or a parser still wants bytes */
    bool encrypted;        /* no more raw windows are cut */
    Half halves[2];
} Content;

typedef struct FlowRecord {
    Flow flow;
    FlowState state;
    uint64_t hash, scope;    /* as in its FlowKey */
    uint16_t ports[2];       /* likewise, the client's first */
    bool seen[2];            /* by Direction: a packet of its own has gone that way */
    bool just_recognised[2]; /* by Direction: no packet has gone that way since its protocol was settled */
    bool carried_payload;
    bool had_bad_syn;    /* so its handshake was captured, but left out for its checksum */
    bool passed;         /* by `stream.midstream-policy`: its packets give no moments */
    bool ended;          /* it is out of the index, and waits for its turn among the deadlines */
    uint32_t last_frame; /* the low bits of its latest packet's number */
    PoolAccount account; /* of its content, its transactions and its clear text */
    Instant deadline;
    FlowHistory history;
    union {
        Content *content;                /* while open; may be NULL */
        struct FlowRecord *next_retired; /* afterwards */
    };
    Tcp tcp[]; /* one for a TCP flow, else none */
} FlowRecord;

/* A packet's work on its flow, or the work of the flow's end. */
typedef struct {
    const FlowTableSetup *setup;
    AppContext *app;
    FlowRecord *record;
    Packet *packet;      /* NULL at the flow's end */
    Direction direction; /* the packet's; see visit_reverse() */
} Visit;

static inline bool record_is_tcp(const FlowRecord *record)
{
    return record->flow.ends.ip_proto == IPPROTO_TCP;
}

static inline size_t record_size(uint8_t ip_proto)
{
    return sizeof(FlowRecord) + (ip_proto == IPPROTO_TCP ? sizeof(Tcp) : 0);
}

/* The memory that its end would free. */
static inline size_t record_held(const FlowRecord *record)
{
    return record_size(record->flow.ends.ip_proto) + (size_t)MAX(record->account.bytes, 0);
}

/* As `flow:established` means it. */
static inline bool record_is_established(const FlowRecord *record)
{
    return record_is_tcp(record) ? tcp_was_established(record->tcp)
                                 : record->seen[TO_SERVER] && record->seen[TO_CLIENT];
}

static inline void visit_count(const Visit *visit, Counter counter, uint64_t amount)
{
    counters_raise(visit->setup->counters, counter, amount);
}

static inline void visit_raise(const Visit *visit, Event event)
{
    if (visit->packet)
        event_list_add(&visit->packet->header.events, event);
}

/* Gives the flow its content if it has none. Returns NULL at the memory cap, which it counts. */
Content *visit_content(Visit *visit);
/* Frees the flow's content, if any, and retires its transactions. */
void visit_drop_content(Visit *visit);

/* Makes the flow's client its server, and turns the visit's direction with it. No parser may have run. */
void visit_reverse(Visit *visit);
