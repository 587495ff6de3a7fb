/* Prometheus's text format, version 0.0.4. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* `status` is a reading's JSON. */
void metrics_write(GString *out, const json_t *status);
