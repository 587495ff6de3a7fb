/* The configuration of one process: the defaults, then a file in suricata.yaml's schema, then `--set`. */
#pragma once

#include "node/config/cluster_settings.h"
#include "node/scan/scan.h"

/* Read-only once the command line has been applied, and then shared between threads. It owns its texts. */
typedef struct {
    ScanSettings scan;
    RuleSettings rules;
    MatcherSettings matcher;
    EngineChoice engine;
    ClusterSettings cluster;

    GPtrArray *rule_files;   /* of paths; those of `rule-files` are resolved against `rule_folder` */
    const char *rule_folder; /* this and the next three are NULL unless they are set */
    const char *classification_file, *reference_file, *threshold_file;

    GPtrArray *unused; /* for each key that picket has no use for, a text: "FILE:LINE: KEY" */
    GStringChunk *texts;
} Config;

/*
 * `path` may be NULL. `assignments` holds texts of the form KEY=VALUE and ends with NULL, or is NULL.
 * A bad value fails with its key, and its file and line.
 */
Config *config_load(const char *path, const char *const *assignments, GError **error);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* A copy of `text` that lives as long as the configuration. */
const char *config_keep(Config *config, const char *text);
