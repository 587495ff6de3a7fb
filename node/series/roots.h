/* Opens the captures that another node asks for, but only under `cluster.scan-roots`. */
#pragma once

#include "net/inputs.h"

typedef struct {
    const GPtrArray *roots; /* of paths */
    bool recursive;
    GArray *inputs;     /* gets each Input */
    GPtrArray *skipped; /* gets a sentence for each entry of a folder that was not opened */
} RootedOpening;

/*
 * Opens a file, or the files of a folder. A relative path is taken under each root that has it. What counts
 * is where a file turns out to be once it is open, so no link can lead out, however it changes meanwhile.
 */
bool roots_open(const RootedOpening *opening, const char *path, GError **error);
