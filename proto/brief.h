/* The brief of an errand: what an admin asks a member to scan of that member's own files. */
#pragma once

#include "proto/fields.h"
#include "proto/work.h"

enum { BRIEF_MAX_SIZE = SOURCE_MAX_SIZE + (16 << 20) };

typedef struct {
    Bytes paths;          /* a list */
    Bytes rules;          /* a rule set, or empty for the member's active one */
    char checksums[8];    /* "all", "none", or empty for the member's own setting */
    uint64_t independent; /* whether each file is a capture of its own */
    Bytes finished;       /* the keys, end to end, of the parts that need not be scanned again */
} Brief;

extern const Field brief_schema[];
