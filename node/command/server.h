/*
 * The socket that `suricatasc` talks to: a greeting, then a JSON reply for each JSON request.
 * Each client has a thread, so that one which waits for a reload holds up no other.
 */
#pragma once

#include "node/command/requests.h"

typedef struct CommandServer CommandServer;

/* Listens at `unix-command.filename`, and borrows what `target` points to. `shutdown` raises SIGTERM. */
CommandServer *command_server_new(CommandTarget target, GError **error);
/*
 * NULL unless the configuration asks for one. A failure is only a warning, since the sensor can do without.
 */
CommandServer *command_server_for_sensor(const Config *config, Sensor *sensor);
/* Waits for the commands under way, and removes the socket. */
void command_server_free(CommandServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommandServer, command_server_free)
