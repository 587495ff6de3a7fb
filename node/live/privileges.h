/* Giving up root, as `--user`, `--group` and `run-as:` ask. */
#pragma once

#include "node/config/live_settings.h"

/*
 * Does nothing unless the settings name a user or a group. With `captures`, the calling thread and those that
 * it starts later keep CAP_NET_RAW and no other right, so that an interface that returns can be opened again.
 */
bool privileges_drop(const LiveSettings *settings, bool captures, GError **error);
