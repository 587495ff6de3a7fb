/* Keeps a sensor told of where the members listen, so that it knows the cluster's own links. */
#pragma once

#include "node/control/node.h"
#include "node/scan/own_links.h"

typedef struct MemberPorts MemberPorts;

MemberPorts *member_ports_new(Node *node);
/* A look-up that is under way finishes by itself. */
void member_ports_free(MemberPorts *ports);

/* Looks the members' addresses up in the background when they have changed, and once a minute. */
void member_ports_step(MemberPorts *ports);
OwnLinks *member_ports_links(const MemberPorts *ports);
