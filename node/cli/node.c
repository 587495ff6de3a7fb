/* `picket --state`: runs a node in the foreground. */
#include "node/cli/live.h"
#include "node/daemon/daemon.h"

bool command_node(const Invocation *invocation, GError **error)
{
    const Options *options = invocation->options;
    if (options->summary_file)
        log_warning(
            "a node writes no --summary; `picketctl scan` does, and `picketctl status` has its counts");
    SensorSetup sensor;
    bool is_prepared = sensor_prepare(invocation, &sensor, error);
    g_autoptr(Supply) supply = sensor.supply;
    sensor.has_own_rules = options->exclusive_rules != NULL;
    return is_prepared && daemon_run(options->state_folder, invocation->config, invocation->service,
                                     supply ? &sensor : NULL, error);
}
