/* Builds the index of a program. */
#pragma once

#include <glib.h>

#include "gpu/filter/index.h"
#include "proto/program.h"

/*
 * The caller frees it with g_aligned_free(). The keys, and so the candidates, are the same for every
 * algorithm.
 */
Index *index_build(const Program *program, FilterAlgorithm algorithm);
