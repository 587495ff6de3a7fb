/* A trial as files, for scans that run in the test's own process and so on its own dispatcher. */
#pragma once

#include "node/config/loading.h"
#include "tests/decrypt/trial.h"

typedef struct {
    char *folder, *capture, *keylog, *rule_file;
    Config *config;
    GArray *inputs;
    LoadedRules rules;
} Scene;

void scene_init(Scene *scene, const Trial *trial, const char *rules);
void scene_clear(Scene *scene);

/* Returns eve.json. Of the result, only the counts stay valid. */
GBytes *scene_scan(const Scene *scene, Dispatcher *dispatcher, unsigned threads, ScanResult *result);
