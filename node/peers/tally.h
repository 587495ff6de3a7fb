/* What `status` shows of the work done with one peer. Counted, and safe to use from any thread. */
#pragma once

#include <stdatomic.h>

#include "node/peers/peers.h"

/* Of all peers, past and present. */
typedef struct {
    atomic_uint_least64_t batches_served, bytes_served, refused;
    atomic_uint queued;
} PeerTotals;

typedef struct {
    char name[sizeof((PeerStatus *)NULL)->name];
    PeerTotals *totals;
    atomic_uint_least64_t batches_sent, bytes_sent, batches_served;
    atomic_bool is_incompatible;
    atomic_uint_least64_t shard_bytes_sent, shard_bytes_served;
    atomic_uint workers_served;
    GMutex lock; /* of `error` */
    char error[sizeof((PeerStatus *)NULL)->error];
} PeerTally;

PeerTally *peer_tally_new(const char *name, PeerTotals *totals);
PeerTally *tally_ref(PeerTally *tally);
void tally_unref(PeerTally *tally);

/* Keeps the latest trouble, which is safe to print. A refusal is also counted and logged. */
void tally_note_error(PeerTally *tally, const char *error);
void tally_note_refusal(PeerTally *tally, const char *reason);

PeerStatus tally_status(PeerTally *tally);
