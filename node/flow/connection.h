/*
 * The streams of a TCP flow. A segment goes into its side's stream, and once the peer has acknowledged its
 * bytes they go to the parser and, in windows, to the raw rules.
 */
#pragma once

#include "node/flow/record.h"

typedef struct {
    bool tracked;  /* the packet is a valid part of an established connection */
    bool streamed; /* its payload went into the stream */
} Receipt;

/* Takes the visit's packet. This may reverse the flow. */
Receipt connection_take(Visit *visit);

/* At the flow's end: gives the parser all that is left of one side, acknowledged or not. */
void connection_finish(Visit *visit, Direction side);

/* Adds the raw windows that are due in the moment's direction. With `all`, any byte that is left is due. */
void connection_cut_windows(const Visit *visit, Moment *moment, bool all);

/* Lets go of the bytes that both readers have had. This ends the life of the windows. */
void connection_release(const Visit *visit);

/* The offset in the side's stream up to which its peer has acknowledged. The flow must have its content. */
uint64_t connection_acked(const FlowRecord *record, Direction side);
