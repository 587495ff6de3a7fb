/* The one order in which everything in a scan happens, whatever the number of workers. */
#pragma once

#include <stdbool.h>

#include "node/base/instant.h"

/*
 * A packet is at (the highest timestamp so far in the input, its serial). Serials rise through the input, and
 * differ between a tunnel's outer and inner packet. A flow that times out is at (its deadline,
 * SERIAL_FLOW_END plus the serial of its first packet), and one that is open when the input ends has the
 * deadline END_OF_TIME.
 */
typedef struct {
    Instant clock;
    uint64_t serial;
} Position;

#define SERIAL_FLOW_END (UINT64_C(1) << 63)
#define POSITION_LAST ((Position){ END_OF_TIME, UINT64_MAX })

static inline bool position_before(Position a, Position b)
{
    return a.clock < b.clock || (a.clock == b.clock && a.serial < b.serial);
}
