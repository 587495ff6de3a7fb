/* The batches and reports of a work link. */
#include "proto/work.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/targets.h"

void fuzz_batch(Bytes input)
{
    static MatcherScratch *scratch;
    if (!scratch)
        scratch = matcher_scratch_new(site_get()->matcher);
    g_autofree BatchHeader *batch = g_memdup2(input.at, input.length);
    Report report = { 0 };
    if (batch && !batch_check(batch, input.length))
        matcher_run(scratch, batch, &report);
    report_clear(&report);
}

void sow_batch(void)
{
    const BatchHeader *batch = sample_batch(BYTES("/YWI= a b c\1\1 xx d\x30\x03\x02\x01\x01"));
    g_assert_null(batch_check(batch, batch->size));
    seed_keep("batch", (Bytes){ (const uint8_t *)batch, batch->size });
}

void fuzz_report(Bytes input)
{
    const Ruleset *ruleset = site_get()->ruleset;
    const BatchHeader *batch = sample_batch(BYTES("a"));
    Report report = { 0 };
    bool is_sound = !report_decode(input, ruleset_program(ruleset), batch, &report);
    for (uint32_t i = 0; is_sound && i < report.count; i++)
        g_assert_true(report.matches[i].unit < batch->unit_count && report.matches[i].rule < ruleset->count);
    report_clear(&report);
}

void sow_report(void)
{
    g_autoptr(GBytes) seed = report_encode(&(Report){ (Match[]){ { 0, 0 }, { 0, 1 } }, 2 });
    seed_keep("report", bytes_of_block(seed));
}
