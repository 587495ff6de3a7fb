#include "node/output/stats.h"

#include <inttypes.h>
#include <time.h>

#include "node/base/json.h"

/* Rows of one name are summed. Those of one object are next to each other. */
static const struct {
    const char *name;
    Counter counter;
} suricata_names[] = {
    { "capture.kernel_packets", COUNT_PACKETS },
    { "capture.kernel_packets", COUNT_KERNEL_DROPS },
    { "capture.kernel_drops", COUNT_KERNEL_DROPS },
    { "decoder.pkts", COUNT_PACKETS },
    { "decoder.bytes", COUNT_BYTES },
    { "decoder.invalid", COUNT_MALFORMED_LINK },
    { "decoder.invalid", COUNT_MALFORMED_IP },
    { "decoder.invalid", COUNT_MALFORMED_TRANSPORT },
    { "decoder.invalid", COUNT_MALFORMED_TUNNEL },
    { "decoder.invalid", COUNT_SNAP_LENGTH },
    { "decoder.too_many_layers", COUNT_TOO_MANY_LAYERS },
    { "tcp.invalid_checksum", COUNT_BAD_CHECKSUM },
    { "tcp.segment_memcap_drop", COUNT_STREAM_MEMCAP },
    { "tcp.stream_depth_reached", COUNT_STREAM_DEPTH },
    { "flow.memcap", COUNT_FLOW_MEMCAP },
    { "flow.total", COUNT_FLOWS },
    { "flow.tcp", COUNT_TCP_FLOWS },
    { "flow.get_used", COUNT_FLOW_EVICTED },
    { "defrag.max_frags_reached", COUNT_DEFRAG_MEMCAP },
    { "detect.alert", COUNT_ALERTS },
    { "detect.alert_queue_overflow", COUNT_ALERT_LIMIT },
    { "detect.alerts_suppressed", COUNT_ALERTS_SUPPRESSED },
    { "app_layer.tx.http", COUNT_HTTP_TRANSACTIONS },
    { "app_layer.error.http.parser", COUNT_HTTP_MALFORMED },
};

typedef struct {
    char name[64]; /* with dots: "decoder.pkts" */
    uint64_t value;
} Statistic;

static void add(GArray *list, const char *group, const char *name, uint64_t value)
{
    Statistic statistic = { .value = value };
    g_snprintf(statistic.name, sizeof statistic.name, "%s%s", group, name);
    Statistic *last = list->len ? &g_array_index(list, Statistic, list->len - 1) : NULL;
    if (last && g_str_equal(last->name, statistic.name))
        last->value += value;
    else
        g_array_append_val(list, statistic);
}

static void add_kind(GArray *list, const char *group, const Counters *counters, CounterKind kind)
{
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (counter_info(counter)->kind == kind)
            add(list, group, counter_info(counter)->name, counters->of[counter]);
}

/* Of Statistic: under Suricata's names where the meaning is the same, and then all under "picket". */
static GArray *stats_list(const Counters *counters)
{
    GArray *list = g_array_new(false, false, sizeof(Statistic));
    for (size_t i = 0; i < G_N_ELEMENTS(suricata_names); i++)
        add(list, "", suricata_names[i].name, counters->of[suricata_names[i].counter]);
    add_kind(list, "picket.", counters, COUNTER_INFO);
    add_kind(list, "picket.not_inspected.", counters, COUNTER_BLIND);
    return list;
}

/* Closes the objects of the name `from` that `to` lacks, and opens those of `to`. Returns its last part. */
static const char *move(GString *out, const char *from, const char *to)
{
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        if (from[i] == '.')
            shared = i + 1;
    for (from += shared; *from; from++)
        if (*from == '.')
            json_close_object(out);
    to += shared;
    for (const char *dot; (dot = strchr(to, '.')); to = dot + 1) {
        g_autofree char *key = g_strndup(to, (size_t)(dot - to));
        json_open_object(out, key);
    }
    return to;
}

void stats_put_members(GString *out, const Counters *counters, const Counters *earlier, bool with_zeros)
{
    g_autoptr(GArray) list = stats_list(counters), before = stats_list(earlier ? earlier : counters);
    const char *last = "";
    for (unsigned i = 0; i < list->len; i++) {
        const Statistic *statistic = &g_array_index(list, Statistic, i);
        if (statistic->value == 0 && !with_zeros)
            continue;
        const char *key = move(out, last, statistic->name);
        g_autofree char *delta_key = g_strconcat(key, "_delta", NULL);
        json_put_number(out, key, statistic->value);
        if (earlier)
            json_put_number(out, delta_key,
                            statistic->value -
                                MIN(statistic->value, g_array_index(before, Statistic, i).value));
        last = statistic->name;
    }
    move(out, last, "");
}

static void put_record(GString *out, const Stats *stats, const LogSettings *log)
{
    json_open_object(out, NULL);
    json_put_time(out, "timestamp", stats->now);
    json_put_text(out, "event_type", "stats");
    json_open_object(out, "stats");
    json_put_number(out, "uptime", stats->uptime_s);
    stats_put_members(out, stats->counters, log->stats_deltas ? stats->earlier : NULL, log->stats_zeros);
    json_close_object(out);
    if (stats->host)
        json_put_text(out, "host", stats->host);
    json_close_object(out);
}

static void put_table(GString *out, const Stats *stats, const LogSettings *log)
{
    enum { WIDTH = 99, MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };
    g_autofree char *rule = g_strnfill(WIDTH, '-');
    time_t seconds = stats->now / SECOND;
    uint64_t up = stats->uptime_s;
    struct tm local = { 0 };
    char date[40] = "";
    strftime(date, sizeof date, "%-m/%-d/%Y -- %H:%M:%S", localtime_r(&seconds, &local));
    g_string_append_printf(
        out, "%s\nDate: %s (uptime: %" PRIu64 "d, %02" PRIu64 "h %02" PRIu64 "m %02" PRIu64 "s)\n", rule,
        date, up / DAY, up % DAY / HOUR, up % HOUR / MINUTE, up % MINUTE);
    g_string_append_printf(out, "%s\n%-60s | %-25s | Value\n%s", rule, "Counter", "TM Name", rule);

    g_autoptr(GArray) list = stats_list(stats->counters);
    for (unsigned i = 0; i < list->len; i++) {
        const Statistic *statistic = &g_array_index(list, Statistic, i);
        if (statistic->value > 0 || log->stats_zeros)
            g_string_append_printf(out, "\n%-60s | %-25s | %" PRIu64, statistic->name, "Total",
                                   statistic->value);
    }
}

char *stats_render(const Stats *stats, const LogSettings *log)
{
    GString *out = g_string_new(NULL);
    (log->format == FORMAT_STATS ? put_table : put_record)(out, stats, log);
    return g_string_free(out, false);
}
