/* Time zones as plain data, so that a worker on another host writes times as its origin would. */
#pragma once

#include <stdint.h>

#include "node/base/instant.h"

enum { ZONE_MAX_PERIODS = 512 };

/* A zone says nothing of times from here on, which is in the year 2106. */
#define ZONE_END (((Instant)1 << 32) * SECOND)

typedef struct {
    uint32_t since_s; /* since 1970 */
    int32_t offset_s; /* east of UTC */
} ZonePeriod;

/* It has one period at least. They are in order, and the first also covers the time before it. */
typedef struct {
    uint32_t count;
    ZonePeriod periods[ZONE_MAX_PERIODS];
} Zone;

/* This process's own, or NULL if its offset changes too often. From any thread. */
const Zone *zone_local(void);

int32_t zone_offset_s(const Zone *zone, int64_t seconds);

/* The zone in which the calling thread writes times into JSON. It starts as NULL, for the C library's. */
void zone_adopt(const Zone *zone);
const Zone *zone_adopted(void);
