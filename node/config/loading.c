#include "node/config/loading.h"

#include <glob.h>

#include "net/gather.h"
#include "node/base/heap.h"
#include "proto/error.h"

void loaded_rules_clear(LoadedRules *rules)
{
    g_clear_pointer(&rules->matcher, matcher_unref);
    g_clear_pointer(&rules->ruleset, ruleset_unref);
    g_clear_pointer(&rules->source, bundle_unref);
}

bool rules_compile(const Config *config, Bundle *source, GArray *problems, LoadedRules *rules, GError **error)
{
    rules->source = bundle_ref(source);
    rules->ruleset = ruleset_bind(source, &config->rules, problems, error);
    if (rules->ruleset)
        rules->matcher = matcher_new(rules->ruleset->program, &config->matcher);
    return rules->matcher != NULL;
}

bool rules_load_none(const Config *config, LoadedRules *rules, GError **error)
{
    g_autoptr(GArray) entries = bundle_entries_new(), problems = problems_new();
    g_autoptr(Bundle) source = bundle_new(entries, error);
    return source && rules_compile(config, source, problems, rules, error);
}

/* A suricata.yaml names these files whether or not they are installed, and Suricata goes on without them. */
static const char *if_present(const char *path)
{
    if (!path || g_file_test(path, G_FILE_TEST_EXISTS))
        return path;
    log_warning("%s does not exist; going on without it", path);
    return NULL;
}

static void log_problems(const GArray *problems)
{
    for (unsigned i = 0; i < problems->len; i++) {
        const Problem *problem = &g_array_index(problems, Problem, i);
        log_at(problem->kind == PROBLEM_INVALID ? LEVEL_ERROR : LEVEL_WARNING, "%s", problem->message);
    }
}

static bool matches_a_file(const char *pattern)
{
    glob_t matches;
    bool found = glob(pattern, GLOB_NOSORT, NULL, &matches) == 0;
    globfree(&matches);
    return found;
}

/* Suricata also goes on without a rule file. The texts are borrowed. */
static GPtrArray *rule_paths(const Config *config)
{
    GPtrArray *paths = g_ptr_array_new_null_terminated(1, NULL, true);
    for (unsigned i = 0; i < config->rule_files->len; i++) {
        char *path = config->rule_files->pdata[i];
        if (!config->stands_in || config->strict || matches_a_file(path) || if_present(path))
            g_ptr_array_add(paths, path);
    }
    return paths;
}

Bundle *rules_gather(const Config *config, const char *const *rule_files, GError **error)
{
    RulePaths paths = {
        .paths = rule_files,
        .classification_file = if_present(config->classification_file),
        .reference_file = if_present(config->reference_file),
        .threshold_file = if_present(config->threshold_file),
    };
    return bundle_gather(&paths, error);
}

bool rules_load(const Config *config, LoadedRules *rules, GError **error)
{
    if (config->rule_files->len == 0 && !config->stands_in) {
        g_set_error(error, PICKET_ERROR, ERROR_USAGE, "no rules: name a file, folder or archive with -S");
        return false;
    }
    g_autoptr(GPtrArray) files = rule_paths(config);
    g_autoptr(Bundle) source = rules_gather(config, (const char *const *)files->pdata, error);
    if (!source)
        return false;

    g_autoptr(GArray) problems = problems_new();
    bool compiled = rules_compile(config, source, problems, rules, error);
    log_problems(problems);
    heap_trim();
    return compiled;
}

bool rules_are_usable(const Ruleset *ruleset, const Config *config, GError **error)
{
    if (ruleset->count == 0 && config->stands_in && !config->strict)
        log_warning("no rule is loaded, so there will be no alert");
    else if (ruleset->count == 0)
        return FAIL(error, "no usable rule (%u invalid, %u unsupported)", ruleset->invalid,
                    ruleset->unsupported);
    if (config->strict && ruleset->invalid + ruleset->unsupported > 0)
        return FAIL(error,
                    "not every rule loaded (%u invalid, %u unsupported), and --init-errors-fatal is set",
                    ruleset->invalid, ruleset->unsupported);
    return true;
}
