/* What is kept of a moment until its verdict is known: all that a rule's facts and an alert's record need. */
#pragma once

#include "node/flow/flows.h"

typedef struct {
    PacketHeader packet; /* with no packet, only its ends, position and time are set */
    Flow *flow;          /* or NULL */
    FlowState state;     /* set only with a flow */
    Tunnel tunnel;       /* set only with PACKET_TUNNELLED */
    Cause cause;
    Direction direction;
    bool payload_hidden, has_windows, recognised;
} Occasion;

/* Where a transaction stood when a step was taken from it. */
typedef struct {
    Transaction *transaction; /* NULL for no step */
    uint32_t progress, file;
} StepNote;
