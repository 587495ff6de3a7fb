/* The settings of detection. */
#pragma once

#include <stdint.h>

typedef struct {
    uint32_t packet_alert_max; /* 0 for no limit */
    uint64_t threshold_memcap; /* for thresholds and xbits together */
} DetectSettings;

extern const DetectSettings detect_defaults;
