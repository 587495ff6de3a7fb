/* A deputy, with the test as its peer: what that peer can cost the origin, and what is held against it. */
#include "node/scan/deputy.h"

#include <fcntl.h>
#include <unistd.h>

#include "node/shard/packets.h"
#include "node/shard/results.h"
#include "proto/work.h"
#include "tests/support/rules.h"

typedef struct {
    Ruleset *ruleset;
    Plan *plan;
    int fd;
    Logs *logs;
    Counters counters;
    Outfall outfall;
    Docket *docket;
    Conduit *conduit;
    Deputy *deputy;
    Position reached; /* by the lane */
} Fixture;

static void ignore(G_GNUC_UNUSED void *context)
{
}

static void deliver(void *merge, Strand *strand, Findings *findings, Position reached)
{
    g_assert_true(merge_deliver(merge, strand, findings, reached));
}

/* The peer's next result, with a record if `text` is set. The lane has not collected it yet. */
static void put_result(Fixture *f, ResultHead head, const char *text)
{
    GByteArray *body = g_byte_array_new();
    result_put_head(body, &head);
    if (text) {
        Findings *findings = findings_new(f->plan);
        g_string_append(findings->lines.text, text);
        log_lines_close(&findings->lines, (LogLine){ 0 });
        result_put_finding(body, findings,
                           &(Finding){ head.reached, .lines_end = 1, .kind = FINDING_RECORDS });
        findings_free(findings);
    }
    conduit_put_result(f->conduit, g_byte_array_free_to_bytes(body));
}

static void answer(Fixture *f, Position reached)
{
    conduit_free_load(conduit_take_load(f->conduit));
    put_result(f, (ResultHead){ reached, .answers = true }, NULL);
}

/* One with no packets, as for a worker whose shards are quiet. */
static void close_a_frame(Fixture *f)
{
    f->reached = (Position){ f->reached.clock + 1, f->reached.serial + SERIALS_PER_FRAME };
    deputy_advance(f->deputy, f->reached, g_get_monotonic_time() + G_USEC_PER_SEC);
}

static void set_up(Fixture *f, G_GNUC_UNUSED const void *row)
{
    f->ruleset = ruleset_of_text("alert udp any any -> any any (sid:1;)");
    f->plan = plan_new(f->ruleset);
    f->fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    f->logs = logs_on_descriptor(&output_defaults, f->fd, "the log");
    Merge *merge = merge_new(NULL, f->logs);
    f->outfall = (Outfall){ merge, deliver, merge, &f->counters };
    f->docket = docket_new(&f->outfall, f->reached);
    Bell *bell = bell_new();
    f->conduit = conduit_new(bell, (Courier){ ignore, ignore });
    bell_unref(bell);
    f->deputy = deputy_new(f->conduit, f->docket, f->plan, false, false);
    answer(f, f->reached);
    deputy_collect(f->deputy);
    g_assert_cmpint(deputy_state(f->deputy), ==, DEPUTY_WORKING);
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *row)
{
    deputy_free(f->deputy);
    docket_free(f->docket);
    merge_free(f->outfall.merge);
    logs_free(f->logs);
    close(f->fd);
    plan_unref(f->plan);
    ruleset_unref(f->ruleset);
}

/* As when the lane repeats another peer's work, or waits for the log's reader. */
static void test_absent_lane(Fixture *f, G_GNUC_UNUSED const void *row)
{
    for (int i = 0; i <= WINDOW_FRAMES; i++)
        close_a_frame(f);
    g_assert_cmpint(deputy_state(f->deputy), ==, DEPUTY_BEHIND);
    for (int i = 0; i < WINDOW_FRAMES; i++)
        answer(f, (Position){ 0 });
    g_usleep(20000);

    int64_t back_us = g_get_monotonic_time();
    deputy_collect(f->deputy);
    PartnerRound round = deputy_take_round(f->deputy, back_us);
    g_assert_cmpfloat(round.silent_us, <=, 0);
    g_assert_cmpfloat(round.queued_us, <=, 0);
}

static void test_lag(Fixture *f, G_GNUC_UNUSED const void *row)
{
    enum { FRAMES = 10000, FAIR_LAG = 3000 };
    for (int64_t i = 1; i <= FRAMES; i++) {
        close_a_frame(f);
        answer(f, (Position){ MAX(i - FAIR_LAG, 0) });
        deputy_collect(f->deputy);
    }
    g_assert_cmpint(deputy_state(f->deputy), ==, DEPUTY_WORKING);
    for (int i = 0; i < FRAMES && deputy_state(f->deputy) == DEPUTY_WORKING; i++) {
        close_a_frame(f);
        answer(f, f->docket->reached);
        deputy_collect(f->deputy);
    }
    g_assert_cmpstr(conduit_fault(f->conduit), ==, "it has fallen far behind the frames that it answers");
}

/* Findings at the position that a worker has reached cannot be merged yet. */
static void test_flood(Fixture *f, G_GNUC_UNUSED const void *row)
{
    enum { RECORD_SIZE = 8 << 20, TOO_MANY = 33 };
    g_autofree char *filler = g_strnfill(RECORD_SIZE, 'x'), *text = g_strdup_printf("{\"a\":\"%s\"}", filler);
    close_a_frame(f);
    put_result(f, (ResultHead){ { 0, 0 } }, text);
    put_result(f, (ResultHead){ { 0, 1 } }, NULL);
    deputy_collect(f->deputy);
    g_assert_cmpuint(strand_held_size(f->docket->strand), ==, 0);

    for (int i = 0; i < TOO_MANY; i++) {
        put_result(f, (ResultHead){ { 0, 1 } }, text);
        deputy_collect(f->deputy);
    }
    g_assert_cmpint(deputy_state(f->deputy), ==, DEPUTY_LOST);
    g_assert_null(conduit_fault(f->conduit));
    g_assert_cmpuint(f->docket->tied, <, TOO_MANY);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/deputy/is-not-blamed-for-an-absent-lane", Fixture, NULL, set_up, test_absent_lane,
               tear_down);
    g_test_add("/deputy/cannot-hold-the-merge-up", Fixture, NULL, set_up, test_lag, tear_down);
    g_test_add("/deputy/cannot-flood-the-merge", Fixture, NULL, set_up, test_flood, tear_down);
    return g_test_run();
}
