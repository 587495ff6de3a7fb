/* The serving end of one work link. */
#pragma once

#include "node/peers/origin.h"

/* Takes over a link that the origin dialled. */
void serving_end_start(Origin *origin, Switchboard *board, Link *link);
