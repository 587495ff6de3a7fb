/* Lengths of time as people write them in a flag. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* From 1 s to a year: a number, alone or with s, m, h or d. The error names `flag`. */
bool duration_parse(const char *flag, const char *text, uint64_t *seconds, GError **error);
