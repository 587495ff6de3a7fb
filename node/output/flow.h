/* EVE's "flow" record. */
#pragma once

#include "node/output/members.h"

/* The flow must have ended. */
void put_flow_record(const EveDraft *draft, bool alerted);
