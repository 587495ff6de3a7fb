/* `picket --state`: runs a node in the foreground. */
#include "node/cli/commands.h"
#include "node/control/daemon.h"

bool command_node(const Invocation *invocation, GError **error)
{
    return daemon_run(invocation->options->state_folder, invocation->config, invocation->service, error);
}
