/*
 * The dispatcher with stand-in engines that answer when the test says so, and with the host's GPU if it has
 * one.
 */
#include <sys/mman.h>

#include "gpu/dispatch/pool.h"
#include "tests/gpu/workload.h"

enum { BATCHES = 4 };

/* Holds each attempt until the test ends it. */
typedef struct {
    Engine engine;
    GAsyncQueue *attempts;
    unsigned sweeps;
} StandIn;

typedef struct {
    Matcher *matcher;
    MatcherScratch *scratch;
    BatchHeader *batches[BATCHES];
    Report wanted[BATCHES];
    Dispatcher *dispatcher;
    StandIn *engine;
    Queue *queue;
} Fixture;

typedef struct {
    EngineChoice choice;
    EngineKind kind;
} Setting;

static const Setting ON_GPU = { ENGINE_GPU, ENGINE_IS_GPU }, ON_AUTO = { ENGINE_AUTO, ENGINE_IS_GPU },
                     ON_CPU = { ENGINE_CPU, ENGINE_IS_GPU }, ON_PEER = { ENGINE_PEERS, ENGINE_IS_PEER };

static void stand_in_start(Engine *engine, Attempt *attempt)
{
    g_async_queue_push(((StandIn *)engine)->attempts, attempt);
}

static void stand_in_sweep(Engine *engine)
{
    ((StandIn *)engine)->sweeps++;
}

static void stand_in_free(Engine *engine)
{
    g_async_queue_unref(((StandIn *)engine)->attempts);
    g_free(engine);
}

static void set_up(Fixture *f, const void *row)
{
    const Setting *setting = row;
    g_autofree char *rules = workload_rules(1, 200);
    f->matcher = workload_matcher(rules, FILTER_AUTO);
    f->scratch = matcher_scratch_new(f->matcher);
    for (int i = 0; i < BATCHES; i++) {
        f->batches[i] = workload_batch(i, 30);
        matcher_run(f->scratch, f->batches[i], &f->wanted[i]);
        g_assert_cmpuint(f->wanted[i].count, >, 0);
    }
    f->engine = g_new(StandIn, 1);
    *f->engine = (StandIn){ { "the stand-in", 2, stand_in_start, stand_in_sweep, .free = stand_in_free },
                            g_async_queue_new() };
    f->dispatcher = dispatcher_new_bare(setting->choice);
    dispatcher_add_engine(f->dispatcher, &f->engine->engine, setting->kind);
    f->queue = queue_new(f->dispatcher, f->matcher, f);
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *row)
{
    queue_free(f->queue);
    dispatcher_free(f->dispatcher);
    for (int i = 0; i < BATCHES; i++) {
        g_free(f->batches[i]);
        report_clear(&f->wanted[i]);
    }
    matcher_scratch_free(f->scratch);
    matcher_unref(f->matcher);
}

static const void *submit(Fixture *f, Queue *queue, int batch)
{
    const void *buffer = memcpy(queue_open(queue).buffer, f->batches[batch], f->batches[batch]->size);
    queue_submit(queue);
    return buffer;
}

static void collect(Fixture *f, Queue *queue, int batch)
{
    const Report *report = queue_collect(queue, true);
    g_assert_nonnull(report);
    g_assert_true(report_equal(report, &f->wanted[batch]));
}

static Attempt *take(Fixture *f)
{
    Attempt *attempt = g_async_queue_try_pop(f->engine->attempts);
    g_assert_nonnull(attempt);
    return attempt;
}

static void answer(Fixture *f, Attempt *attempt)
{
    matcher_run(f->scratch, attempt->batch, &attempt->report);
    attempt_finish(attempt, ATTEMPT_ANSWERED, NULL);
}

static void assert_counts(const Queue *queue, BatchCounts wanted)
{
    BatchCounts counts = queue_counts(queue);
    g_assert_cmpmem(&counts, sizeof counts, &wanted, sizeof wanted);
}

static void test_cpu_reuses_one_buffer(Fixture *f, G_GNUC_UNUSED const void *row)
{
    const void *first = submit(f, f->queue, 0);
    for (int i = 1; i < QUEUE_MAX_DEPTH; i++)
        g_assert_true(submit(f, f->queue, i % BATCHES) == first);
    g_assert_true(queue_is_full(f->queue));
    for (int i = 0; i < QUEUE_MAX_DEPTH; i++)
        collect(f, f->queue, i % BATCHES);
    g_assert_null(queue_collect(f->queue, true));
    assert_counts(f->queue, (BatchCounts){ .cpu = QUEUE_MAX_DEPTH });
}

static const Report *serve(Fixture *f, MatchBounds bounds)
{
    PoolBuffer *buffer = dispatcher_take_buffer(f->dispatcher);
    memcpy(buffer->bytes, f->batches[0], f->batches[0]->size);
    return queue_serve(f->queue, buffer, bounds);
}

