/* What a hunt tells its caller: a summary that is the sum of the members', and how each of them fared. */
#pragma once

#include "node/control/desk.h"
#include "node/control/scans/hunter.h"

/*
 * Gives the request its notes and its result, from hunters that have ended. `faults` are sentences about what
 * went wrong here. Fails as done in part unless every member scanned all of its files.
 */
bool hunt_report(Request *request, const GPtrArray *hunters, const GPtrArray *faults, bool was_cancelled,
                 GError **error);
