/* Time as traffic gives it. */
#pragma once

#include <stdint.h>

typedef int64_t Instant; /* microseconds since 1970 */

#define SECOND ((Instant)1000000)
#define END_OF_TIME INT64_MAX
