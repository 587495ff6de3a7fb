/*
 * The one step of reading that takes chunks in order. It checks each chunk's guesses against where the one
 * before really ended, so a packet that carries a capture fools no one. It then numbers the packets, moves
 * the clock, and reassembles fragments. One thread at a time may use it.
 */
#pragma once

#include "node/capture/chunk.h"
#include "node/capture/supply.h"

typedef struct Sequencer Sequencer;

/* Borrows the settings and the remarks. */
Sequencer *sequencer_new(const CaptureSettings *settings, Remarks remarks);
void sequencer_free(Sequencer *sequencer);

/* Makes the next chunk, which has been decoded, ready for chunk_take_run(), and adds what it counted. */
void sequencer_accept(Sequencer *sequencer, Chunk *chunk, Counters *counters);
