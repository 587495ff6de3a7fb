/*
 * A batch: the units that rules are evaluated against, in one flat block linked by offsets.
 * The same little-endian bytes go to the CPU, to the GPU and on the wire.
 *
 *     BatchHeader | bytes of the spans | BATCH_PADDING zeros | Unit[unit_count] | Span[span_count]
 */
#pragma once

#include "proto/address.h"
#include "proto/buffers.h"

enum {
    MATCHER_VERSION = 1,      /* of the batch, the report and the meaning of a compiled rule */
    BATCH_MAX_SIZE = 4 << 20, /* the size of a pooled buffer */
    BATCH_MAX_UNITS = 1 << 15,
    BATCH_MAX_SPANS = 1 << 17,
    BATCH_MAX_SPAN_SUM = 16 << 20, /* spans may overlap, so their sum has a cap of its own */
    BATCH_PADDING = 64,            /* a kernel may read this far before and after any span */
};

/* In each pair, a unit has at most one bit set, so a rule's demands on them are one mask. */
enum {
    UNIT_IPV4 = 1 << 0,
    UNIT_IPV6 = 1 << 1,
    UNIT_TO_SERVER = 1 << 2, /* also set for a packet with no flow */
    UNIT_TO_CLIENT = 1 << 3,
    UNIT_ESTABLISHED = 1 << 4,
    UNIT_NOT_ESTABLISHED = 1 << 5,
    UNIT_HAS_PORTS = 1 << 6,  /* TCP, UDP or SCTP with a whole header */
    UNIT_HAS_PACKET = 1 << 7, /* clear when a flow's end or change of protocol is the occasion */
    UNIT_FIRST = 1 << 8, /* clear when the packet and its windows are repeated for a further transaction */
};

/*
 * What there is to inspect on the occasion of one packet: its payload and headers, the stream windows that
 * fall due, and one side of at most one transaction.
 */
typedef struct {
    Address source, destination;
    uint16_t source_port, destination_port;
    uint16_t flags; /* UNIT_* */
    uint8_t ip_proto;
    uint8_t app_proto; /* AppProto */
    uint16_t payload_size;
    uint16_t span_count;
    uint32_t first_span; /* units own consecutive runs of the span table, in order */
} Unit;

enum {
    SPAN_FRESH = 1 << 0,   /* new in this unit. A rule matches only if it reads a fresh span */
    SPAN_CONTEXT = 1 << 1, /* a transaction's buffer, repeated only for rules that also have raw contents */
    SPAN_ABSENT = 1 << 2,  /* the buffer is known to be missing; for `absent` */
    SPAN_UNFINISHED = 1 << 3, /* a number or a body that may still grow */
};

/* A unit's spans of one buffer are next to each other. */
typedef struct {
    uint32_t offset; /* from the start of the batch */
    uint32_t length;
    uint32_t base; /* for a window of a body or file: how many bytes came before it */
    uint16_t unit;
    uint8_t buffer; /* Buffer */
    uint8_t flags;  /* SPAN_* */
} Span;

typedef struct {
    uint32_t version;                  /* MATCHER_VERSION */
    uint32_t size;                     /* of the whole batch */
    uint32_t unit_count, units_offset; /* both tables are aligned to 16 bytes */
    uint32_t span_count, spans_offset;
    uint8_t reserved[BATCH_PADDING - 24];
} BatchHeader;

static_assert(sizeof(Unit) == 48 && sizeof(Span) == 16 && sizeof(BatchHeader) == BATCH_PADDING,
              "the layout is the same on host, device and wire");

PORTABLE const Unit *batch_units(const BatchHeader *batch)
{
    return (const Unit *)((const uint8_t *)batch + batch->units_offset);
}

PORTABLE const Span *batch_spans(const BatchHeader *batch)
{
    return (const Span *)((const uint8_t *)batch + batch->spans_offset);
}

PORTABLE const uint8_t *batch_span_bytes(const BatchHeader *batch, const Span *span)
{
    return (const uint8_t *)batch + span->offset;
}

/* The buffers that a unit has a span of, and a fresh one. */
typedef struct {
    BufferSet present, fresh;
} UnitBuffers;

PORTABLE UnitBuffers unit_buffers(const BatchHeader *batch, const Unit *unit)
{
    const Span *spans = batch_spans(batch) + unit->first_span;
    uint64_t present_low = 0, present_high = 0, fresh_low = 0, fresh_high = 0;
    for (uint32_t i = 0; i < unit->span_count; i++) {
        uint64_t bit = UINT64_C(1) << spans[i].buffer % 64, low = spans[i].buffer < 64 ? bit : 0,
                 high = bit ^ low;
        uint64_t if_fresh = spans[i].flags & SPAN_FRESH ? UINT64_MAX : 0;
        present_low |= low;
        present_high |= high;
        fresh_low |= low & if_fresh;
        fresh_high |= high & if_fresh;
    }
    UnitBuffers buffers = { { { present_low, present_high } }, { { fresh_low, fresh_high } } };
    return buffers;
}

/*
 * The one gate for a batch that a peer sent: `size` bytes at `batch`, which is aligned to 16. Returns what is
 * wrong with it, or NULL if every engine can safely read it.
 */
const char *batch_check(const BatchHeader *batch, size_t size);
