/* The GPU engine against its CPU twin. It is built twice: for the stand-in runtime, and for a real GPU. */
#include <netinet/in.h>

#include "gpu/cuda/engine.h"
#include "proto/batch_builder.h"
#include "tests/gpu/trial.h"
#include "tests/gpu/workload.h"

static void assert_answers(Engine *engine, const char *rules, FilterAlgorithm filter, unsigned unit_count)
{
    g_autoptr(Matcher) matcher = workload_matcher(rules, filter);
    g_autofree BatchHeader *batch = workload_batch(unit_count, unit_count);
    g_assert_cmpint(trial_finish(trial_start(engine, matcher, batch)), ==, ATTEMPT_ANSWERED);
}

/* These are also more matchers than a device keeps. */
static void answers_with_each_filter(Engine *engine)
{
    for (uint32_t seed = 0; seed < 2; seed++) {
        g_autofree char *rules = workload_rules(seed, 200);
        for (FilterAlgorithm filter = FILTER_QGRAM; filter <= FILTER_B2G; filter++)
            assert_answers(engine, rules, filter, 100 + seed);
    }
}

static void answers_an_empty_batch(Engine *engine)
{
    g_autofree char *rules = workload_rules(1, 10);
    assert_answers(engine, rules, FILTER_AUTO, 0);
}

static void retries_what_overflows(Engine *engine)
{
    g_autoptr(GString) rules = g_string_new(NULL);
    for (unsigned sid = 1; sid <= 300; sid++)
        g_string_append_printf(rules, "alert ip any any -> any any (content:\"a\"; sid:%u;)\n", sid);
    assert_answers(engine, rules->str, FILTER_AUTO, 1000);
}

static void counts_the_same_limits(Engine *engine)
{
    g_autoptr(GString) rule = g_string_new("alert ip any any -> any any (content:\"a\"; ");
    for (int i = 0; i < 6; i++)
        g_string_append(rule, "content:\"a\"; within:40; ");
    g_string_append(rule, "content:\"c\"; within:1; content:\"abababababab\"; sid:1;)\n");
    assert_answers(engine, rule->str, FILTER_AUTO, 50);
}

/* A unit for each of the first `units` bytes of the text, whose payload is the text from there on. */
static BatchHeader *batch_of_suffixes(const GString *text, uint32_t units)
{
    g_autofree uint8_t *buffer = g_malloc(BATCH_MAX_SIZE);
    BatchBuilder builder;
    batch_builder_init(&builder);
    batch_begin(&builder, buffer);
    uint32_t offset = batch_add_bytes(&builder, (Bytes){ (const uint8_t *)text->str, text->len });
    for (uint32_t skip = 0; skip < units; skip++) {
        batch_add_unit(&builder, &(Unit){ .flags = UNIT_IPV4 | UNIT_TO_SERVER | UNIT_FIRST | UNIT_HAS_PACKET,
                                          .ip_proto = IPPROTO_UDP });
        batch_add_span(&builder, (Span){ offset + skip, (uint32_t)text->len - skip, .buffer = BUF_PACKET,
                                         .flags = SPAN_FRESH });
    }
    const BatchHeader *batch = batch_finish(&builder);
    batch_builder_clear(&builder);
    return g_memdup2(batch, batch->size);
}

/* Keys stand at each distance from the borders of spans and tiles, between runs that mark every place. */
static void finds_keys_at_any_alignment(Engine *engine)
{
    static const char *const fillers[] = { "-", "a", "ab" };
    g_autoptr(GString) text = g_string_new(NULL), rules = g_string_new(NULL);
    for (unsigned i = 0; i < 60; i++) {
        g_autofree char *key = g_strdup_printf("%c%.*s%c", 'A' + i / 10, i % 40,
                                               "0123456789012345678901234567890123456789", 'q' + i % 10);
        for (unsigned left = i < 8 ? 0 : i * i / 4; left > 0; left--)
            g_string_append(text, fillers[i % G_N_ELEMENTS(fillers)]);
        g_string_append(text, key);
        g_string_append_printf(rules, "alert ip any any -> any any (content:\"%s\"; %s sid:%u;)\n", key,
                               i % 2 ? "nocase;" : "", i + 1);
    }
    g_string_append(rules, "alert ip any any -> any any (content:\"aaaaaaaa\"; sid:100;)\n"
                           "alert ip any any -> any any (content:\"abababab\"; sid:101;)\n"
                           "alert ip any any -> any any (content:\"abababa-\"; sid:102;)\n");
    g_autofree BatchHeader *batch = batch_of_suffixes(text, 33);
    for (FilterAlgorithm filter = FILTER_QGRAM; filter <= FILTER_B2G; filter++) {
        g_autoptr(Matcher) matcher = workload_matcher(rules->str, filter);
        g_assert_cmpint(trial_finish(trial_start(engine, matcher, batch)), ==, ATTEMPT_ANSWERED);
    }
}

