/* The one GError domain. A message says where the fault is and what to do about it. */
#pragma once

#include <glib.h>

#define PICKET_ERROR g_quark_from_static_string("picket")

/* Each code is also the exit status of a program that stops for it. */
typedef enum { ERROR_FAILED = 1, ERROR_USAGE = 2, ERROR_PARTIAL = 3 } ErrorCode;

/* Sets `error` from a printf format and yields false, for `return FAIL(error, ...)`. */
#define FAIL(error, ...) (g_set_error((error), PICKET_ERROR, ERROR_FAILED, __VA_ARGS__), false)
