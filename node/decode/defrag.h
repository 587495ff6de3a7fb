/*
 * Reassembly of IPv4 and IPv6 datagrams. One table serves a whole scan, so shards cannot change the outcome.
 */
#pragma once

#include "node/decode/decode.h"

typedef struct Defrag Defrag;

/* Borrows the settings. */
Defrag *defrag_new(const DecodeSettings *settings);
void defrag_free(Defrag *defrag);

/*
 * Takes the decoder's fragments, and adds the packets of each datagram that they complete, keeping the
 * packets in order. `clock` is the highest time before the decoder's first frame.
 */
void defrag_take(Defrag *defrag, Decoder *decoder, Instant clock);

/* Counts and drops what is still incomplete at the end of the input. */
void defrag_finish(Defrag *defrag, Counters *counters);
