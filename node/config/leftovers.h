/* The entries of a configuration that no setting took. */
#pragma once

#include "node/config/config.h"

/* Adds it to the configuration's `unused` or `warnings`. Fails for a misspelt key of picket's own. */
bool leftover_judge(Config *config, const DocumentEntry *entry, GError **error);

/* Warns of a variable such as `home_net`, which leaves the one that rules use as it was. */
void leftovers_check_variables(Config *config);

/* Logs the warnings, how many settings are unused, and as information which they are. */
void leftovers_report(const Config *config);
