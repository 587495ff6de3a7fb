/* The host's GPUs as engines. */
#pragma once

#include "gpu/engine/engine.h"

/*
 * Opens every usable GPU, which takes some tenths of a second, and returns their Engines in an array that
 * does not free them. With none it fails and says why: a build without CUDA, no driver, no device.
 */
GPtrArray *gpu_engines_open(GError **error);
