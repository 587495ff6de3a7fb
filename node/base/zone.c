#include "node/base/zone.h"

#include <glib.h>
#include <time.h>

enum { PROBE_STEP_S = 3 * 24 * 3600 }; /* the time zone database has no shorter period since 1970 */

static _Thread_local const Zone *adopted;

static int32_t local_offset_s(time_t seconds)
{
    struct tm local = { 0 };
    localtime_r(&seconds, &local);
    return (int32_t)local.tm_gmtoff;
}

/* The first second after `before` that has another offset, as `after` has. */
static time_t find_change(time_t before, time_t after)
{
    int32_t former_s = local_offset_s(before);
    while (after - before > 1) {
        time_t middle = before + (after - before) / 2;
        *(local_offset_s(middle) == former_s ? &before : &after) = middle;
    }
    return after;
}

/* The C library tells no transitions, so they are searched for. */
static void *survey(G_GNUC_UNUSED void *unused)
{
    static Zone zone;
    zone.periods[zone.count++] = (ZonePeriod){ 0, local_offset_s(0) };
    for (time_t known = 0, next; known < UINT32_MAX; known = next) {
        next = MIN(known + PROBE_STEP_S, UINT32_MAX);
        if (local_offset_s(next) == zone.periods[zone.count - 1].offset_s)
            continue;
        if (zone.count == ZONE_MAX_PERIODS)
            return NULL;
        next = find_change(known, next);
        zone.periods[zone.count++] = (ZonePeriod){ (uint32_t)next, local_offset_s(next) };
    }
    return &zone;
}

const Zone *zone_local(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, survey, NULL);
}

int32_t zone_offset_s(const Zone *zone, int64_t seconds)
{
    uint32_t first = 0, end = zone->count;
    while (end - first > 1) {
        uint32_t middle = (first + end) / 2;
        *(zone->periods[middle].since_s <= seconds ? &first : &end) = middle;
    }
    return zone->periods[first].offset_s;
}

void zone_adopt(const Zone *zone)
{
    adopted = zone;
}

const Zone *zone_adopted(void)
{
    return adopted;
}
