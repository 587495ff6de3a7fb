/* The `monitoring:` section of the configuration. */
#pragma once

#include <glib.h>

typedef struct {
    const char *listen; /* HOST:PORT, or NULL for no endpoint */
    GPtrArray *hosts;   /* more names under which clients may ask for it */
} MonitoringSettings;
