/*
 * What a protocol's parser implements. It is handed each side's bytes in order, cut anywhere, and makes
 * transactions. Detection then takes steps from them: the buffers of one side, whenever something is new.
 */
#pragma once

#include <glib.h>

#include "node/base/counters.h"
#include "node/base/events.h"
#include "node/base/memory.h"
#include "node/decode/packet.h"
#include "node/parse/records.h"
#include "node/parse/settings.h"
#include "proto/batch.h"

typedef struct Parser Parser;

/* The first member of each parser's own transaction. */
typedef struct Transaction {
    struct Transaction *next;
    const Parser *parser;
    PoolAccount *account;   /* of its flow, which outlives it */
    uint64_t id;            /* EVE's tx_id */
    EventList events;       /* the session adds them to the next step; see transaction_raise() */
    bool due[2];            /* by Direction. The parser sets it when take_step() has something new */
    bool finished[2];       /* by Direction. The parser sets it when that side will never be due again */
    uint8_t events_told[2]; /* belongs to the session */
    bool reviewed;          /* belongs to the flow's history */
    bool recorded;          /* see transaction_records_once() */
    Store decided;          /* belongs to detection; the session clears it */
} Transaction;

typedef struct {
    Bytes bytes;   /* parts may overlap or contain each other: the batch then holds those bytes once */
    uint32_t base; /* as Span.base */
    uint8_t buffer;
    uint8_t flags; /* SPAN_* */
} StepPart;

/* Field by field: the copy of a whole part would have to wait for the narrow stores that made it. */
static inline void step_part_set(StepPart *part, Buffer buffer, Bytes bytes, uint32_t base, uint8_t flags)
{
    part->bytes = bytes;
    part->base = base;
    part->buffer = (uint8_t)buffer;
    part->flags = flags;
}

enum { STEP_MAX_PARTS = 512 };

/*
 * One side of a transaction: every buffer that it has so far, with SPAN_FRESH on those that no earlier step
 * had. The parts of one buffer are next to each other. The bytes are valid until the next call on the
 * session.
 */
typedef struct {
    Transaction *transaction;
    const BufferSet *wanted;        /* there is no need to build another buffer; step_add() drops it */
    const BufferSet *wanted_absent; /* for these, say so with step_add_absent() once they cannot come */
    uint32_t progress;              /* the parser's own note of how far it was, for describe() */
    uint32_t file;                  /* which file of the transaction the file buffers are from */
    Bytes backdrop; /* optional: bytes that most parts lie in, which the batch had best take whole */
    uint32_t count;
    uint32_t dropped; /* parts that did not fit */
    StepPart parts[STEP_MAX_PARTS];
    uint64_t numbers[STEP_MAX_PARTS]; /* storage for step_add_number() */
} Step;

static inline bool step_wants(const Step *step, Buffer buffer)
{
    return buffer_set_has(step->wanted, buffer);
}

static inline void step_add_window(Step *step, Buffer buffer, Bytes bytes, uint32_t base, uint8_t flags)
{
    if (!step_wants(step, buffer))
        return;
    if (step->count == STEP_MAX_PARTS) {
        step->dropped++;
        return;
    }
    step_part_set(&step->parts[step->count++], buffer, bytes, base, flags);
}

static inline void step_add(Step *step, Buffer buffer, Bytes bytes, uint8_t flags)
{
    step_add_window(step, buffer, bytes, 0, flags);
}

static inline void step_add_number(Step *step, Buffer buffer, uint64_t number, uint8_t flags)
{
    uint64_t *stored = &step->numbers[step->count % STEP_MAX_PARTS];
    if (step->count < STEP_MAX_PARTS)
        *stored = GUINT64_TO_LE(number);
    step_add(step, buffer, (Bytes){ (const uint8_t *)stored, sizeof *stored }, flags);
}

/*
 * A step may begin with bytes of the raw stream that earlier windows had, for rules that read both those and
 * a body. Rules with only raw contents must not see them again.
 */
static inline bool step_recalls_stream(const Step *step)
{
    return step->count > 0 && step->parts[0].buffer == BUF_STREAM;
}

static inline void step_add_absent(Step *step, Buffer buffer, uint8_t flags)
{
    if (buffer_set_has(step->wanted_absent, buffer))
        step_add(step, buffer, BYTES(""), flags | SPAN_ABSENT);
}

