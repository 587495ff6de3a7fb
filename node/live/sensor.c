#include "node/live/sensor.h"

#include "net/log.h"
#include "node/config/loading.h"
#include "proto/error.h"

struct Sensor {
    SensorSetup setup;
    ScanSettings settings;
    Logs *logs;
    Binding *no_rules; /* that the scan is made with, and borrows */
    Scan *scan;
    int64_t started_us;

    GMutex reloading; /* so that of two reloads, the one that read the files last also ends last */
    GMutex lock;      /* over the rest */
    Binding *rules;
    Instant rules_since;
};

static Binding *bind_loaded(const Config *config, const LoadedRules *loaded)
{
    return binding_new(loaded->source, &config->rules, &config->matcher, loaded->ruleset, loaded->matcher);
}

static Binding *bind_nothing(const Config *config, GError **error)
{
    g_auto(LoadedRules) loaded = { 0 };
    return rules_load_none(config, &loaded, error) ? bind_loaded(config, &loaded) : NULL;
}

Binding *sensor_load_rules(const Config *config, GError **error)
{
    g_auto(LoadedRules) loaded = { 0 };
    bool is_usable = rules_load(config, &loaded, error) && rules_are_usable(loaded.ruleset, config, error);
    return is_usable ? bind_loaded(config, &loaded) : NULL;
}

static bool load_own_rules(Sensor *sensor, GError **error)
{
    g_autoptr(Binding) rules = sensor_load_rules(sensor->setup.config, error);
    if (rules)
        sensor_use(sensor, rules);
    return rules != NULL;
}

/* Each interface has its own filter and its own word on checksums. */
static ScanSettings settings_for(const SensorSetup *setup)
{
    ScanSettings settings = setup->config->scan;
    if (setup->supply->interface_names) {
        settings.capture.filter = NULL;
        settings.capture.checksum_checks = CHECKSUMS_YES;
    }
    if (!settings.output.sensor_name)
        settings.output.sensor_name = setup->name;
    return settings;
}

static bool make_scan(Sensor *sensor, GError **error)
{
    const SensorSetup *setup = &sensor->setup;
    LogsPace pace = setup->supply->interface_names ? LOGS_LIVE : LOGS_PATIENT;
    sensor->no_rules = bind_nothing(setup->config, error);
    sensor->logs =
        sensor->no_rules ? logs_open(&sensor->settings.output, setup->config->log_folder, pace, error) : NULL;
    if (!sensor->logs)
        return false;
    sensor->rules = binding_ref(sensor->no_rules);
    ScanJob job = {
        .settings = &sensor->settings,
        .supply = setup->supply,
        .keylog = setup->keylog,
        .ruleset = sensor->no_rules->ruleset,
        .matcher = sensor->no_rules->matcher,
        .dispatcher = setup->dispatcher,
        .logs = sensor->logs,
        .ranking = setup->ranking,
        .recent = setup->recent,
        .own_links = setup->own_links,
    };
    sensor->scan = scan_new(&job, error);
    return sensor->scan != NULL;
}

Sensor *sensor_new(const SensorSetup *setup, GError **error)
{
    g_autoptr(Sensor) sensor = g_new(Sensor, 1);
    *sensor =
        (Sensor){ .setup = *setup, .settings = settings_for(setup), .started_us = g_get_monotonic_time() };
    g_mutex_init(&sensor->reloading);
    g_mutex_init(&sensor->lock);
    bool is_ready = make_scan(sensor, error) && (!setup->has_own_rules || load_own_rules(sensor, error));
    return is_ready ? g_steal_pointer(&sensor) : NULL;
}

void sensor_free(Sensor *sensor)
{
    scan_free(sensor->scan);
    logs_free(sensor->logs);
    g_clear_pointer(&sensor->rules, binding_unref);
    g_clear_pointer(&sensor->no_rules, binding_unref);
    g_mutex_clear(&sensor->reloading);
    g_mutex_clear(&sensor->lock);
    g_free(sensor);
}

bool sensor_run(Sensor *sensor, ScanResult *result, GError **error)
{
    return scan_run(sensor->scan, result, error);
}

void sensor_stop(Sensor *sensor)
{
    supply_stop(sensor->setup.supply);
}

void sensor_use(Sensor *sensor, Binding *rules)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&sensor->lock);
    scan_swap(sensor->scan, (ScanRules){ rules->ruleset, rules->matcher, binding_ref(rules),
                                         (GDestroyNotify)binding_unref });
    binding_unref(sensor->rules);
    sensor->rules = binding_ref(rules);
    sensor->rules_since = g_get_real_time();
}

bool sensor_reload(Sensor *sensor, GError **error)
{
    if (!sensor->setup.has_own_rules)
        return FAIL(error, "this node inspects with the cluster's rules: change them with `picketctl rules "
                           "push`, and its own files with `picketctl rules reload`");
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&sensor->reloading);
    if (!load_own_rules(sensor, error)) {
        g_prefix_error(error, "the rules were not reloaded, and the former ones stay: ");
        return false;
    }
    g_autoptr(Binding) rules = sensor_rules(sensor);
    log_notice("rule reload complete: set %.12s, with %u rules", hash_text(&rules->ruleset->hash).text,
               rules->ruleset->count);
    return true;
}

void sensor_reopen_logs(Sensor *sensor)
{
    logs_reopen(sensor->logs);
    service_reopen_logs(sensor->setup.service);
}

SensorStatus sensor_status_of_rules(const Binding *rules, Instant since, int64_t started_us)
{
    return (SensorStatus){
        .uptime_s = (g_get_monotonic_time() - started_us) / G_USEC_PER_SEC,
        .rules_loaded = rules->ruleset->count,
        .rules_invalid = rules->ruleset->invalid,
        .rules_unsupported = rules->ruleset->unsupported,
        .rules_hash = rules->ruleset->hash,
        .rules_since = since,
    };
}

SensorStatus sensor_status(Sensor *sensor)
{
    g_mutex_lock(&sensor->lock);
    SensorStatus status = sensor_status_of_rules(sensor->rules, sensor->rules_since, sensor->started_us);
    g_mutex_unlock(&sensor->lock);
    status.counters = scan_counters(sensor->scan);
    status.interface_count = interfaces_status(sensor->setup.supply, status.interfaces);
    return status;
}

Binding *sensor_rules(Sensor *sensor)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&sensor->lock);
    return binding_ref(sensor->rules);
}
