/* An alert as one line of fast.log, in Snort's format. */
#pragma once

#include "node/decode/packet.h"
#include "node/rules/ruleset.h"

void put_fast_alert(GString *out, const RuleInfo *rule, const PacketHeader *packet);
