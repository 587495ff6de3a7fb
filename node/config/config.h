/* The configuration of one process: the defaults, then a file in suricata.yaml's schema, then `--set`. */
#pragma once

#include "node/config/cluster_settings.h"
#include "node/config/document.h"
#include "node/config/live_settings.h"
#include "node/config/monitoring_settings.h"
#include "node/config/service_settings.h"
#include "node/scan/scan.h"

/* Read-only once the command line has been applied, and then shared between threads. It owns its texts. */
typedef struct {
    ScanSettings scan;
    RuleSettings rules;
    MatcherSettings matcher;
    EngineChoice engine;
    ClusterSettings cluster;
    MonitoringSettings monitoring;
    ServiceSettings service;
    const char *log_folder; /* NULL for the current one */
    bool strict;            /* --init-errors-fatal */
    bool stands_in;         /* it runs under the name `suricata`, and forgives what Suricata does */
    LiveSettings live;

    GPtrArray *rule_files;   /* of paths; those of `rule-files` are resolved against `rule_folder` */
    const char *rule_folder; /* this and the next three are NULL unless they are set */
    const char *classification_file, *reference_file, *threshold_file;

    GPtrArray *unused;   /* for each key that picket has no use for, a text: "FILE:LINE: KEY" */
    GPtrArray *warnings; /* of texts, about keys that were probably meant to have an effect */
    Document *document;
    GStringChunk *texts;
} Config;

/*
 * `path` may be NULL. `assignments` holds texts of the form KEY=VALUE and ends with NULL, or is NULL.
 * A bad value fails with its key, and its file and line.
 */
Config *config_load(const char *path, const char *const *assignments, GError **error);
/* The same from a document, which it takes over. */
Config *config_from_document(Document *document, GError **error);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* A copy of `text` that lives as long as the configuration. */
const char *config_keep(Config *config, const char *text);
