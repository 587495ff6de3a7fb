/* The commands of Suricata's Unix socket, from a request to its reply. */
#pragma once

#include <jansson.h>

#include "node/command/backlog.h"

/* What the commands act on. It has a sensor or a backlog. */
typedef struct {
    const Config *config;
    Sensor *sensor;
    Backlog *backlog;
} CommandTarget;

/* What a command leaves for after its reply. */
typedef enum { SEQUEL_NONE, SEQUEL_RELOAD, SEQUEL_SHUTDOWN } Sequel;

/* From any thread, which a reload holds up. The caller owns the reply. */
json_t *request_answer(const CommandTarget *target, const json_t *request, Sequel *sequel);

/* These are what SIGUSR2 and SIGHUP do. A reload that fails is also logged. `error` may be NULL. */
bool target_reload(const CommandTarget *target, GError **error);
void target_reopen_logs(const CommandTarget *target);
