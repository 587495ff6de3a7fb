/*
 * The bodies of the kernels. They are plain C, so that a CPU can run and check them too (see threads.h).
 *
 * A block calls stage_NAME(job, room, item) with all its threads, for one item of work after another. `room`
 * is its shared memory. The result is false if there is no such item, nor any later one.
 */
#pragma once

#include "gpu/stages/filters.h"
#include "gpu/stages/rules.h"
#include "gpu/stages/spans.h"
