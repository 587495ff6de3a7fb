/*
 * The clear text of a TLS connection is a flow of its own inside the captured one, with its own streams and
 * parser. It is in no table: it begins with its first packet, and ends with the flow around it, or where
 * another connection takes the ports.
 */
#pragma once

#include "node/flow/record.h"

/* Takes the visit's packet, which has PACKET_DECRYPTED. */
void inner_take(const Visit *outer);

/* These are for a flow that has a counterpart, and free that. The first inspects what is left of it. */
void inner_end(const Visit *outer, Position position, Instant time);
void inner_drop(const Visit *outer);
