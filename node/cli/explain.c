/* `picket explain SID`: says why a rule did or did not alert. */
#include "node/explain/explain.h"
#include "net/process.h"
#include "node/cli/commands.h"
#include "proto/error.h"

bool command_explain(const Invocation *invocation, GError **error)
{
    const Options *options = invocation->options;
    RuleName name;
    if (!rule_name_parse(options->explained, &name)) {
        g_set_error(error, PICKET_ERROR, ERROR_USAGE, "explain takes a sid, such as 2100498 or 1:2100498");
        return false;
    }
    g_autoptr(GArray) inputs =
        inputs_open_all(options->captures, invocation->config->live.folder.recursive, error);
    g_auto(LoadedRules) rules = { 0 };
    if (!inputs || !rules_load(invocation->config, &rules, error))
        return false;

    g_autoptr(GString) account = g_string_new(NULL);
    bool done = explain_rule(name, invocation->config, &rules, inputs, account, error);
    return standard_output_finish(account->str, done ? error : NULL) && done;
}
