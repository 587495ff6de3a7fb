/* What a packet, or the end, does to one flow, told to the observer as moments. */
#pragma once

#include "node/flow/record.h"

/* Takes the visit's packet. An ICMP error about the flow is `quoting`, and changes only its counters. */
void moments_of_packet(Visit *visit, bool quoting);

/* Whether moments_of_end() may have anything to tell. */
bool moments_remain(const FlowRecord *record);

/* Inspects all that is left of the flow, and frees its content. */
void moments_of_end(Visit *visit, Position position, Instant time);
void moment_after_end(const Visit *visit, Position position, Instant time);

void moment_without_flow(const FlowTableSetup *setup, const Packet *packet);