static void test_serving_keeps_bounds(Fixture *f, G_GNUC_UNUSED const void *row)
{
    static const atomic_bool yes = true, no = false;
    g_assert_null(serve(f, (MatchBounds){ &no, f->wanted[0].count - 1 }));
    g_assert_null(serve(f, (MatchBounds){ &yes, UINT32_MAX }));
    g_assert_true(report_equal(serve(f, (MatchBounds){ &no, UINT32_MAX }), &f->wanted[0]));
    assert_counts(f->queue, (BatchCounts){ .cpu = 1 });
}

static void test_order_and_credits(Fixture *f, G_GNUC_UNUSED const void *row)
{
    for (int i = 0; i < 3; i++)
        submit(f, f->queue, i);
    Attempt *first = take(f), *second = take(f);
    g_assert_null(g_async_queue_try_pop(f->engine->attempts));
    answer(f, second);
    g_assert_null(queue_collect(f->queue, false));
    answer(f, take(f));
    answer(f, first);
    for (int i = 0; i < 3; i++)
        collect(f, f->queue, i);
    assert_counts(f->queue, (BatchCounts){ .gpu = 3 });
}

static void test_error_falls_back(Fixture *f, G_GNUC_UNUSED const void *row)
{
    for (int i = 0; i < 3; i++)
        submit(f, f->queue, i);
    g_usleep(1000);
    g_test_expect_message(NULL, G_LOG_LEVEL_MESSAGE, "the stand-in is no longer used*: it fell off the bus");
    attempt_finish(take(f), ATTEMPT_FAILED, "it fell off the bus");
    attempt_finish(take(f), ATTEMPT_FAILED, "and again");
    g_test_assert_expected_messages();
    submit(f, f->queue, 3);
    for (int i = 0; i < 4; i++)
        collect(f, f->queue, i);
    assert_counts(f->queue, (BatchCounts){ .cpu = 4, .retried = 2 });
    g_assert_cmpuint(dispatcher_status(f->dispatcher).gpu_errors, ==, 1);
    g_assert_cmpuint(dispatcher_status(f->dispatcher).gpus, ==, 0);
    g_assert_cmpint(dispatcher_status(f->dispatcher).gpu_busy_us, >=, 1000);
}

/* Fills the whole pool anew, and checks that the attempt's buffer was not part of it. */
static void assert_buffer_is_kept(Fixture *f, const Attempt *attempt, int batch)
{
    Queue *queues[4];
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        queues[i] = queue_new(f->dispatcher, f->matcher, NULL);
        memset(queue_open(queues[i]).buffer, 0xff, sizeof(BatchHeader));
    }
    g_assert_cmpmem(attempt->batch, f->batches[batch]->size, f->batches[batch], f->batches[batch]->size);
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        queue_free(queues[i]);
}

static void test_first_report_counts(Fixture *f, G_GNUC_UNUSED const void *row)
{
    submit(f, f->queue, 0);
    Attempt *slow = take(f);
    collect(f, f->queue, 0);
    g_assert_false(attempt_is_wanted(slow));
    g_assert_cmpuint(f->engine->sweeps, ==, 1);
    assert_buffer_is_kept(f, slow, 0);

    report_add(&slow->report, 0, 0);
    attempt_finish(slow, ATTEMPT_ANSWERED, NULL);
    g_assert_null(queue_collect(f->queue, true));
    assert_counts(f->queue, (BatchCounts){ .cpu = 1, .retried = 1 });
}

static void *collect_in_vain(void *queue)
{
    g_assert_null(queue_collect(queue, true));
    return NULL;
}

static void test_cancel_does_not_wait(Fixture *f, G_GNUC_UNUSED const void *row)
{
    Queue *queue = queue_new(f->dispatcher, f->matcher, NULL);
    const void *buffer = submit(f, queue, 0);
    Attempt *slow = take(f);
    GThread *worker = g_thread_new("worker", collect_in_vain, queue);
    queue_cancel(queue);
    g_thread_join(worker);
    g_assert_false(attempt_is_wanted(slow));
    g_assert_cmpuint(f->engine->sweeps, ==, 1);
    queue_free(queue);

    assert_buffer_is_kept(f, slow, 0);
    answer(f, slow);
    g_assert_true(queue_open(f->queue).buffer == buffer);
}

static void test_peer_that_disagrees(Fixture *f, G_GNUC_UNUSED const void *row)
{
    for (int i = 0; i < 2; i++) {
        submit(f, f->queue, i);
        attempt_finish(take(f), ATTEMPT_ANSWERED, NULL);
    }
    g_test_expect_message(NULL, G_LOG_LEVEL_MESSAGE, "the stand-in is no longer used*differed*");
    collect(f, f->queue, 0);
    g_test_assert_expected_messages();
    submit(f, f->queue, 2);
    collect(f, f->queue, 1);
    collect(f, f->queue, 2);
    assert_counts(f->queue, (BatchCounts){ .cpu = 3, .retried = 2 });
}

