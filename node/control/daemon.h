/* A node: the process that is a member of a cluster, answers `picketctl`, and runs scans for it. */
#pragma once

#include "node/config/config.h"
#include "node/service/service.h"

/* Runs until SIGTERM or SIGINT. */
bool daemon_run(const char *state_folder, const Config *config, Service *service, GError **error);
