/* From a frame's bytes to packets. */
#pragma once

#include "node/decode/packet.h"

typedef struct {
    bool verify_checksums;
} DecodeSettings;

extern const DecodeSettings decode_defaults;
