/* A scan's progress, as one line of the terminal that is drawn over and over. */
#pragma once

#include "node/scan/scan.h"

/* Whether standard error is a terminal that can do that. */
bool progress_is_shown(void);
void progress_draw(ScanProgress progress, double seconds);
void progress_wipe(void);
