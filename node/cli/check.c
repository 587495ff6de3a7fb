/* `picket -T`: checks the rules and the configuration. */
#include "node/cli/commands.h"
#include "node/config/loading.h"
#include "node/config/summary.h"
#include "proto/error.h"

/*
 * suricata-update throws a whole set away if this check fails, and it merges in rules for every protocol that
 * Suricata has. So unsupported rules pass, even if they are all there is.
 */
static bool judge(const Ruleset *ruleset, const Config *config, GError **error)
{
    if (ruleset->invalid)
        return FAIL(error, "%u %s invalid", ruleset->invalid,
                    ruleset->invalid == 1 ? "rule is" : "rules are");
    return (ruleset->unsupported && !config->strict) || rules_are_usable(ruleset, config, error);
}

bool command_check(const Invocation *invocation, GError **error)
{
    const Options *options = invocation->options;
    const Config *config = invocation->config;
    bool is_ruleless = options->config_file && config->rule_files->len == 0;
    g_auto(LoadedRules) rules = { 0 };
    if (!(is_ruleless ? rules_load_none : rules_load)(config, &rules, error))
        return false;
    if (is_ruleless)
        log_notice("%s is valid. It names no rules; -S checks some.", options->config_file);
    else
        summary_log_rules(rules.ruleset, g_timer_elapsed(invocation->timer, NULL));

    json_auto_t *summary = summary_new(rules.ruleset, 0, NULL);
    if (options->summary_file && !summary_write(summary, options->summary_file, error))
        return false;
    return is_ruleless || judge(rules.ruleset, config, error);
}
