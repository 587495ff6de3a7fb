/*
 * A folder that is watched, as a supply: the captures that are in it, and then each new one once it is whole.
 */
#pragma once

#include "node/capture/supply.h"

typedef struct {
    bool recursive;
    uint32_t delay_s; /* a file that may still be open for writing is read once it is unchanged for so long */
} FolderSettings;

/* Faults in its files are printed as they are met. Fails if `path` is no folder. */
Supply *folder_watch(const char *path, const FolderSettings *settings, GError **error);
