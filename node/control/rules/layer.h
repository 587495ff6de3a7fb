/* A node's own rule, classification, reference and threshold files, which it lays over the cluster's set. */
#pragma once

#include "node/config/config.h"
#include "proto/bundle.h"

typedef struct {
    Bundle *files; /* NULL if there are none */
    bool has_rules;
    GPtrArray *troubles; /* a sentence for each file that could not be read, and is left out */
} RuleLayer;

/* From any thread. */
RuleLayer *layer_read(const Config *config);
void layer_free(RuleLayer *layer);
