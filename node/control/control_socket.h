/* The socket that `picketctl` talks to. It gathers what a caller attaches, and hands each request on. */
#pragma once

#include "node/control/node.h"

ControlSocket *control_socket_open(Node *node, GError **error);
/* After requests_free(), whose last answers it sends. */
void control_socket_close(ControlSocket *socket);
