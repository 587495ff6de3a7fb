/* Collects the files of a rule set into a bundle, for `picket -S` and for `picketctl` alike. */
#pragma once

#include "proto/bundle.h"

typedef struct {
    const char *const *paths; /* files, folders, globs and archives; ends with NULL */
    const char *classification_file, *reference_file, *threshold_file; /* each may be NULL */
} RulePaths;

/*
 * A folder or an archive gives its *.rules, and its classification, reference and threshold files. The lists
 * that the rules load are taken in too. One that is missing is left out, which makes its rule invalid.
 */
Bundle *bundle_gather(const RulePaths *paths, GError **error);
