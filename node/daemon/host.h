/* What the cluster's state machine acts through: the clock, the disk, the links and the rule library. */
#pragma once

#include "node/control/node.h"

/* Its context is a Node. */
extern const ClusterHost daemon_host;
