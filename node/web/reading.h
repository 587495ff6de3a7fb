/* What a running process says of itself at one moment. The page and the metrics both show its JSON. */
#pragma once

#include <jansson.h>

#include "node/detect/ranking.h"
#include "node/live/sensor.h"

typedef struct {
    const char *name;
    const char *unready;    /* why it cannot do its work now, or NULL */
    Dispatcher *dispatcher; /* never NULL */
    Counters counters;
    uint64_t bytes_served; /* matched for peers */

    Hash rules_hash;
    uint32_t rules_loaded, rules_skipped;
    int64_t rules_since_s; /* since 1970; 0 without rules */

    unsigned interface_count;
    InterfaceStatus interfaces[MAX_LIVE_INTERFACES];
    json_t *node; /* owned: `picketctl status`, the members and the rollout. NULL unless it is a node */
} Reading;

/* Adds the sensor's counters and interfaces. Its rules replace the reading's, if it has any. */
void reading_add_sensor(Reading *reading, Sensor *sensor);

/* Takes over `reading->node`. */
json_t *reading_to_json(const Reading *reading, Ranking *ranking);
