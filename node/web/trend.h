/* The rates of the last ten minutes, for the page's plots. */
#pragma once

#include "node/web/reading.h"

typedef struct Trend Trend;

Trend *trend_new(void);
void trend_free(Trend *trend);

/* Readings come about once a second. `uptime_s` rises with each. */
void trend_add(Trend *trend, double uptime_s, const Reading *reading);

/* Lists of one length: the "uptime" at each reading, and each rate per second since the reading before. */
json_t *trend_to_json(const Trend *trend);
