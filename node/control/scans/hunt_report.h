/* What a hunt tells its caller: a summary that is the sum of the members', and how each of them fared. */
#pragma once

#include "node/control/requests.h"
#include "node/control/scans/remote_scan.h"

/*
 * Gives the request its notes and its result, from remote scans that have ended. `faults` are sentences about
 * what went wrong here. Fails as done in part unless every member scanned all of its files.
 */
bool hunt_report(Request *request, const GPtrArray *remotes, const GPtrArray *faults, bool was_cancelled,
                 GError **error);