/* Another release may try a regular expression that this one rules out by its key, and give up on it. */
static void test_peer_with_other_limits(Fixture *f, G_GNUC_UNUSED const void *row)
{
    submit(f, f->queue, 0);
    Attempt *attempt = take(f);
    matcher_run(f->scratch, attempt->batch, &attempt->report);
    attempt->report.limits[LIMIT_PCRE]++;
    attempt_finish(attempt, ATTEMPT_ANSWERED, NULL);
    collect(f, f->queue, 0);
    submit(f, f->queue, 1);
    answer(f, take(f));
    collect(f, f->queue, 1);
    assert_counts(f->queue, (BatchCounts){ .peers = 2 });
}

static void test_peer_that_leaves(Fixture *f, G_GNUC_UNUSED const void *row)
{
    submit(f, f->queue, 0);
    submit(f, f->queue, 1);
    answer(f, take(f));
    Attempt *unanswered = take(f);
    dispatcher_remove_engine(f->dispatcher, &f->engine->engine);
    attempt_finish(unanswered, ATTEMPT_DROPPED, NULL);
    collect(f, f->queue, 0);
    collect(f, f->queue, 1);
    assert_counts(f->queue, (BatchCounts){ .cpu = 1, .peers = 1, .retried = 1 });
}

/* Each round abandons batches on the device, and the next round's reports show that none was overwritten. */
static void test_cancel_on_the_gpu(Fixture *f, G_GNUC_UNUSED const void *row)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_GPU, &error);
    if (!dispatcher) {
        g_test_skip(error->message);
        return;
    }
    for (int round = 0; round < 50; round++) {
        Queue *queue = queue_new(dispatcher, f->matcher, NULL);
        for (int i = 0; i < QUEUE_MAX_DEPTH; i++)
            submit(f, queue, (round + i) % BATCHES);
        for (int i = 0; i < round % QUEUE_MAX_DEPTH; i++)
            collect(f, queue, (round + i) % BATCHES);
        queue_cancel(queue);
        g_assert_null(queue_collect(queue, true));
        queue_free(queue);
    }
    g_assert_cmpuint(dispatcher_status(dispatcher).batches.cpu, ==, 0);
}

static bool is_resident(const PoolBuffer *buffer)
{
    unsigned char pages[1];
    g_assert_no_errno(mincore(buffer->bytes, 1, pages));
    return pages[0] & 1;
}

static void test_trimming(Fixture *f, G_GNUC_UNUSED const void *row)
{
    PoolBuffer *held = dispatcher_take_buffer(f->dispatcher), *spare = dispatcher_take_buffer(f->dispatcher);
    held->bytes[0] = spare->bytes[0] = 1;
    buffer_pool_give_back(spare);
    dispatcher_trim(f->dispatcher);
    g_assert_false(is_resident(spare));
    g_assert_cmpuint(held->bytes[0], ==, 1);
    buffer_pool_give_back(held);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *path;
        const Setting *setting;
        void (*run)(Fixture *, const void *);
    } tests[] = {
        { "/dispatcher/cpu/reuses-one-buffer", &ON_CPU, test_cpu_reuses_one_buffer },
        { "/dispatcher/cpu/gives-back-spare-memory", &ON_CPU, test_trimming },
        { "/dispatcher/cpu/gives-up-beyond-its-bounds", &ON_CPU, test_serving_keeps_bounds },
        { "/dispatcher/gpu/keeps-order-and-credits", &ON_GPU, test_order_and_credits },
        { "/dispatcher/gpu/error-falls-back-to-the-cpu", &ON_GPU, test_error_falls_back },
        { "/dispatcher/auto/first-report-counts", &ON_AUTO, test_first_report_counts },
        { "/dispatcher/cancel/does-not-wait-for-the-engine", &ON_GPU, test_cancel_does_not_wait },
        { "/dispatcher/cancel/on-a-real-gpu", &ON_CPU, test_cancel_on_the_gpu },
        { "/dispatcher/peer/is-dropped-when-it-disagrees", &ON_PEER, test_peer_that_disagrees },
        { "/dispatcher/peer/may-reach-other-limits", &ON_PEER, test_peer_with_other_limits },
        { "/dispatcher/peer/may-leave-at-any-time", &ON_PEER, test_peer_that_leaves },
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        g_test_add(tests[i].path, Fixture, tests[i].setting, set_up, tests[i].run, tear_down);
    return g_test_run();
}
