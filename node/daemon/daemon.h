/* A node: the process that is a member of a cluster, answers `picketctl`, and runs scans for it. */
#pragma once

#include "node/config/config.h"
#include "node/live/sensor.h"

/* Runs until SIGTERM or SIGINT. `sensor` is NULL unless it also inspects live traffic. */
bool daemon_run(const char *state_folder, const Config *config, Service *service, const SensorSetup *sensor,
                GError **error);
