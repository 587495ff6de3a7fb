/* Compiles rule text for a test, with the usual variables. */
#pragma once

#include "node/rules/ruleset.h"

/* Takes each file's name and then its content, and ends with NULL. The name tells the kind. */
Bundle *bundle_of_files(const char *const *names_and_texts);

/* One rule on each line. The test fails if a rule is invalid or unsupported. */
Ruleset *ruleset_of_text(const char *rules);
