#include "tests/gpu/trial.h"

static GMutex lock;
static GCond ended;

bool attempt_is_wanted(const Attempt *attempt)
{
    return g_atomic_int_get(&((const Trial *)attempt)->is_wanted);
}

void attempt_finish(Attempt *attempt, AttemptEnd end, const char *reason)
{
    Trial *trial = (Trial *)attempt;
    g_assert_cmpint(reason != NULL, ==, end == ATTEMPT_FAILED);
    if (reason)
        g_test_message("the engine failed: %s", reason);
    g_mutex_lock(&lock);
    g_assert_false(trial->has_ended);
    trial->has_ended = true;
    trial->end = end;
    g_cond_broadcast(&ended);
    g_mutex_unlock(&lock);
}

Trial *trial_start(Engine *engine, Matcher *matcher, const BatchHeader *batch)
{
    Trial *trial = g_new(Trial, 1);
    *trial = (Trial){ .attempt = { .batch = batch, .matcher = matcher }, .is_wanted = true };
    engine->start(engine, &trial->attempt);
    return trial;
}

static void check_answer(Attempt *attempt)
{
    Report expected = { 0 }, *report = &attempt->report;
    MatcherScratch *scratch = matcher_scratch_new(attempt->matcher);
    matcher_run(scratch, attempt->batch, &expected);
    matcher_finish(scratch, attempt->batch, &attempt->undecided, report);
    g_test_message("%u matches, %u left to the host, %u out of steps", expected.count,
                   attempt->undecided.count, expected.limits[LIMIT_STEPS]);
    g_assert_cmpuint(report->count, ==, expected.count);
    g_assert_true(report_equal(report, &expected));
    matcher_scratch_free(scratch);
    report_clear(&expected);
}

AttemptEnd trial_finish(Trial *trial)
{
    g_mutex_lock(&lock);
    while (!trial->has_ended)
        g_cond_wait(&ended, &lock);
    g_mutex_unlock(&lock);

    AttemptEnd end = trial->end;
    if (end == ATTEMPT_ANSWERED)
        check_answer(&trial->attempt);
    report_clear(&trial->attempt.report);
    report_clear(&trial->attempt.undecided);
    g_free(trial);
    return end;
}

void engines_free(GPtrArray *engines)
{
    for (guint i = 0; i < engines->len; i++) {
        Engine *engine = engines->pdata[i];
        engine->free(engine);
    }
    g_ptr_array_unref(engines);
}
