/* From rule files to all that a scan needs of them. */
#pragma once

#include "node/config/config.h"

/* All zeros is empty. */
typedef struct {
    Bundle *source;
    Ruleset *ruleset;
    Matcher *matcher;
} LoadedRules;

void loaded_rules_clear(LoadedRules *rules);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LoadedRules, loaded_rules_clear)

/* These files, of which there may be none, with the classification, reference and threshold files of
 * `config`. */
Bundle *rules_gather(const Config *config, const char *const *rule_files, GError **error);

/* Binds `source` to this site's variables and compiles it. Skipped rules are added to `problems`. */
bool rules_compile(const Config *config, Bundle *source, GArray *problems, LoadedRules *rules,
                   GError **error);

/* The same for the rule files of `config`, with the problems logged. */
bool rules_load(const Config *config, LoadedRules *rules, GError **error);
/* The empty set. */
bool rules_load_none(const Config *config, LoadedRules *rules, GError **error);

/* Fails if no rule loaded, unless picket stands in for Suricata; and if it is strict, if any was skipped. */
bool rules_are_usable(const Ruleset *ruleset, const Config *config, GError **error);
