/* Attends a running scan from a thread of its own: shows progress on a terminal, and cancels on a signal. */
#pragma once

#include "node/scan/scan.h"

typedef struct Watch Watch;

/* The first SIGINT or SIGTERM cancels the scan, and the same signal again ends the process. */
Watch *watch_start(Scan *scan);
/* Wipes the progress bar and frees the watch. */
void watch_stop(Watch *watch);
