/* `picket -i` and `--pcap-file-continuous`: inspects until it is stopped. */
#include "node/cli/live.h"

#include "node/command/server.h"
#include "node/config/interfaces.h"
#include "node/config/summary.h"
#include "node/live/privileges.h"
#include "node/web/web.h"

static Supply *open_interfaces(const Options *options, const Config *config, GError **error)
{
    g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(InterfaceSettings));
    if (!interfaces_choose(config, options->interfaces, false, chosen, error) ||
        !interfaces_choose(config, options->libpcap_interfaces, true, chosen, error))
        return NULL;
    return interfaces_open((const InterfaceSettings *)chosen->data, chosen->len, error);
}

bool sensor_prepare(const Invocation *invocation, SensorSetup *setup, GError **error)
{
    const Options *options = invocation->options;
    const Config *config = invocation->config;
    *setup = (SensorSetup){ .config = config, .service = invocation->service, .keylog = invocation->keylog };
    if (options_name_interfaces(options))
        setup->supply = open_interfaces(options, config, error);
    else if (options->captures)
        setup->supply = folder_watch(options->captures[0], &config->live.folder, error);
    else
        return privileges_drop(&config->live, false, error);
    return setup->supply && privileges_drop(&config->live, options_name_interfaces(options), error);
}

static void log_rules(Sensor *sensor, double load_seconds)
{
    g_autoptr(Binding) rules = sensor_rules(sensor);
    summary_log_rules(rules->ruleset, load_seconds);
}

static bool run_sensor(const Invocation *invocation, Sensor *sensor, GError **error)
{
    const Options *options = invocation->options;
    double load_seconds = g_timer_elapsed(invocation->timer, NULL);
    CommandTarget target = { invocation->config, sensor };
    Signals *signals = signals_attend(target_reactions(&target));
    log_rules(sensor, load_seconds);
    g_autoptr(CommandServer) server G_GNUC_UNUSED = command_server_for_sensor(invocation->config, sensor);
    service_ready(invocation->service);
    ScanResult result;
    bool done = sensor_run(sensor, &result, error);
    signals_leave(signals);
    if (!done)
        return false;

    summary_log_scan(&result, options->verbose);
    g_autoptr(Binding) rules = sensor_rules(sensor);
    json_auto_t *summary = summary_new(rules->ruleset, load_seconds, &result);
    return !options->summary_file || summary_write(summary, options->summary_file, error);
}

typedef struct {
    const SensorSetup *setup;
    Sensor *sensor;
} LiveRun;

static void read_run(void *context, Reading *reading)
{
    const LiveRun *run = context;
    const char *name = run->setup->config->scan.output.sensor_name;
    reading->name = name ? name : g_get_host_name();
    reading->dispatcher = run->setup->dispatcher;
    reading_add_sensor(reading, run->sensor);
}

static bool inspect(const Invocation *invocation, SensorSetup *setup, GError **error)
{
    g_autoptr(Web) web = NULL;
    if (!web_open(&invocation->config->monitoring, &web, error))
        return false;
    dispatcher_start_gpus(setup->dispatcher);
    setup->ranking = web_ranking(web);
    setup->has_own_rules = true;
    g_autoptr(Sensor) sensor = sensor_new(setup, error);
    if (!sensor)
        return false;
    LiveRun run = { setup, sensor };
    web_watch(web, NULL, read_run, &run);
    bool done = run_sensor(invocation, sensor, error);
    web_unwatch(web);
    return done;
}

bool command_live(const Invocation *invocation, GError **error)
{
    SensorSetup setup;
    bool is_prepared = sensor_prepare(invocation, &setup, error);
    g_autoptr(Supply) supply G_GNUC_UNUSED = setup.supply;
    setup.dispatcher = is_prepared ? dispatcher_new(invocation->config->engine, error) : NULL;
    bool done = setup.dispatcher && inspect(invocation, &setup, error);
    g_clear_pointer(&setup.dispatcher, dispatcher_leave);
    return done;
}
