/*
 * One worker's flows. The table takes packets in order, tracks and reassembles, runs the parsers, and tells
 * an observer of each moment at which there is something to inspect.
 */
#pragma once

#include "node/decode/host_policy.h"
#include "node/flow/settings.h"
#include "node/parse/parser.h"

/* The part of a flow that detection and output see. */
typedef struct Flow {
    Endpoints ends;     /* from the client to the server */
    uint64_t id;        /* EVE's flow_id */
    uint64_t parent_id; /* of an FTP data connection, from when it is recognised; else 0 */
    Instant start;
    uint16_t vlans[MAX_VLANS];
    uint8_t vlan_count;
    uint8_t interface;            /* that its first packet came on */
    uint8_t icmp_type, icmp_code; /* of its first packet */
    bool reversed;                /* client and server have changed places since that packet */
    bool alerted;                 /* this too belongs to detection: a rule has matched that may alert */
    bool passed;                  /* this and `marks` belong to detection; the table clears the store */
    Store marks;
    struct Flow *counterpart; /* its clear text if it is decrypted, and the other way round; else NULL */
} Flow;

/* The parts of a flow that change, as they stand at one moment. Arrays are by Direction. */
typedef struct {
    uint64_t packets[2], bytes[2];
    uint32_t stream_size[2]; /* as the keyword counts; set only with `has_stream` */
    bool has_stream;
    bool decrypted;         /* the moment is of the clear text; see node/flow/inner.h */
    bool reversed;          /* as Flow.reversed was at the time */
    uint8_t app_proto;      /* AppProto, as are the next three */
    uint8_t side_proto[2];  /* what each side was recognised as */
    uint8_t original_proto; /* before an upgrade, else APP_NONE */
    uint8_t expected_proto; /* what an upgrade announced, else APP_NONE */
} FlowState;

/* The ends as a packet in that direction has them. */
static inline Endpoints ends_toward(const Endpoints *ends, Direction direction)
{
    if (direction == TO_SERVER)
        return *ends;
    return (Endpoints){ ends->destination, ends->source,   ends->destination_port,
                        ends->source_port, ends->ip_proto, ends->ipv6 };
}

/* The direction of a packet with the ends `packet`, in the connection that has `ends`. */
static inline Direction ends_direction(const Endpoints *ends, const Endpoints *packet)
{
    return packet->source_port == ends->source_port && address_equal(&packet->source, &ends->source)
               ? TO_SERVER
               : TO_CLIENT;
}

/* From the client to the server, as they were at the time of `state`. */
static inline Endpoints flow_ends(const Flow *flow, const FlowState *state)
{
    return ends_toward(&flow->ends, flow->reversed == state->reversed ? TO_SERVER : TO_CLIENT);
}

typedef enum {
    CAUSE_PACKET,
    CAUSE_FLUSH,   /* before a change of protocol, or as encryption starts */
    CAUSE_TIMEOUT, /* the flow ends */
} Cause;

enum { MOMENT_MAX_WINDOWS = 16 };

/* Valid during the observer's call. */
typedef struct {
    Cause cause;
    Position position; /* never before that of an earlier moment; a flush shares its packet's */
    Instant time;
    const Packet *packet; /* NULL unless the cause is a packet */
    Flow *flow;           /* NULL for a packet that has none; the rest is then zero */
    const FlowState *state;
    AppContext *app;
    Direction direction;
    bool established;
    bool first;          /* the flow's first packet in this direction */
    bool recognised;     /* the packet has made a protocol known, or shown that there is none */
    bool streamed;       /* the packet's payload went into the stream */
    bool payload_hidden; /* the packet's payload is not to be inspected: it is encrypted or tunnelled */
    bool has_steps;      /* if false, flow_next_step() would find none */
    bool is_last;        /* it only tells that the flow is over; see FlowTableSetup.tells_ends */
    unsigned window_count;
    Bytes windows[MOMENT_MAX_WINDOWS]; /* of the raw stream in this direction, due now */
} Moment;

typedef void FlowObserver(void *context, const Moment *moment);

/*
 * Memory is short: the observer finishes with all that it was told, and releases all that has retired. No
 * later moment is before `reached`.
 */
typedef void FlowSettler(void *context, Position reached);

typedef struct FlowTable FlowTable;

typedef struct {
    const FlowSettings *settings;
    const AppSettings *app_settings;
    const HostPolicy *host_policy;
    BufferSet wanted;      /* the buffers that the rules read */
    uint64_t event_protos; /* as in AppContext */
    bool records_files;    /* likewise */
    bool tells_ends;       /* each flow gets a last moment */
    Pool *pool;
    Counters *counters;
    FlowObserver *observe;
    FlowSettler *settle;
    void *context;
} FlowTableSetup;

/* Borrows all that `setup` points to. */
FlowTable *flow_table_new(const FlowTableSetup *setup);
/*
 * Drops open and retired flows without a moment. What flow_table_take_retired() gave must be released first.
 */
void flow_table_free(FlowTable *table);

/*
 * Each packet gives a moment, whether or not it has a flow, unless `stream.midstream-policy` passes it. Flows
 * whose deadline it passes end before it.
 */
void flow_table_take(FlowTable *table, Packet *const *packets, size_t count);

/* Ends the flows whose deadline is before `clock`. */
void flow_table_advance(FlowTable *table, Instant clock);

/*
 * Ends the flow that is next by first packet, at the end of the input. Returns false once none is left. The
 * first call frees the flows that have no further moment, so nothing may name an open flow by then.
 */
bool flow_table_end_next(FlowTable *table);

/*
 * For the observer, which sets the two `wanted` sets of `step` and calls this until it returns false: fills
 * in the next step that is due in the moment's direction.
 */
bool flow_next_step(const Moment *moment, Step *step);

/*
 * For the observer: repeats the buffers of the oldest transaction that is unfinished in this direction, if
 * any.
 */
bool flow_recall_step(const Moment *moment, Step *step);

/* Flows and transactions that are over stay in memory, since batches that are out still name them. */
typedef struct {
    Flow *flows;
    Transaction *transactions;
} Retired;

/* All that retired since the last call. Never call it from the observer. */
Retired flow_table_take_retired(FlowTable *table);
/* From the observer, only with the pool charged to nobody: see pool_charge(). */
void flow_table_release(FlowTable *table, Retired retired);
