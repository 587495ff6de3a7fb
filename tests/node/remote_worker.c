/* A remote worker, with the test as its peer: what that peer can cost the origin, and what is held against
 * it. */
#include "node/scan/remote_worker.h"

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
    LaneOutput output;
    Assignment *assignment;
    WorkerPipe *pipe;
    RemoteWorker *remote;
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
    worker_pipe_put_result(f->pipe, g_byte_array_free_to_bytes(body));
}

static void answer(Fixture *f, Position reached)
{
    worker_pipe_free_frame(worker_pipe_take_frame(f->pipe));
    put_result(f, (ResultHead){ reached, .answers = true }, NULL);
}

/* One with no packets, as for a worker whose shards are quiet. */
static void close_a_frame(Fixture *f)
{
    f->reached = (Position){ f->reached.clock + 1, f->reached.serial + SERIALS_PER_FRAME };
    remote_worker_advance(f->remote, f->reached, g_get_monotonic_time() + G_USEC_PER_SEC);
}

static void set_up(Fixture *f, G_GNUC_UNUSED const void *row)
{
    f->ruleset = ruleset_of_text("alert udp any any -> any any (sid:1;)");
    f->plan = plan_new(f->ruleset);
    f->fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    f->logs = logs_on_descriptor(&output_defaults, f->fd, "the log");
    Merge *merge = merge_new(NULL, f->logs);
    f->output = (LaneOutput){ merge, deliver, merge, &f->counters };
    f->assignment = assignment_new(&f->output, f->reached);
    Bell *bell = bell_new();
    f->pipe = worker_pipe_new(bell, (PipeCarrier){ ignore, ignore });
    bell_unref(bell);
    f->remote = remote_worker_new(f->pipe, f->assignment, f->plan, false, false);
    answer(f, f->reached);
    remote_worker_collect(f->remote);
    g_assert_cmpint(remote_worker_state(f->remote), ==, REMOTE_WORKING);
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *row)
{
    remote_worker_free(f->remote);
    assignment_free(f->assignment);
    merge_free(f->output.merge);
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
    g_assert_cmpint(remote_worker_state(f->remote), ==, REMOTE_BEHIND);
    for (int i = 0; i < WINDOW_FRAMES; i++)
        answer(f, (Position){ 0 });
    g_usleep(20000);

    int64_t back_us = g_get_monotonic_time();
    remote_worker_collect(f->remote);
    PartnerRound round = remote_worker_take_round(f->remote, back_us);
    g_assert_cmpfloat(round.silent_us, <=, 0);
    g_assert_cmpfloat(round.queued_us, <=, 0);
}

static void test_lag(Fixture *f, G_GNUC_UNUSED const void *row)
{
    enum { FRAMES = 10000, FAIR_LAG = 3000 };
    for (int64_t i = 1; i <= FRAMES; i++) {
        close_a_frame(f);
        answer(f, (Position){ MAX(i - FAIR_LAG, 0) });
        remote_worker_collect(f->remote);
    }
    g_assert_cmpint(remote_worker_state(f->remote), ==, REMOTE_WORKING);
    for (int i = 0; i < FRAMES && remote_worker_state(f->remote) == REMOTE_WORKING; i++) {
        close_a_frame(f);
        answer(f, f->assignment->reached);
        remote_worker_collect(f->remote);
    }
    g_assert_cmpstr(worker_pipe_fault(f->pipe), ==, "it has fallen far behind the frames that it answers");
}

/* Findings at the position that a worker has reached cannot be merged yet. */
static void test_flood(Fixture *f, G_GNUC_UNUSED const void *row)
{
    enum { RECORD_SIZE = 8 << 20, TOO_MANY = 33 };
    g_autofree char *filler = g_strnfill(RECORD_SIZE, 'x'), *text = g_strdup_printf("{\"a\":\"%s\"}", filler);
    close_a_frame(f);
    put_result(f, (ResultHead){ { 0, 0 } }, text);
    put_result(f, (ResultHead){ { 0, 1 } }, NULL);
    remote_worker_collect(f->remote);
    g_assert_cmpuint(strand_held_size(f->assignment->strand), ==, 0);

    for (int i = 0; i < TOO_MANY; i++) {
        put_result(f, (ResultHead){ { 0, 1 } }, text);
        remote_worker_collect(f->remote);
    }
    g_assert_cmpint(remote_worker_state(f->remote), ==, REMOTE_LOST);
    g_assert_null(worker_pipe_fault(f->pipe));
    g_assert_cmpuint(f->assignment->tied, <, TOO_MANY);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/remote-worker/is-not-blamed-for-an-absent-lane", Fixture, NULL, set_up, test_absent_lane,
               tear_down);
    g_test_add("/remote-worker/cannot-hold-the-merge-up", Fixture, NULL, set_up, test_lag, tear_down);
    g_test_add("/remote-worker/cannot-flood-the-merge", Fixture, NULL, set_up, test_flood, tear_down);
    return g_test_run();
}
