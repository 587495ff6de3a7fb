/*
 * A sheet holds what a worker keeps beside one batch, and never sends: all that it needs to judge the report.
 */
#pragma once

#include "node/detect/judge.h"
#include "proto/report.h"

typedef struct {
    Occasion occasion;
    uint32_t units_end; /* its units, header rules and annex begin where those of the note before it end */
    uint32_t rules_end, annex_end;
    bool continued; /* the moment has more units, in the next sheet's first note */
} Note;

enum { SHEET_MAX_NOTES = BATCH_MAX_UNITS / 2 };

typedef struct {
    Note *notes;
    uint32_t note_count;
    StepNote *steps;      /* by unit */
    GArray *header_rules; /* of uint32_t */
    GArray *retired;      /* of Retired: what no later sheet names */
    LogLines annex;
    bool has_batch;
    Position reached; /* no later sheet has a note before this */
} Sheet;

Sheet *sheet_new(void);
void sheet_free(Sheet *sheet);

/* Shows the witness each unit of the sheet's batch. */
void sheet_show(const Sheet *sheet, const BatchHeader *batch, Witness *witness);

/* Puts the report of the sheet's batch before the judge, moment by moment. */
void sheet_judge(const Sheet *sheet, const Report *report, const Ruleset *ruleset, Judge *judge);

/* Releases what had retired, and leaves the sheet empty. */
void sheet_reset(Sheet *sheet, FlowTable *flows);
