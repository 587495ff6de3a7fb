/* Sets of addresses or ports, as arrays of Interval. */
#pragma once

#include <glib.h>

typedef unsigned __int128 Number;

typedef struct {
    Number low, high; /* both belong to it */
} Interval;

GArray *intervals_new(void);
void intervals_add(GArray *intervals, Number low, Number high);

/* Sorts the intervals, and joins those that overlap or touch. */
void intervals_normalise(GArray *intervals);

/* Both are normalised, and so is the result. The caller frees it. */
GArray *intervals_subtract(const GArray *whole, const GArray *holes);
