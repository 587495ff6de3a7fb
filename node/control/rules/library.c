#include "node/control/rules/library.h"

#include "node/base/heap.h"
#include "node/cluster/overrides.h"
#include "node/control/sensor/node_sensor.h"

enum { RETRY_MS = 10000 };

struct Library {
    Node *node;
    GHashTable *compiled; /* from a set's hash to its CompiledSet */
    Hash active;
    GArray *discarded; /* of Hash */
    bool is_untidy;

    RuleLayer *layer;
    Overlay *overlay; /* what every set should be compiled with */
    RuleUse wanted;   /* names it */
    Hash digest_seen, decrees_seen;
    uint64_t next_expiry_s;
    bool is_recompiling;
    char *failure; /* of the last recompiling */
    int64_t retry_due_ms;
};

typedef struct {
    Library *library;
    Hash set;
    GBytes *source;
    Overlay *overlay;
    RuleUse use;
    CompiledSet *compiled;
    GError *error;
} Task;

static Task *task_new(Library *library, const Hash *set, GBytes *source)
{
    Task *task = g_new(Task, 1);
    *task = (Task){ library, *set, g_bytes_ref(source), overlay_ref(library->overlay), library->wanted };
    return task;
}

static void task_free(Task *task)
{
    node_wake(task->library->node);
    g_bytes_unref(task->source);
    overlay_unref(task->overlay);
    compiled_set_free(task->compiled);
    g_clear_error(&task->error);
    g_free(task);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Task, task_free)

static void shelve(Task *task)
{
    CompiledSet *compiled = g_steal_pointer(&task->compiled);
    compiled->use = task->use;
    g_hash_table_replace(task->library->compiled, &compiled->set->hash, compiled);
}

static bool is_layer_alone(const CompiledSet *compiled)
{
    return compiled && compiled->set->entries->len == 0;
}

static void put_to_use(Library *library)
{
    const CompiledSet *active = library_find(library, &library->active);
    for (guint i = 0; i < active->overlay_problems->len; i++)
        log_warning("%s", g_array_index(active->overlay_problems, Problem, i).message);
    peers_set_active(library->node->peers, active->binding);
    node_sensor_follow(library->node->node_sensor, active->binding);
    library->is_untidy = true;
}

/* Staging */

static bool is_intact(const Task *task, const Bundle *set, GError **error)
{
    Bytes source = bytes_of_block(task->source);
    Hash actual = set ? set->hash : hash_of(source.at, source.length);
    if (hash_equal(&actual, &task->set))
        return set != NULL;
    store_delete_set(task->library->node->store, &task->set);
    g_clear_error(error);
    return FAIL(error, "this node's copy of the set was damaged, and has to be fetched again");
}

/* Storing comes first, since a node whose disk is full tries again and again. */
static void store_and_compile(void *data)
{
    Task *task = data;
    const Node *node = task->library->node;
    g_autoptr(Bundle) set = bundle_decode(task->source, &task->error);
    if (is_intact(task, set, &task->error) &&
        store_save_set(node->store, &task->set, task->source, &task->error))
        task->compiled = compiled_set_overlaid(node->config, set, task->overlay, &task->error);
}

static void report_staging(void *data)
{
    g_autoptr(Task) task = data;
    Library *library = task->library;
    g_autofree char *objection =
        task->compiled ? compiled_set_objection(task->compiled) : g_strdup(task->error->message);
    Staging staging = { task->compiled != NULL, objection, task->compiled ? task->compiled->loaded : 0 };
    if (task->compiled && !library_find(library, &task->set))
        shelve(task);
    if (objection)
        log_warning("rule set %.12s: %s", hash_text(&task->set).text, objection);
    cluster_staged(library->node->cluster, &task->set, &staging);
}

void library_stage(Library *library, const Hash *set, GBytes *source)
{
    background_run(library->node->background, store_and_compile, report_staging,
                   task_new(library, set, source));
}

