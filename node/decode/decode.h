/* From a frame's bytes to packets. */
#pragma once

#include "node/decode/packet.h"
#include "node/decode/settings.h"
