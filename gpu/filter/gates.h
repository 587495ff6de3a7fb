/* What a rule's header rules out before any content is read. */
#pragma once

#include "gpu/filter/scan.h"

/* Bounds on the header of a rule, with no key. */
Gate gate_for(const Program *program, const Rule *rule);

/* Whether the rule's gate shuts out the bulk of a link's bytes. */
bool gate_is_quiet(const Program *program, const Rule *rule);
/* Whether its protocols or its exact sets of ports do. */
bool header_is_quiet(const Program *program, const Rule *rule);