void library_activate(Library *library, const Hash *set)
{
    if (is_layer_alone(library_find(library, &library->active)))
        library_discard(library, &library->active);
    library->active = *set;
    put_to_use(library);
    log_notice("rule set %.12s is active, with %u rules", hash_text(set).text,
               library_find(library, set)->binding->ruleset->count);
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

/* Keeping up with the layer and the overrides */

static void add_override(Library *library, const Override *override)
{
    if (override->action == OVERRIDE_DISABLE)
        overlay_disable(library->overlay, override->gid, override->sid);
    else
        overlay_suppress(library->overlay, override->gid, override->sid, override->addresses);
    if (override->until)
        library->next_expiry_s = MIN(library->next_expiry_s, override->until);
}

static void make_overlay(Library *library)
{
    const Cluster *cluster = library->node->cluster;
    Bundle *files = library->layer ? library->layer->files : NULL;
    g_autoptr(GArray) overrides = ledger_overrides(cluster_ledger(cluster), wall_seconds());
    RuleUse wanted = {
        .overrides = overrides_digest(overrides, cluster_me(cluster)),
        .has_own_rules = node_sensor_has_own_rules(library->node->node_sensor),
    };
    if (files)
        wanted.layer = files->hash;
    if (library->overlay && rule_use_equal(&wanted, &library->wanted))
        return;
    g_clear_pointer(&library->overlay, overlay_unref);
    library->overlay = overlay_new(files);
    library->wanted = wanted;
    library->next_expiry_s = UINT64_MAX;
    library->retry_due_ms = 0;
    for (guint i = 0; i < overrides->len; i++)
        if (override_covers(&g_array_index(overrides, Override, i), cluster_me(cluster)))
            add_override(library, &g_array_index(overrides, Override, i));
}

void library_set_layer(Library *library, RuleLayer *layer)
{
    layer_free(library->layer);
    library->layer = layer;
    make_overlay(library);
}

static void recompile(void *data)
{
    Task *task = data;
    g_autoptr(Bundle) set = bundle_decode(task->source, &task->error);
    if (set)
        task->compiled = compiled_set_overlaid(task->library->node->config, set, task->overlay, &task->error);
}

static void finish_recompiling(void *data)
{
    g_autoptr(Task) task = data;
    Library *library = task->library;
    library->is_recompiling = false;
    g_clear_pointer(&library->failure, g_free);
    if (!task->compiled) {
        library->failure =
            g_strdup_printf("the layer and overrides are not in force: %s", task->error->message);
        library->retry_due_ms = steady_ms() + RETRY_MS;
        log_warning("%s", library->failure);
    } else if (hash_equal(&task->set, &library->active)) {
        log_notice("%u rules are active, with the present layer and overrides",
                   task->compiled->binding->ruleset->count);
        shelve(task);
        put_to_use(library);
    } else if (library_find(library, &task->set)) {
        shelve(task);
    }
}

static bool is_stale(const Library *library, const CompiledSet *compiled)
{
    return compiled && !rule_use_equal(&compiled->use, &library->wanted);
}

static gboolean is_stale_entry(G_GNUC_UNUSED void *hash, void *compiled, void *library)
{
    return is_stale(library, compiled);
}

/* One at a time, the active set first. Those that are only staged follow, to be right when they are
 * activated. */
static void recompile_next(Library *library)
{
    const CompiledSet *stale = library_find(library, &library->active);
    if (!is_stale(library, stale))
        stale = g_hash_table_find(library->compiled, is_stale_entry, library);
    library->is_recompiling = stale != NULL;
    if (stale)
        background_run(library->node->background, recompile, finish_recompiling,
                       task_new(library, &stale->set->hash, stale->set->encoded));
    else
        g_clear_pointer(&library->failure, g_free);
}

static bool has_only_layer(const Library *library)
{
    const Cluster *cluster = library->node->cluster;
    return library->layer && library->layer->has_rules && !hash_is_set(&library->active) &&
           !hash_is_set(&cluster_state(cluster)->active) && !ledger_top_push(cluster_ledger(cluster));
}

/* It is compiled on the loop, so that the sensor does not begin without it. */
static void use_layer_alone(Library *library)
{
    g_autoptr(GArray) none = bundle_entries_new();
    g_autoptr(Bundle) empty = bundle_new(none, NULL);
    Task *task = task_new(library, &empty->hash, empty->encoded);
    library->active = empty->hash;
    recompile(task);
    finish_recompiling(task);
}

void library_step(Library *library)
{
    Cluster *cluster = library->node->cluster;
    const Heartbeat *own = cluster_sighting(cluster, &library->node->self.key).heard;
    if (!hash_equal(&own->digest, &library->digest_seen) ||
        !hash_equal(&own->decrees, &library->decrees_seen) || wall_seconds() >= library->next_expiry_s)
        make_overlay(library);
    library->digest_seen = own->digest;
    library->decrees_seen = own->decrees;
    if (has_only_layer(library))
        use_layer_alone(library);
    if (!library->is_recompiling && steady_ms() >= library->retry_due_ms && !library->node->stopping_since_ms)
        recompile_next(library);
    /* With no rules at all, the next that come will have the overlay. */
    const CompiledSet *active = library_find(library, &library->active);
    cluster_set_rule_use(cluster, active ? &active->use : &library->wanted);
}

/* What it holds */

const CompiledSet *library_find(const Library *library, const Hash *set)
{
    return g_hash_table_lookup(library->compiled, set);
}

const CompiledSet *library_active(const Library *library)
{
    const CompiledSet *active = library_find(library, &library->active);
    return is_layer_alone(active) && ledger_top_push(cluster_ledger(library->node->cluster)) ? NULL : active;
}

bool library_is_catching_up(const Library *library)
{
    return !library->failure && is_stale(library, library_find(library, &library->active));
}

void library_warn(const Library *library, GPtrArray *warnings)
{
    enum { MAX_PROBLEMS = 5 };
    const CompiledSet *active = library_find(library, &library->active);
    for (guint i = 0; library->layer && i < library->layer->troubles->len; i++)
        g_ptr_array_add(warnings, g_strdup(library->layer->troubles->pdata[i]));
    if (library->failure)
        g_ptr_array_add(warnings, g_strdup(library->failure));
    unsigned count = 0;
    for (guint i = 0; active && i < active->overlay_problems->len; i++) {
        const Problem *problem = &g_array_index(active->overlay_problems, Problem, i);
        if (problem->kind != PROBLEM_WARNING && count++ < MAX_PROBLEMS)
            g_ptr_array_add(warnings, g_strdup_printf("not in use: %s", problem->message));
    }
    if (count > MAX_PROBLEMS)
        g_ptr_array_add(warnings, g_strdup_printf("%u more lines of the layer are not in use: see the log",
                                                  count - MAX_PROBLEMS));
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
    g_clear_pointer(&library->overlay, overlay_unref);
    layer_free(library->layer);
    g_free(library->failure);
    g_free(library);
}
