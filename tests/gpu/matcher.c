/* The index must spare work and nothing else: the matcher reports what evaluating every rule would. */
#include "gpu/interpreter/host_interpreter.h"
#include "proto/rule_header.h"
#include "tests/gpu/workload.h"

static void evaluate_every_rule(const Program *program, const BatchHeader *batch, Report *report)
{
    g_autoptr(InterpreterTables) tables = interpreter_tables_new(program, &matcher_defaults);
    g_autoptr(Interpreter) interpreter = interpreter_new(tables);
    interpreter_begin(interpreter, batch);
    for (uint32_t unit = 0; unit < batch->unit_count; unit++)
        for (uint32_t rule = 0; rule < program_rule_count(program); rule++)
            if (rule_header_matches(program, &program_rules(program)[rule], &batch_units(batch)[unit]))
                interpreter_decide(interpreter, unit, rule, report);
}

static Report run_matcher(Matcher *matcher, const BatchHeader *batch)
{
    Report report = { 0 };
    MatcherScratch *scratch = matcher_scratch_new(matcher);
    matcher_run(scratch, batch, &report);
    matcher_scratch_free(scratch);
    return report;
}

static void check_seed(uint32_t seed, unsigned rule_count)
{
    g_autofree char *rules = workload_rules(seed, rule_count);
    g_autofree BatchHeader *batch = workload_batch(seed, 300);
    g_autoptr(Matcher) matcher = workload_matcher(rules, FILTER_AUTO);
    Report expected = { 0 }, report = run_matcher(matcher, batch);
    evaluate_every_rule(matcher_program(matcher), batch, &expected);
    g_assert_cmpuint(expected.count, >, rule_count);
    g_assert_cmpmem(report.matches, report.count * sizeof(Match), expected.matches,
                    expected.count * sizeof(Match));

    for (FilterAlgorithm filter = FILTER_QGRAM; filter <= FILTER_B2G; filter++) {
        g_autoptr(Matcher) other = workload_matcher(rules, filter);
        Report others = run_matcher(other, batch);
        g_assert_true(report_equal(&others, &report));
        report_clear(&others);
    }
    report_clear(&expected);
    report_clear(&report);
}

static void test_misses_no_match(const void *rule_count)
{
    for (uint32_t seed = 0; seed < (g_test_thorough() ? 300 : 5); seed++)
        check_seed(seed, GPOINTER_TO_UINT(rule_count));
}

static uint64_t candidates_of(const char *rule)
{
    g_autoptr(Matcher) compiled = workload_matcher(rule, FILTER_AUTO);
    const Program *program = matcher_program(compiled);
    g_autoptr(GBytes) bytes = g_bytes_new(program, program->size);
    g_autoptr(Matcher) matcher = matcher_new(bytes, &(MatcherSettings){ .profiles_rules = true });
    g_autofree BatchHeader *batch = workload_batch(1, 100);
    Report report = run_matcher(matcher, batch);
    report_clear(&report);
    return matcher_costs(matcher)[0].candidates;
}

static void test_a_lone_regex_waits_for_its_literal(void)
{
    g_assert_cmpuint(candidates_of("alert tcp any any -> any any (pcre:\"/a+\\.unseen\\d/\"; sid:1;)"), ==,
                     0);
    g_assert_cmpuint(candidates_of("alert tcp any any -> any any (pcre:\"/a+(\\.unseen)?\\d/\"; sid:1;)"), >,
                     0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/matcher/misses-no-match/few-rules", GUINT_TO_POINTER(20), test_misses_no_match);
    g_test_add_data_func("/matcher/misses-no-match/some-rules", GUINT_TO_POINTER(200), test_misses_no_match);
    g_test_add_data_func("/matcher/misses-no-match/many-rules", GUINT_TO_POINTER(1000), test_misses_no_match);
    g_test_add_func("/matcher/a-lone-regex-waits-for-its-literal", test_a_lone_regex_waits_for_its_literal);
    return g_test_run();
}
