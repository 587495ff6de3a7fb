/*
 * What a Sender shares with its lines, each of which is one link. Batches wait in the Sender until a line
 * with a credit and their rules takes them. The Sender's lock guards both structures. The dispatcher's lock
 * comes before it, so nothing calls the dispatcher while it is held.
 */
#pragma once

#include "gpu/dispatch/engines.h"
#include "node/peers/sender.h"
#include "proto/work.h"

typedef enum {
    SLOT_FREE,
    SLOT_WANTED, /* the line has yet to send its FRAME_BIND */
    SLOT_OFFERED,
    SLOT_BOUND,
    SLOT_REFUSED,
} SlotState;

typedef struct {
    SlotState state;
    Hash id;
    Binding *binding; /* while it is wanted or offered */
    bool source_sent;
    int64_t since_us; /* when it was last used if it is bound, and otherwise when it was wanted */
} Slot;

typedef struct {
    Attempt *attempt;
    Hash binding;
    Endpoint *carrier; /* the line that took it */
    uint64_t id;       /* on that line */
    bool is_written, is_cancelled;
} Shipment;

typedef struct {
    Endpoint endpoint;
    Sender *sender;
    unsigned credits;
    Slot slots[WORK_SLOTS];
    GQueue shipments; /* that are not answered. Only the line's thread changes it */
    GQueue pipes;     /* one for each worker that runs over it */
    unsigned unwritten_frames;
    uint64_t serial;
    int64_t heard_us; /* of the last answer, or of the shipment that ended an idle spell */
} PeerLine;

struct Sender {
    Engine engine;
    Dispatcher *dispatcher;
    PeerTally *tally;
    GMutex lock;
    GPtrArray *lines;
    GQueue waiting;            /* of Shipment */
    int64_t expected_until_us; /* until then, a first credit is worth waiting for */
    bool is_engine;            /* the dispatcher has it */
    bool is_dismissed;         /* for a bad result */
    unsigned threads;          /* the peer's; 0 if it takes no shards from this release */
    bool has_gpu;
    double wire_pace; /* see Helper; 0 until it is measured */
};

Sender *sender_ref(Sender *sender);
void sender_unref(Sender *sender);

/* Ends each waiting attempt that is unwanted, or that no line can take. Called without the lock. */
void sender_prune(Sender *sender);

void shipment_finish(Shipment *shipment, AttemptEnd end, const char *reason);

PeerLine *line_new(Sender *sender, Switchboard *board);
/* The slot for that binding, or NULL. Called with the lock. */
Slot *line_slot(PeerLine *line, const Hash *id);

/* line_pipes.c. These two are called with the lock. */
WorkerPipe *line_pipes_add(PeerLine *line, Slot *slot, GBytes *shard_settings, Bell *bell);
/* Sends what is due. Returns what a lane has found wrong with a result, or NULL. */
const char *line_pipes_pump(PeerLine *line);

/* A frame for a worker that has ended is passed over. */
void line_pipes_take_result(PeerLine *line, uint64_t id, Bytes body);
void line_pipes_take_refusal(PeerLine *line, uint64_t id, Bytes text);
/* Once the line has left its Sender. */
void line_pipes_clear(PeerLine *line);
