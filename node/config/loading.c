#include "node/config/loading.h"

#include <stdio.h>

#include "net/gather.h"
#include "proto/error.h"

void loaded_rules_clear(LoadedRules *rules)
{
    g_clear_pointer(&rules->matcher, matcher_unref);
    g_clear_pointer(&rules->ruleset, ruleset_unref);
}

bool rules_compile(const Config *config, const Bundle *source, GArray *problems, LoadedRules *rules,
                   GError **error)
{
    rules->ruleset = ruleset_bind(source, &config->rules, problems, error);
    if (rules->ruleset)
        rules->matcher = matcher_new(rules->ruleset->program, &config->matcher, error);
    return rules->matcher != NULL;
}

/* A suricata.yaml names these files whether or not they are installed, and Suricata goes on without them. */
static const char *if_present(const char *path)
{
    if (!path || g_file_test(path, G_FILE_TEST_EXISTS))
        return path;
    fprintf(stderr, "picket: warning: %s does not exist; going on without it\n", path);
    return NULL;
}

static void print_problems(const GArray *problems)
{
    static const char *const labels[] = {
        [PROBLEM_WARNING] = "warning",
        [PROBLEM_UNSUPPORTED] = "warning",
        [PROBLEM_INVALID] = "error",
    };
    for (unsigned i = 0; i < problems->len; i++) {
        const Problem *problem = &g_array_index(problems, Problem, i);
        fprintf(stderr, "picket: %s: %s\n", labels[problem->kind], problem->message);
    }
}

bool rules_load(const Config *config, LoadedRules *rules, GError **error)
{
    if (config->rule_files->len == 0) {
        g_set_error(error, PICKET_ERROR, ERROR_USAGE, "no rules: name a file, folder or archive with -S");
        return false;
    }
    RulePaths paths = {
        .paths = (const char *const *)config->rule_files->pdata,
        .classification_file = if_present(config->classification_file),
        .reference_file = if_present(config->reference_file),
        .threshold_file = if_present(config->threshold_file),
    };
    g_autoptr(Bundle) source = bundle_gather(&paths, error);
    if (!source)
        return false;

    g_autoptr(GArray) problems = problems_new();
    bool compiled = rules_compile(config, source, problems, rules, error);
    print_problems(problems);
    return compiled;
}

bool rules_are_usable(const Ruleset *ruleset, bool strict, GError **error)
{
    if (ruleset->count == 0)
        return FAIL(error, "no usable rule (%u invalid, %u unsupported)", ruleset->invalid,
                    ruleset->unsupported);
    if (strict && ruleset->invalid + ruleset->unsupported > 0)
        return FAIL(error,
                    "not every rule loaded (%u invalid, %u unsupported), and --init-errors-fatal is set",
                    ruleset->invalid, ruleset->unsupported);
    return true;
}
