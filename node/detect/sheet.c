#include "node/detect/sheet.h"

#include "node/detect/facts.h"

Sheet *sheet_new(void)
{
    Sheet *sheet = g_new(Sheet, 1);
    *sheet = (Sheet){
        .notes = g_new(Note, SHEET_MAX_NOTES),
        .steps = g_new(StepNote, BATCH_MAX_UNITS),
        .header_rules = g_array_new(false, false, sizeof(uint32_t)),
        .retired = g_array_new(false, false, sizeof(Retired)),
        .annex = log_lines_new(),
    };
    return sheet;
}

void sheet_free(Sheet *sheet)
{
    g_free(sheet->notes);
    g_free(sheet->steps);
    g_array_unref(sheet->header_rules);
    g_array_unref(sheet->retired);
    log_lines_clear(&sheet->annex);
    g_free(sheet);
}

void sheet_show(const Sheet *sheet, const BatchHeader *batch, Witness *witness)
{
    uint32_t unit = 0;
    for (const Note *note = sheet->notes; note < sheet->notes + sheet->note_count; note++)
        for (; unit < note->units_end; unit++)
            witness->see_unit(witness, &note->occasion, batch, unit);
}

void sheet_judge(const Sheet *sheet, const Report *report, const Ruleset *ruleset, Judge *judge)
{
    uint32_t next_rule = 0, next_match = 0;
    LineRun annex = { &sheet->annex };
    for (const Note *note = sheet->notes; note < sheet->notes + sheet->note_count; note++) {
        for (; next_rule < note->rules_end; next_rule++)
            judge_propose(judge, g_array_index(sheet->header_rules, uint32_t, next_rule), (StepNote){ 0 });
        for (; next_match < report->count && report->matches[next_match].unit < note->units_end;
             next_match++) {
            Match match = report->matches[next_match];
            if (facts_hold(ruleset, &ruleset->rules[match.rule], &note->occasion))
                judge_propose(judge, match.rule, sheet->steps[match.unit]);
        }
        annex.first = annex.end;
        annex.end = note->annex_end;
        if (!note->continued)
            judge_decide(judge, &note->occasion, annex);
    }
}

void sheet_reset(Sheet *sheet, FlowTable *flows)
{
    for (unsigned i = 0; i < sheet->retired->len; i++)
        flow_table_release(flows, g_array_index(sheet->retired, Retired, i));
    g_array_set_size(sheet->retired, 0);
    g_array_set_size(sheet->header_rules, 0);
    log_lines_reset(&sheet->annex);
    sheet->note_count = 0;
    sheet->has_batch = false;
}
