/* `picket --unix-socket`, with no input: scans the captures that are named on the socket. */
#include "node/cli/commands.h"
#include "node/command/server.h"
#include "node/live/privileges.h"

bool command_serve(const Invocation *invocation, GError **error)
{
    if (!privileges_drop(&invocation->config->live, false, error))
        return false;
    g_autoptr(Backlog) backlog = backlog_new(invocation->config, invocation->service, error);
    if (!backlog)
        return false;
    CommandTarget target = { invocation->config, .backlog = backlog };
    Signals *signals = signals_attend(target_reactions(&target));
    g_autoptr(CommandServer) server = command_server_new(target, error);
    if (server) {
        service_ready(invocation->service);
        backlog_run(backlog);
    }
    signals_leave(signals);
    return server != NULL;
}
