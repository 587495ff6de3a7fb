/* One rule on one unit: every condition that fails, not only the first, and so how near it is to matching. */
#pragma once

#include "gpu/interpreter/host_interpreter.h"
#include "node/output/occasion.h"
#include "node/rules/ruleset.h"

/* In the order in which they are reported. */
typedef enum {
    CONDITION_PROTOCOL,
    CONDITION_SOURCE,
    CONDITION_DESTINATION,
    CONDITION_SOURCE_PORT,
    CONDITION_DESTINATION_PORT,
    CONDITION_DIRECTION,
    CONDITION_STATE,
    CONDITION_APP_PROTO,
    CONDITION_FACT,
    CONDITION_SECTION,
    CONDITION_COUNT,
} Condition;

/* The longest beginning of a content that some bytes hold, in any letter case. */
typedef struct {
    uint32_t offset, length;
    bool exact; /* the whole content is there, in a case that the rule accepts */
} Likeness;

Likeness likeness_of(const Program *program, const Op *content, Bytes bytes);

enum { EXCERPT_SIZE = 96 };

/* The failure of a section. */
typedef struct {
    const Section *section;
    const Op *op; /* NULL if there was nothing to read; then the rest is zero */
    Verdict verdict;
    uint32_t size, base, cursor; /* of the subject; see Explanation */
    Likeness likeness;           /* if the operation is a content */
    uint32_t excerpt_offset;
    uint8_t excerpt[EXCERPT_SIZE];
} Miss;

typedef struct {
    Unit unit; /* its header */
    Position position;
    unsigned failed;      /* a bit for each Condition */
    const FactTest *fact; /* the first that fails */
    Miss miss;
    double distance; /* 0 if nothing fails; about 1 for each condition that does */
} RuleAttempt;

/* `explanation` is the interpreter's on this unit; all zeros if the moment has no unit. */
RuleAttempt attempt_make(const Ruleset *ruleset, uint32_t rule, const Occasion *occasion, const Unit *unit,
                         const Explanation *explanation);
