/* The rows behind keywords.h. */
#pragma once

#include "node/rules/keywords.h"

typedef struct {
    const char *title;
    const Keyword *keywords; /* ends with a NULL name */
} KeywordGroup;

/* Ends with a NULL title. */
extern const KeywordGroup keyword_groups[];

/* The keywords of Suricata 8 that picket lacks. Ends with NULL. */
extern const char *const unsupported_keywords[];
