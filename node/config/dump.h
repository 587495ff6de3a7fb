/* The configuration as `suricata --dump-config` prints it, which is how suricata-update learns it. */
#pragma once

#include "node/config/config.h"

/* Puts the variables and the protocols' modes into the document as they are in effect, given or not. */
void dump_complete(Config *config);

/* Lines of `key = value`, with a line for each section before those in it. */
void dump_print(const Document *document, GString *out);
