/* `picket --unix-socket`, with no input: scans the captures that are named on the socket. */
#include <glib-unix.h>

#include "node/cli/commands.h"
#include "node/command/server.h"
#include "node/live/privileges.h"

static gboolean stop(void *loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

static gboolean reload(void *target)
{
    target_reload(target, NULL);
    return G_SOURCE_CONTINUE;
}

static gboolean reopen_logs(void *target)
{
    target_reopen_logs(target);
    return G_SOURCE_CONTINUE;
}

bool command_serve(const Invocation *invocation, GError **error)
{
    if (!privileges_drop(&invocation->config->live, false, error))
        return false;
    g_autoptr(Backlog) backlog = backlog_new(invocation->config, invocation->service, error);
    if (!backlog)
        return false;
    CommandTarget target = { invocation->config, .backlog = backlog };
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, false);
    const unsigned handlers[] = {
        g_unix_signal_add(SIGINT, stop, loop),
        g_unix_signal_add(SIGTERM, stop, loop),
        g_unix_signal_add(SIGUSR2, reload, &target),
        g_unix_signal_add(SIGHUP, reopen_logs, &target),
    };
    g_autoptr(CommandServer) server = command_server_new(target, error);
    if (server) {
        service_ready(invocation->service);
        g_main_loop_run(loop);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++)
        g_source_remove(handlers[i]);
    return server != NULL;
}
