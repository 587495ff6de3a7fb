#include "node/web/trend.h"

enum { KEPT_READINGS = 600 };

typedef enum { TOTAL_BYTES, TOTAL_BYTES_SERVED, TOTAL_ALERTS, TOTAL_GPU_BUSY, TOTAL_COUNT } Total;

static const char *const rate_names[TOTAL_COUNT] = { "bytes", "bytes_served", "alerts", "gpu_load" };

typedef struct {
    double uptime_s;
    double totals[TOTAL_COUNT];
} Point;

struct Trend {
    Point ring[KEPT_READINGS];
    uint64_t count;
};

Trend *trend_new(void)
{
    return g_new0(Trend, 1);
}

void trend_free(Trend *trend)
{
    g_free(trend);
}

void trend_add(Trend *trend, double uptime_s, const Reading *reading)
{
    DispatcherStatus matching = dispatcher_status(reading->dispatcher);
    Point *point = &trend->ring[trend->count++ % KEPT_READINGS];
    point->uptime_s = uptime_s;
    point->totals[TOTAL_BYTES] = (double)reading->counters.of[COUNT_BYTES];
    point->totals[TOTAL_BYTES_SERVED] = (double)reading->bytes_served;
    point->totals[TOTAL_ALERTS] = (double)reading->counters.of[COUNT_ALERTS];
    point->totals[TOTAL_GPU_BUSY] = (double)matching.gpu_busy_us / G_USEC_PER_SEC / MAX(matching.gpus, 1);
}

static void append(json_t *lists, const char *name, double value)
{
    json_array_append_new(json_object_get(lists, name), json_real(value));
}

json_t *trend_to_json(const Trend *trend)
{
    json_t *lists = json_pack("{s[]}", "uptime");
    for (Total total = 0; total < TOTAL_COUNT; total++)
        json_object_set_new(lists, rate_names[total], json_array());

    uint64_t oldest = trend->count - MIN(trend->count, KEPT_READINGS);
    for (uint64_t i = oldest + 1; i < trend->count; i++) {
        const Point *from = &trend->ring[(i - 1) % KEPT_READINGS], *to = &trend->ring[i % KEPT_READINGS];
        append(lists, "uptime", to->uptime_s);
        for (Total total = 0; total < TOTAL_COUNT; total++)
            append(lists, rate_names[total],
                   MAX(to->totals[total] - from->totals[total], 0) / (to->uptime_s - from->uptime_s));
    }
    return lists;
}
