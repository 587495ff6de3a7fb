/* What signals and the command socket act on: a sensor, or else a backlog. All is safe from any thread. */
#pragma once

#include "node/command/backlog.h"
#include "node/service/signals.h"

typedef struct {
    const Config *config;
    Sensor *sensor;
    Backlog *backlog;
} CommandTarget;

/* A failure is logged too. */
bool target_reload(const CommandTarget *target, GError **error);
void target_reopen_logs(const CommandTarget *target);
SensorStatus target_status(const CommandTarget *target);

/* To stop, reload and reopen. They borrow `target`. */
Reactions target_reactions(CommandTarget *target);
