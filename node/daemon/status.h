/* What `picketctl status` and `members` give, for other readers. The caller owns the results. */
#pragma once

#include "node/control/node.h"

json_t *status_of_self(Node *node);
json_t *status_of_members(Node *node);