/* What the sessions of one worker share. */
typedef struct {
    const AppSettings *settings;
    Pool *pool;
    Counters *counters;
    BufferSet wanted;              /* the buffers that the rules read */
    uint64_t event_protos;         /* a bit for each AppProto whose events some rule may name */
    bool records_files;            /* some log has "fileinfo" records */
    Instant now;                   /* the time of the packet in hand */
    Store scratch;                 /* for a parser's use within one call, and for a step's bytes */
    void *shared[APP_PROTO_COUNT]; /* a parser's state across flows; see Parser.free_shared */
    Transaction *retired;          /* over, but perhaps still named by a batch that is out */
} AppContext;

/* Adds one to the counter if the thing has happened. */
static inline void app_count(AppContext *context, Counter counter, bool happened)
{
    counters_raise(context->counters, counter, happened);
}

/* The application layer of one flow. Parsers read the first group, and set the second. */
typedef struct {
    AppContext *context;
    const Endpoints *ends; /* from the client to the server */
    uint64_t flow_id;
    AppProto upgraded_from;    /* or APP_NONE */
    void *state;               /* Parser.state_size bytes, zero at first */
    Transaction *first, *last; /* the open transactions, oldest first */
    uint64_t next_id;
    uint32_t open_count;

    bool flush_stream[2]; /* a message ended: the raw stream of this side is due, however short */
    bool encrypted;       /* neither packets' payloads nor the raw stream are inspected from here on */
    bool deaf;            /* the parser has failed or has all it needs: it gets no more bytes */
    bool upgrade;         /* after this call, the protocol is detected anew */
    bool failed;          /* it is deaf because it could not follow */
    uint64_t parent_id;   /* of the flow that announced this one, or 0 */
    AppProto upgrade_to;  /* what is expected then, or APP_NONE */
    AppProto renamed;     /* what the flow has turned out to be, though its parser stays; or APP_NONE */
    Store handover; /* what the parser of that protocol inherits: names and values, as a list of texts */
} Conversation;

struct Parser {
    size_t state_size;
    /*
     * The next bytes of one side, or one whole datagram. The parser keeps what it needs of them. It returns
     * how many it took, which is fewer than all only if it has set `upgrade`.
     */
    size_t (*parse)(Conversation *conversation, Direction direction, Bytes bytes);
    /* `missing` bytes were never seen. With NULL here, a gap makes the conversation deaf. */
    void (*gap)(Conversation *conversation, Direction direction, size_t missing);
    /* Optional. A message of that side's handshake that was sent encrypted; see node/app/tls/messages.h. */
    void (*reveal)(Conversation *conversation, Direction direction, Bytes message);
    /* Optional. That side sends no more, or the stream's depth was reached: what it holds falls due. */
    void (*close)(Conversation *conversation, Direction direction);
    /*
     * Called while `due[direction]` is set, after clearing it; setting it again asks for a further step at
     * once. Also called with `step->wanted` narrowed and `recall` true, to repeat buffers of earlier steps
     * beside a raw window: it must then change nothing, and may leave bodies out.
     */
    void (*take_step)(Conversation *conversation, Direction direction, bool recall, Step *step);
    /* Optional. Appends the members of an EVE alert, such as "http", as they stood at a step's `progress`. */
    void (*describe)(const Transaction *transaction, Direction direction, uint32_t progress, GString *out);
    /* Optional. Gives the scribe the records that have fallen due. `is_over` is set on the last call. */
    void (*record)(Transaction *transaction, bool is_over, Scribe *scribe);
    /* Optional. The value of a field of the request, or nothing. */
    Bytes (*request_field)(const Transaction *transaction, Bytes name);
    /* Optional. So much of a transaction is fetched ahead of a packet, and then what prefetch() asks for. */
    size_t prefetched_size;
    void (*prefetch)(const Transaction *transaction);
    /* A transaction outlives its conversation's state, so none from describe() to here may refer to that. */
    void (*free_transaction)(Transaction *transaction, Pool *pool);
    /* Optional. Releases what the state points to. */
    void (*free_state)(Conversation *conversation);
    /* Optional. Releases AppContext.shared of this protocol. */
    void (*free_shared)(void *shared, Pool *pool);
};

/*
 * Appends a zeroed transaction of `size` bytes. Once both sides are finished and neither is due, the session
 * takes it away, so the parser must drop its pointers when it finishes the second side. Returns NULL at the
 * memory cap or past the limit on open transactions, which it counts.
 */
void *conversation_add(Conversation *conversation, const Parser *parser, size_t size);

static inline void transaction_raise(Transaction *transaction, Direction direction, Event event)
{
    event_list_add(&transaction->events, event);
    transaction->due[direction] = true;
}

/* For Parser.record: true on the first call only. */
static inline bool transaction_records_once(Transaction *transaction)
{
    bool is_first = !transaction->recorded;
    transaction->recorded = true;
    return is_first;
}
