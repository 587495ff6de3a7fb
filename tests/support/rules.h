/* Compiles rule text for a test, with the usual variables. */
#pragma once

#include "node/rules/ruleset.h"

/* Each of `names_and_texts` is a file's name and then its content; the name tells its kind. Ends with NULL. */
Bundle *bundle_of_files(const char *const *names_and_texts);

/* One rule on each line. The test fails if a rule is invalid or unsupported. */
Ruleset *ruleset_of_text(const char *rules);
