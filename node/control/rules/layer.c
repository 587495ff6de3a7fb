#include "node/control/rules/layer.h"

#include "net/gather.h"
#include "net/log.h"

static void note_trouble(RuleLayer *layer, const GError *error)
{
    char *trouble = g_strdup_printf("this node's layer lacks a file: %s", error->message);
    log_warning("%s", trouble);
    g_ptr_array_add(layer->troubles, trouble);
}

/* One file that is missing must not keep a node from starting, nor cost it the others. */
static bool can_gather(RuleLayer *layer, const RulePaths *paths)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Bundle) bundle = bundle_gather(paths, &error);
    if (!bundle)
        note_trouble(layer, error);
    return bundle != NULL;
}

static const char *if_readable(RuleLayer *layer, const char *path)
{
    RulePaths alone = { .paths = (const char *[]){ NULL }, .threshold_file = path };
    return path && can_gather(layer, &alone) ? path : NULL;
}

RuleLayer *layer_read(const Config *config)
{
    RuleLayer *layer = g_new0(RuleLayer, 1);
    layer->troubles = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) rule_files = g_ptr_array_new_null_terminated(1, NULL, true);
    for (guint i = 0; i < config->rule_files->len; i++)
        if (can_gather(layer,
                       &(RulePaths){ .paths = (const char *[]){ config->rule_files->pdata[i], NULL } }))
            g_ptr_array_add(rule_files, config->rule_files->pdata[i]);
    RulePaths paths = { .paths = (const char *const *)rule_files->pdata };
    paths.classification_file = if_readable(layer, config->classification_file);
    paths.reference_file = if_readable(layer, config->reference_file);
    paths.threshold_file = if_readable(layer, config->threshold_file);

    g_autoptr(GError) error = NULL;
    g_autoptr(Bundle) files = bundle_gather(&paths, &error);
    if (!files)
        note_trouble(layer, error);
    else if (files->entries->len > 0)
        layer->files = g_steal_pointer(&files);
    if (layer->files)
        log_notice("this node's own files (-s, rule-files, threshold-file) are layer %.12s, on top of the "
                   "cluster's rule set",
                   hash_text(&layer->files->hash).text);
    layer->has_rules = layer->files && rule_files->len > 0;
    return layer;
}

void layer_free(RuleLayer *layer)
{
    if (!layer)
        return;
    g_clear_pointer(&layer->files, bundle_unref);
    g_ptr_array_unref(layer->troubles);
    g_free(layer);
}
