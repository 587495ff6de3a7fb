#include "node/command/target.h"

#include "net/log.h"

SensorStatus target_status(const CommandTarget *target)
{
    return target->sensor ? sensor_status(target->sensor) : backlog_status(target->backlog);
}

bool target_reload(const CommandTarget *target, GError **error)
{
    GError *cause = NULL;
    if (target->sensor ? sensor_reload(target->sensor, &cause) : backlog_reload(target->backlog, &cause))
        return true;
    log_error("%s", cause->message);
    g_propagate_error(error, cause);
    return false;
}

void target_reopen_logs(const CommandTarget *target)
{
    if (target->sensor)
        sensor_reopen_logs(target->sensor);
    else
        backlog_reopen_logs(target->backlog);
}

static void stop(void *data)
{
    const CommandTarget *target = data;
    if (target->sensor)
        sensor_stop(target->sensor);
    else
        backlog_stop(target->backlog);
}

static void reload(void *target)
{
    target_reload(target, NULL);
}

static void reopen(void *target)
{
    target_reopen_logs(target);
}

Reactions target_reactions(CommandTarget *target)
{
    return (Reactions){ target, stop, reload, reopen };
}
