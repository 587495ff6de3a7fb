/*
 * The process as its starter sees it: the background, the pid file, word that it is ready, and its messages.
 */
#pragma once

#include "node/config/service_settings.h"

typedef struct Service Service;

/* Borrows `settings`. `log_folder` may be NULL. */
Service *service_new(const ServiceSettings *settings, const char *log_folder);
/* Logs `failure`, if there is one, and removes the pid file. */
void service_end(Service *service, const GError *failure);

/*
 * Writes the pid file, and with `detach` first moves into the background. No other thread may exist yet.
 * The foreground process does not return: it exits 0 at service_ready(), or as this one does if that is
 * sooner.
 */
bool service_start(Service *service, bool detach, GError **error);

/* Logs "Engine started", and tells systemd and the foreground process. */
void service_ready(Service *service);

/* For SIGHUP. Safe from any thread. */
void service_reopen_logs(Service *service);
