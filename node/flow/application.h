/* Decides which protocol a flow speaks, from the first bytes of both sides, and feeds its parser. */
#pragma once

#include "node/flow/record.h"

/* Takes the payload of the visit's UDP packet. This may reverse the flow. */
void application_take_datagram(Visit *visit);

/*
 * Reads one side's stream, stepping over the holes that were acknowledged. It stops early while
 * recognition needs more bytes, or when the parser asks for an upgrade. This may reverse the flow.
 */
void application_read_stream(Visit *visit, Direction side, bool with_unacked);

/* Whether the raw streams of both sides are to be inspected at once, now that the rest is encrypted. */
bool application_flushes_at_encryption(const FlowRecord *record);

/* Once the last steps of the old protocol are taken: recognition starts again where its parser stopped. */
void application_upgrade(Visit *visit);
