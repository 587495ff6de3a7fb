/* Times and lengths of time, as people read and write them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* From 1 s to a year: a number, alone or with s, m, h or d. The error names `flag`. */
bool duration_parse(const char *flag, const char *text, uint64_t *seconds, GError **error);

/* As "2023-11-14T22:13:20Z". The caller frees it. */
char *time_text(uint64_t seconds);
