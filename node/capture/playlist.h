/* The inputs of a scan that are captures, in the order of their first packets, cut into chunks one by one. */
#pragma once

#include "node/capture/supply.h"

/* Borrows `inputs`, and remarks on those that it skips. Fails if it skips all. */
Supply *playlist_new(GArray *inputs, GError **error);
