/*
 * The one step of reading that takes chunks in order. It checks each chunk's guesses against where the one
 * before really ended, so a packet that carries a capture fools no one. It then numbers the packets, moves
 * the clock, and reassembles fragments. One thread at a time may use it.
 */
#pragma once

#include "node/capture/playlist.h"

typedef struct Ledger Ledger;

/* Borrows the settings and the remarks. */
Ledger *ledger_new(const CaptureSettings *settings, Remarks remarks);
void ledger_free(Ledger *ledger);

/* Makes the next chunk, which has been decoded, ready for chunk_take_run(), and adds what it counted. */
void ledger_accept(Ledger *ledger, Chunk *chunk, Counters *counters);
