#include "node/web/reading.h"

#include "node/base/json_text.h"

enum { TOP_RULES = 10 };

void reading_add_sensor(Reading *reading, Sensor *sensor)
{
    SensorStatus status = sensor_status(sensor);
    counters_add(&reading->counters, &status.counters);
    if (status.rules_loaded > 0) {
        reading->rules_hash = status.rules_hash;
        reading->rules_loaded = status.rules_loaded;
        reading->rules_skipped = status.rules_invalid + status.rules_unsupported;
        if (!reading->rules_since_s)
            reading->rules_since_s = status.rules_since / SECOND;
    }
    reading->interface_count = status.interface_count;
    for (unsigned i = 0; i < status.interface_count; i++)
        reading->interfaces[i] = status.interfaces[i];
}

static const char *why_unready(const Reading *reading)
{
    bool is_cut_off = reading->interface_count > 0;
    for (unsigned i = 0; i < reading->interface_count; i++)
        is_cut_off &= !reading->interfaces[i].is_up;
    if (reading->unready)
        return reading->unready;
    if (reading->rules_loaded == 0)
        return "it has no rules yet";
    return is_cut_off ? "no interface is up" : NULL;
}

/* jansson has no unsigned number. */
static json_int_t count(uint64_t number)
{
    return (json_int_t)MIN(number, INT64_MAX);
}

static json_t *describe_rules(const Reading *reading)
{
    json_t *rules = json_pack("{sI sI}", "loaded", count(reading->rules_loaded), "skipped",
                              count(reading->rules_skipped));
    if (reading->rules_loaded > 0) {
        HashText hash = hash_text(&reading->rules_hash);
        json_object_set_new(
            rules, "active",
            json_pack("{ss sI}", "hash", hash.text, "since", (json_int_t)reading->rules_since_s));
    }
    return rules;
}

static json_t *describe_counters(const Counters *counters, CounterKind kind)
{
    json_t *list = json_array();
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const CounterInfo *info = counter_info(counter);
        if (info->kind == kind)
            json_array_append_new(list, json_pack("{ss ss sI}", "name", info->name, "meaning", info->meaning,
                                                  "count", count(counters->of[counter])));
    }
    return list;
}

static json_t *describe_matching(Dispatcher *dispatcher)
{
    DispatcherStatus status = dispatcher_status(dispatcher);
    return json_pack("{so sI sI sf sI sI s{sI sI sI}}", "gpu",
                     json_text(status.gpus ? status.gpu_name : NULL), "gpus", count(status.gpus),
                     "gpu_errors", count(status.gpu_errors), "gpu_busy_seconds",
                     (double)status.gpu_busy_us / G_USEC_PER_SEC, "in_flight", count(status.in_flight),
                     "retried", count(status.batches.retried), "batches", "cpu", count(status.batches.cpu),
                     "gpu", count(status.batches.gpu), "peers", count(status.batches.peers));
}

static json_t *describe_interfaces(const Reading *reading)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < reading->interface_count; i++) {
        const InterfaceStatus *port = &reading->interfaces[i];
        json_array_append_new(list, json_pack("{so sb sI sI sI}", "name", json_text(port->name), "up",
                                              port->is_up, "packets", count(port->packets), "bytes",
                                              count(port->bytes), "drops", count(port->drops)));
    }
    return list;
}

static json_t *describe_top_rules(Ranking *ranking)
{
    RankedRule top[TOP_RULES];
    json_t *list = json_array();
    for (unsigned i = 0, ranked = ranking_top(ranking, top, TOP_RULES); i < ranked; i++)
        json_array_append_new(list, json_pack("{sI sI sI sI so}", "gid", count(top[i].gid), "sid",
                                              count(top[i].sid), "priority", count(top[i].priority), "alerts",
                                              count(top[i].alerts), "message", json_text(top[i].message)));
    return list;
}

json_t *reading_to_json(const Reading *reading, Ranking *ranking)
{
    const char *unready = why_unready(reading);
    json_t *json = json_pack("{so ss sb ss? so*}", "name", json_text(reading->name), "version",
                             PICKET_VERSION, "ready", !unready, "unready", unready, "node", reading->node);
    json_object_set_new(json, "rules", describe_rules(reading));
    json_object_set_new(json, "counters", describe_counters(&reading->counters, COUNTER_INFO));
    json_object_set_new(json, "not_inspected", describe_counters(&reading->counters, COUNTER_BLIND));
    json_object_set_new(json, "matching", describe_matching(reading->dispatcher));
    json_object_set_new(json, "interfaces", describe_interfaces(reading));
    json_object_set_new(json, "top_rules", describe_top_rules(ranking));
    return json;
}