/* No block repeats its neighbours, so these are more marks than a block can queue. */
static void follows_a_flood_of_marks(Engine *engine)
{
    g_autoptr(GString) text = g_string_new(NULL), rules = g_string_new(NULL);
    for (unsigned i = 0; i < 300; i++) {
        g_string_append_printf(text, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa<%03u>", i);
        g_string_append_printf(rules, "alert ip any any -> any any (content:\"<%03u>\"; sid:%u;)\n", i,
                               i + 1);
    }
    g_string_append(rules, "alert ip any any -> any any (content:\"aaaaaaaa\"; sid:1000;)\n");
    g_autoptr(Matcher) matcher = workload_matcher(rules->str, FILTER_QGRAM);
    g_autofree BatchHeader *batch = batch_of_suffixes(text, 3);
    g_assert_cmpint(trial_finish(trial_start(engine, matcher, batch)), ==, ATTEMPT_ANSWERED);
}

/* Nearly every place is marked, which is more than a job can list. */
static void drops_what_it_cannot_hold(Engine *engine)
{
    enum { UNITS = 16, RUN = 80 };
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < BATCH_MAX_SPAN_SUM / UNITS; i++)
        g_string_append_c(text, i % RUN ? 'a' : 'b');
    const char *rules = "alert ip any any -> any any (content:\"aaaaaaaa\"; sid:1;)\n";
    g_autoptr(Matcher) matcher = workload_matcher(rules, FILTER_QGRAM);
    g_autofree BatchHeader *batch = batch_of_suffixes(text, UNITS);
    g_assert_cmpint(trial_finish(trial_start(engine, matcher, batch)), ==, ATTEMPT_DROPPED);
    assert_answers(engine, rules, FILTER_QGRAM, 20);
}

static void answers_many_pinned_batches_at_once(Engine *engine)
{
    g_autofree char *rules = workload_rules(7, 100), *other_rules = workload_rules(9, 50);
    g_autoptr(Matcher) matcher = workload_matcher(rules, FILTER_AUTO),
                       other = workload_matcher(other_rules, FILTER_AC);
    g_autoptr(GPtrArray) trials = g_ptr_array_new();
    void *buffers[50];
    for (unsigned i = 0; i < G_N_ELEMENTS(buffers); i++) {
        g_autofree BatchHeader *batch = workload_batch(i, i);
        buffers[i] = memcpy(g_aligned_alloc(1, BATCH_MAX_SIZE, 4096), batch, batch->size);
        g_assert_true(engine->pin(engine, buffers[i], BATCH_MAX_SIZE));
    }
    for (unsigned i = 0; i < G_N_ELEMENTS(buffers); i++)
        g_ptr_array_add(trials, trial_start(engine, i % 5 ? matcher : other, buffers[i]));
    for (guint i = 0; i < trials->len; i++) {
        g_assert_cmpint(trial_finish(trials->pdata[i]), ==, ATTEMPT_ANSWERED);
        engine->unpin(engine, buffers[i]);
        g_aligned_free(buffers[i]);
    }
}

/* An attempt that is given up may end either way, but it ends, and those after it are answered. */
static void goes_on_after_unwanted_batches(Engine *engine)
{
    g_autofree char *rules = workload_rules(8, 100);
    g_autoptr(Matcher) matcher = workload_matcher(rules, FILTER_AUTO);
    g_autofree BatchHeader *batch = workload_batch(8, 30);
    g_autoptr(GPtrArray) trials = g_ptr_array_new();
    for (unsigned i = 0; i < engine->credits; i++) {
        Trial *trial = trial_start(engine, matcher, batch);
        g_atomic_int_set(&trial->is_wanted, false);
        g_ptr_array_add(trials, trial);
    }
    engine->sweep(engine);
    g_assert_cmpint(trial_finish(trial_start(engine, matcher, batch)), ==, ATTEMPT_ANSWERED);
    for (guint i = 0; i < trials->len; i++)
        g_assert_cmpint(trial_finish(trials->pdata[i]), !=, ATTEMPT_FAILED);
}

typedef struct {
    const char *path;
    void (*run)(Engine *engine);
} Case;

static const Case cases[] = {
    { "/device/answers-with-each-filter", answers_with_each_filter },
    { "/device/answers-an-empty-batch", answers_an_empty_batch },
    { "/device/retries-what-overflows", retries_what_overflows },
    { "/device/counts-the-same-limits", counts_the_same_limits },
    { "/device/finds-keys-at-any-alignment", finds_keys_at_any_alignment },
    { "/device/follows-a-flood-of-marks", follows_a_flood_of_marks },
    { "/device/drops-what-it-cannot-hold", drops_what_it_cannot_hold },
    { "/device/answers-many-pinned-batches-at-once", answers_many_pinned_batches_at_once },
    { "/device/goes-on-after-unwanted-batches", goes_on_after_unwanted_batches },
};

static GPtrArray *engines;
static GError *lack;

static void test_on_each_gpu(const void *data)
{
    if (!engines) {
        g_test_skip(lack->message);
        return;
    }
    for (guint i = 0; i < engines->len; i++)
        ((const Case *)data)->run(engines->pdata[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].path, &cases[i], test_on_each_gpu);
    engines = gpu_engines_open(&lack);
    int status = g_test_run();
    g_clear_pointer(&engines, engines_free);
    g_clear_error(&lack);
    return status;
}
