#include "node/control/library.h"

#include "node/base/heap.h"
#include "node/config/loading.h"

struct Library {
    Node *node;
    GHashTable *compiled; /* from a set's hash to its CompiledSet */
    Hash active;
    GArray *discarded; /* of Hash */
    bool is_untidy;
};

typedef struct {
    Library *library;
    Hash set;
    GBytes *source;
    CompiledSet *compiled;
    GError *error;
} StagingTask;

CompiledSet *compiled_set_new(const Config *config, GBytes *source, GError **error)
{
    g_autoptr(Bundle) bundle = bundle_decode(source, error);
    g_autoptr(GArray) problems = problems_new();
    g_auto(LoadedRules) rules = { 0 };
    if (!bundle || !rules_compile(config, bundle, problems, &rules, error))
        return NULL;
    CompiledSet *compiled = g_new(CompiledSet, 1);
    compiled->binding = binding_new(bundle, &config->rules, &config->matcher, rules.ruleset, rules.matcher);
    compiled->problems = g_steal_pointer(&problems);
    return compiled;
}

void compiled_set_free(CompiledSet *compiled)
{
    if (!compiled)
        return;
    binding_unref(compiled->binding);
    g_array_unref(compiled->problems);
    g_free(compiled);
}

char *compiled_set_objection(const CompiledSet *compiled)
{
    const Ruleset *ruleset = compiled->binding->ruleset;
    for (guint i = 0; i < compiled->problems->len; i++) {
        const Problem *problem = &g_array_index(compiled->problems, Problem, i);
        if (problem->kind == PROBLEM_INVALID)
            return ruleset->invalid > 1 ? g_strdup_printf("%u rules are invalid; the first is %s",
                                                          ruleset->invalid, problem->message)
                                        : g_strdup_printf("a rule is invalid: %s", problem->message);
    }
    return ruleset->count == 0 ? g_strdup("it has no usable rule") : NULL;
}

static bool source_is_intact(const StagingTask *task, GError **error)
{
    Bytes source = bytes_of_block(task->source);
    Hash actual = hash_of(source.at, source.length);
    if (hash_equal(&actual, &task->set))
        return true;
    store_delete_set(task->library->node->store, &task->set);
    return FAIL(error, "this node's copy of the set was damaged, and has to be fetched again");
}

static void compile_and_store(void *data)
{
    StagingTask *task = data;
    const Node *node = task->library->node;
    if (source_is_intact(task, &task->error))
        task->compiled = compiled_set_new(node->config, task->source, &task->error);
    if (task->compiled && !store_save_set(node->store, &task->set, task->source, &task->error))
        g_clear_pointer(&task->compiled, compiled_set_free);
}

static void report_staging(void *data)
{
    g_autofree StagingTask *task = data;
    Node *node = task->library->node;
    g_autofree char *objection =
        task->compiled ? compiled_set_objection(task->compiled) : g_strdup(task->error->message);
    Staging staging = { .is_usable = task->compiled != NULL, .objection = objection };
    if (task->compiled) {
        staging.rule_count = task->compiled->binding->ruleset->count;
        if (library_find(task->library, &task->set))
            compiled_set_free(task->compiled);
        else
            g_hash_table_insert(task->library->compiled, &task->compiled->binding->source->hash,
                                task->compiled);
    }
    if (objection)
        log_warning("rule set %.12s: %s", hash_text(&task->set).text, objection);
    cluster_staged(node->cluster, &task->set, &staging);
    node_wake(node);
    g_clear_error(&task->error);
    g_bytes_unref(task->source);
}

void library_stage(Library *library, const Hash *set, GBytes *source)
{
    StagingTask *task = g_new(StagingTask, 1);
    *task = (StagingTask){ .library = library, .set = *set, .source = g_bytes_ref(source) };
    background_run(library->node->background, compile_and_store, report_staging, task);
}

void library_activate(Library *library, const Hash *set)
{
    Binding *binding = library_find(library, set)->binding;
    library->active = *set;
    library->is_untidy = true;
    peers_set_active(library->node->peers, binding);
    log_notice("rule set %.12s is active, with %u rules", hash_text(set).text, binding->ruleset->count);
}

void library_discard(Library *library, const Hash *set)
{
    g_array_append_val(library->discarded, *set);
    library->is_untidy = true;
}

void library_tidy(Library *library)
{
    if (!library->is_untidy)
        return;
    library->is_untidy = false;
    for (guint i = 0; i < library->discarded->len; i++)
        g_hash_table_remove(library->compiled, &g_array_index(library->discarded, Hash, i));
    g_array_set_size(library->discarded, 0);

    g_autoptr(GArray) stored = store_list_sets(library->node->store);
    for (guint i = 0; i < stored->len; i++)
        if (!cluster_needs_set(library->node->cluster, &g_array_index(stored, Hash, i)))
            store_delete_set(library->node->store, &g_array_index(stored, Hash, i));
    heap_trim();
}

const CompiledSet *library_find(const Library *library, const Hash *set)
{
    return g_hash_table_lookup(library->compiled, set);
}

const CompiledSet *library_active(const Library *library)
{
    return library_find(library, &library->active);
}

Library *library_new(Node *node)
{
    Library *library = g_new(Library, 1);
    *library = (Library){
        .node = node,
        .compiled = digest_table_new((GDestroyNotify)compiled_set_free),
        .discarded = g_array_new(false, false, sizeof(Hash)),
    };
    return library;
}

void library_free(Library *library)
{
    g_hash_table_unref(library->compiled);
    g_array_unref(library->discarded);
    g_free(library);
}
