#include "node/explain/explain.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "node/config/summary.h"
#include "node/explain/account.h"
#include "proto/error.h"

bool rule_name_parse(const char *text, RuleName *name)
{
    const char *colon = strchr(text, ':');
    g_autofree char *group = colon ? g_strndup(text, colon - text) : g_strdup("1");
    guint64 gid, sid;
    if (!g_ascii_string_to_unsigned(group, 10, 0, UINT32_MAX, &gid, NULL) ||
        !g_ascii_string_to_unsigned(colon ? colon + 1 : text, 10, 1, UINT32_MAX, &sid, NULL))
        return false;
    *name = (RuleName){ gid, sid };
    return true;
}

static bool find_rule(const Ruleset *ruleset, RuleName name, uint32_t *rule, GError **error)
{
    const RuleInfo *namesake = NULL;
    for (*rule = 0; *rule < ruleset->count; ++*rule) {
        const RuleInfo *info = &ruleset->rules[*rule];
        if (info->sid == name.sid && info->gid == name.gid)
            return true;
        if (info->sid == name.sid)
            namesake = info;
    }
    if (namesake)
        return FAIL(error, "the rule with sid %u has another gid; ask for %u:%u", name.sid, namesake->gid,
                    name.sid);
    return FAIL(error, "no rule with sid %u is loaded: it is missing, commented out, or was skipped",
                name.sid);
}

static bool run_witnessed(const ScanJob *job, Trials *trials, GString *out, GError **error)
{
    g_autoptr(Scan) scan = scan_new(job, error);
    ScanResult result;
    if (!scan || !scan_run(scan, &result, error))
        return false;
    account_write(trials, job->settings, out);
    g_string_append_c(out, '\n');
    summary_describe_counts(&result, out);
    summary_describe_inputs(&result, out);
    if (result.faults->len > 0)
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "done in part: not all of the input could be read");
    return result.faults->len == 0;
}

bool explain_rule(RuleName name, const Config *config, const LoadedRules *rules, GArray *inputs, GString *out,
                  GError **error)
{
    uint32_t rule;
    if (!find_rule(rules->ruleset, name, &rule, error))
        return false;
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_CPU, error);
    if (!dispatcher)
        return false;
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0)
        return FAIL(error, "cannot open /dev/null: %s", g_strerror(errno));

    g_autoptr(Trials) trials = trials_new(rules->ruleset, rule, &config->matcher);
    ScanSettings settings = config->scan;
    settings.threads = 1;
    ScanJob job = {
        .settings = &settings,
        .inputs = inputs,
        .ruleset = rules->ruleset,
        .matcher = rules->matcher,
        .dispatcher = dispatcher,
        .output_fd = nowhere,
        .output_name = "/dev/null",
        .witness = &trials->witness,
    };
    bool done = run_witnessed(&job, trials, out, error);
    close(nowhere);
    return done;
}
