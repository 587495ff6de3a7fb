/* A program's regular expressions, each compiled to machine code by the first thread that needs it. */
#pragma once

#include <glib.h>

#include "gpu/base/settings.h"
#include "proto/bytes.h"
#include "proto/program.h"

/* Writes `{,5}` as `{0,5}`. Suricata's PCRE2 reads it so, and one before 10.43 as plain text. */
GString *regex_with_lower_bounds(Bytes pattern);

/* Shared between threads. It borrows the program. */
typedef struct Regexes Regexes;

Regexes *regexes_new(const Program *program, const MatcherSettings *settings);
void regexes_free(Regexes *regexes);

/* One thread's. It borrows the Regexes. */
typedef struct RegexRunner RegexRunner;

RegexRunner *regex_runner_new(Regexes *regexes);
void regex_runner_free(RegexRunner *runner);

typedef enum { REGEX_NO_MATCH, REGEX_MATCH, REGEX_GAVE_UP } RegexOutcome;

typedef struct {
    RegexOutcome outcome;
    Bytes match, group; /* parts of the text; the first group's `at` is NULL if it took no part */
} RegexResult;

/* Finds the first match that begins at `from` or later. */
RegexResult regex_run(RegexRunner *runner, uint32_t regex, Bytes text, size_t from);
