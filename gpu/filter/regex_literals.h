/* The literals that a regular expression cannot match without. */
#pragma once

#include <glib.h>

#include "proto/bytes.h"

/*
 * Returns an array of Bytes, which lie in `store`. Every match holds each of them, in some case. Only what
 * stands outside all groups is read, and an expression with any syntax that is not known here gives none.
 */
GArray *regex_literals(Bytes pattern, uint32_t pcre2_options, GStringChunk *store);
