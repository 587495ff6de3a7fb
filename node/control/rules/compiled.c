#include "node/control/rules/compiled.h"

#include "node/config/loading.h"

static bool is_of_overlay(const CompiledSet *compiled, const char *place)
{
    return compiled->binding->source != compiled->set && g_str_has_prefix(place, OVERLAY_FOLDER);
}

/* Each problem's message begins with its file. */
static void take_stock(CompiledSet *compiled, const GArray *problems)
{
    const Ruleset *ruleset = compiled->binding->ruleset;
    for (uint32_t i = 0; i < ruleset->count; i++)
        compiled->loaded += !is_of_overlay(compiled, ruleset->rules[i].file);
    for (guint i = 0; i < problems->len; i++) {
        Problem problem = g_array_index(problems, Problem, i);
        bool is_local = is_of_overlay(compiled, problem.message);
        problem.message = g_strdup(problem.message);
        g_array_append_val(is_local ? compiled->overlay_problems : compiled->problems, problem);
        compiled->invalid += !is_local && problem.kind == PROBLEM_INVALID;
    }
}

CompiledSet *compiled_set_overlaid(const Config *config, Bundle *set, const Overlay *overlay, GError **error)
{
    uint32_t left_out = 0;
    g_autoptr(Bundle) source = overlay ? overlay_apply(overlay, set, &left_out, error) : bundle_ref(set);
    g_autoptr(GArray) problems = problems_new();
    g_auto(LoadedRules) rules = { 0 };
    if (!source || !rules_compile(config, source, problems, &rules, error))
        return NULL;
    if (set->entries->len > 0)
        rules.ruleset->hash = set->hash; /* summaries and metrics name the set as `members` does */
    CompiledSet *compiled = g_new(CompiledSet, 1);
    *compiled = (CompiledSet){
        .set = bundle_ref(set),
        .binding = binding_new(source, &config->rules, &config->matcher, rules.ruleset, rules.matcher),
        .problems = problems_new(),
        .overlay_problems = problems_new(),
        .loaded = left_out,
    };
    take_stock(compiled, problems);
    return compiled;
}

CompiledSet *compiled_set_new(const Config *config, GBytes *source, GError **error)
{
    g_autoptr(Bundle) set = bundle_decode(source, error);
    return set ? compiled_set_overlaid(config, set, NULL, error) : NULL;
}

void compiled_set_free(CompiledSet *compiled)
{
    if (!compiled)
        return;
    bundle_unref(compiled->set);
    binding_unref(compiled->binding);
    g_array_unref(compiled->problems);
    g_array_unref(compiled->overlay_problems);
    g_free(compiled);
}

char *compiled_set_objection(const CompiledSet *compiled)
{
    for (guint i = 0; i < compiled->problems->len; i++) {
        const Problem *problem = &g_array_index(compiled->problems, Problem, i);
        if (problem->kind == PROBLEM_INVALID)
            return compiled->invalid > 1 ? g_strdup_printf("%u rules are invalid; the first is %s",
                                                           compiled->invalid, problem->message)
                                         : g_strdup_printf("a rule is invalid: %s", problem->message);
    }
    return compiled->loaded == 0 ? g_strdup("it has no usable rule") : NULL;
}
