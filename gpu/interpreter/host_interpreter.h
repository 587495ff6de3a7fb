/* The interpreter on a CPU, with what a device leaves out: regular expressions, transforms and libmagic. */
#pragma once

#include <glib.h>

#include "gpu/base/settings.h"
#include "gpu/interpreter/verdict.h"
#include "proto/bytes.h"
#include "proto/program.h"
#include "proto/report.h"

/* What threads share. Made at once: a regular expression is compiled when it is first needed. */
typedef struct InterpreterTables InterpreterTables;

/* Borrows the program, and copies the settings. */
InterpreterTables *interpreter_tables_new(const Program *program, const MatcherSettings *settings);
void interpreter_tables_free(InterpreterTables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InterpreterTables, interpreter_tables_free)

/* One thread's scratch. It borrows the tables. */
typedef struct Interpreter Interpreter;

Interpreter *interpreter_new(InterpreterTables *tables);
void interpreter_free(Interpreter *interpreter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Interpreter, interpreter_free)

/* Turns to a valid batch, which the calls that follow borrow. */
void interpreter_begin(Interpreter *interpreter, const BatchHeader *batch);

/* Adds the match to the report, or counts the limit that was reached. The caller has checked the header. */
void interpreter_decide(Interpreter *interpreter, uint32_t unit_index, uint32_t rule_index, Report *report);

/* How far a rule got on a unit. */
typedef struct {
    Verdict verdict;  /* never VERDICT_NEEDS_HOST */
    uint32_t section; /* the first that failed, counted from the rule's first; if none did, their number */
    bool has_op;      /* false if that section had no span to read, or only asks whether one is absent */
    uint32_t op;      /* the furthest that failed, counted from the section's first */
    Bytes subject;    /* what it read, after transforms and decoding; valid until the next call */
    uint32_t base;    /* see Span */
    uint32_t cursor;  /* where the match before it ended */
} Explanation;

/* Runs a rule's sections whatever its header says, and whether or not a span is fresh. */
Explanation interpreter_explain(Interpreter *interpreter, uint32_t unit_index, uint32_t rule_index);
