/* The `outputs:` section of the configuration. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *filename; /* of the EVE log, within the log folder */
    bool community_id;
    uint16_t community_id_seed;
} OutputSettings;

extern const OutputSettings output_defaults;
