/* Words what is wrong with a rule set. */
#pragma once

#include "node/rules/ruleset.h"
#include "proto/bytes.h"

typedef struct {
    const char *file;
    uint32_t line;
    uint32_t sid; /* 0 if it is not about a rule, or the rule has none */
} SourcePlace;

/* Adds "FILE:LINE: sid N: CAUSE". The cause may quote anything: what a terminal would act on is escaped. */
G_GNUC_PRINTF(4, 5)
void problems_add(GArray *problems, ProblemKind kind, SourcePlace place, const char *format, ...);

/*
 * Word processors and web pages slip in characters that look right, such as curly quotes. Names the first
 * such kind in `text` and what to write instead, or returns NULL.
 */
const char *lookalike_advice(Bytes text);

/* Adds that `line` is invalid, with that advice if it applies. */
void problems_add_malformed(GArray *problems, SourcePlace place, Bytes line, const char *cause);

/* Collects problems that many rules share, to report each once: at its first rule, and naming some others. */
typedef struct ProblemTally ProblemTally;

ProblemTally *problem_tally_new(void);
/* Counts a rule under `subject`. Only the first rule's `kind` and `cause` are kept, and its file borrowed. */
void problem_tally_add(ProblemTally *tally, const char *subject, ProblemKind kind, SourcePlace place,
                       const char *cause);
/* Reports the subjects in the order of their first rules. */
void problem_tally_report(const ProblemTally *tally, GArray *problems);
void problem_tally_free(ProblemTally *tally);
