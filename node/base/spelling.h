/* How far one name is from another, for "did you mean". */
#pragma once

/* Insertions, deletions, changes and swaps of neighbours. Any result from `limit` up means "too far". */
unsigned spelling_distance(const char *a, const char *b, unsigned limit);
