/* Seeded random rules and batches, over so few letters that many rules match. */
#pragma once

#include "gpu/matcher/matcher.h"

/* Rules with every kind of key: anchored, chained, short, transformed, negated, and none. */
char *workload_rules(uint32_t seed, unsigned count);

/* Some random rules contradict themselves and are left out. The test fails unless most load. */
Matcher *workload_matcher(const char *rules, FilterAlgorithm filter);

/* Just as large as its size, so that a sanitizer sees any read beyond. The caller frees it with g_free(). */
BatchHeader *workload_batch(uint32_t seed, unsigned unit_count);
