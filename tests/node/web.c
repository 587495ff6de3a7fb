/* What the status page and the metrics are made from. */
#include "node/web/metrics.h"
#include "node/web/trend.h"

static void ranking_gives_the_top_in_order(void)
{
    Ranking *ranking = ranking_new();
    for (uint32_t sid = 1; sid <= 50; sid++)
        for (uint32_t i = 0; i < MIN(sid, 49); i++)
            ranking_count(ranking, &(RuleInfo){ .gid = 1, .sid = sid, .message = i ? "new" : "old" });
    RankedRule top[3];
    g_assert_cmpuint(ranking_top(ranking, top, 3), ==, 3);
    g_assert_true(top[0].sid == 49 && top[1].sid == 50 && top[2].sid == 48);
    g_assert_cmpuint(top[2].alerts, ==, 48);
    g_assert_cmpstr(top[0].message, ==, "new");
    ranking_free(ranking);
}

static void trend_keeps_the_latest_rates(void)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_CPU, NULL);
    Reading reading = { .dispatcher = dispatcher };
    Trend *trend = trend_new();
    for (int i = 1; i <= 1000; i++) {
        reading.counters.of[COUNT_BYTES] += i;
        trend_add(trend, 2.0 * i, &reading);
    }
    json_auto_t *lists = trend_to_json(trend);
    const json_t *rates = json_object_get(lists, "bytes");
    g_assert_cmpuint(json_array_size(rates), ==, 599);
    g_assert_cmpfloat(json_real_value(json_array_get(rates, 0)), ==, 201);
    g_assert_cmpfloat(json_real_value(json_array_get(rates, 598)), ==, 500);
    trend_free(trend);
}

static void metrics_escape_labels_and_follow_interfaces(void)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_CPU, NULL);
    Reading reading = {
        .name = "a\"} 0\n\\\xff",
        .dispatcher = dispatcher,
        .rules_loaded = 1,
        .interface_count = 1,
        .interfaces = { { .name = "eth1", .is_up = false, .drops = 7 } },
    };
    Ranking *ranking = ranking_new();
    json_auto_t *status = reading_to_json(&reading, ranking);
    g_autoptr(GString) text = g_string_new(NULL);
    metrics_write(text, status);
    g_assert_nonnull(strstr(text->str, "\npicket_info{name=\"a\\\"} 0\\n\\\\\xef\xbf\xbd\","));
    g_assert_nonnull(strstr(text->str, "\npicket_interface_drops_total{interface=\"eth1\"} 7\n"));
    g_assert_nonnull(strstr(text->str, "\npicket_ready 0\n"));
    ranking_free(ranking);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ranking/gives-the-top-in-order", ranking_gives_the_top_in_order);
    g_test_add_func("/trend/keeps-the-latest-rates", trend_keeps_the_latest_rates);
    g_test_add_func("/metrics/escape-labels-and-follow-interfaces",
                    metrics_escape_labels_and_follow_interfaces);
    return g_test_run();
}
