/* The load of a node, as its heartbeats and `status` give it. */
#pragma once

#include "node/control/node.h"

/* Brings the work links, `vitals` and `throughput` up to date, and tells the cluster. */
void vitals_update(Node *node);
