/*
 * Batches between real nodes on loopback: whatever befalls a peer, the scan writes what a lone scan writes.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/batch_builder.h"
#include "tests/cluster/mock.h"
#include "tests/support/rules.h"
#include "tests/support/scanning.h"

#define RULES                                                        \
    "alert udp $HOME_NET any -> any any (content:\"77 \"; sid:1;)\n" \
    "alert udp any any -> any any (content:\"packet\"; pcre:\"/^ 1\\d5 /R\"; sid:2;)\n"

#define ORIGIN_FLAGS "--engine peers --threads 2 --set vars.address-groups.HOME_NET=198.51.100.0/24"

static GBytes *capture;
static char *lone_eve;

/* Some twenty batches. The alerts of sid 1 show that the origin's HOME_NET was used. */
static void make_capture(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    for (int i = 0; i < 16000; i++) {
        g_autofree char *from = g_strdup_printf("198.51.100.%d:4000", i % 200);
        g_autofree char *payload = g_strdup_printf("packet %-1300d", i);
        traffic_udp(traffic, from, "192.0.2.1:9", bytes_of_text(payload));
    }
    capture = traffic_pcap(traffic);
    g_autoptr(Scanned) lone = scan_traffic(traffic, (Scanning){ RULES, .flags = ORIGIN_FLAGS });
    g_assert_cmpuint(json_array_size(lone->alerts), ==, 170);
    lone_eve = g_steal_pointer(&lone->eve);
}

typedef struct {
    TestNode *origin, *workers[2];
    CtlRun *scan;
    int pipe;
    size_t written;
} Fixture;

static void set_up(Fixture *f, const void *worker_count)
{
    f->origin = test_node_found("origin", ORIGIN_FLAGS);
    for (int i = 0; i < GPOINTER_TO_INT(worker_count); i++) {
        const char *name = i == 0 ? "first" : "second";
        f->workers[i] = test_node_join(f->origin, name, "worker", "--engine cpu");
        WAIT_UNTIL(test_node_sees(f->origin, name, "state", "alive"));
    }
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *row)
{
    test_node_free(f->origin);
    g_clear_pointer(&f->workers[0], test_node_free);
    g_clear_pointer(&f->workers[1], test_node_free);
}

/* The scan reads a pipe, so a test decides how far it has got. No node has its rules beforehand. */
static void begin_scan(Fixture *f)
{
    const char *path = test_node_path(f->origin, "pipe");
    unlink(path);
    unlink(test_node_path(f->origin, "out/eve.json"));
    g_assert_no_errno(mkfifo(path, 0600));
    f->scan = ctl_begin(f->origin, "--json scan %s -l %s/out -S %s", path, f->origin->folder,
                        test_node_write(f->origin, "own.rules", RULES));
    f->pipe = open(path, O_WRONLY | O_CLOEXEC);
    f->written = 0;
}

static void feed_up_to(Fixture *f, unsigned percent)
{
    Bytes part = bytes_head(bytes_of_block(capture), g_bytes_get_size(capture) * percent / 100);
    part = bytes_after(part, f->written);
    g_assert_cmpint(write(f->pipe, part.at, part.length), ==, part.length);
    f->written += part.length;
}

static void *feed_the_rest(void *fixture)
{
    feed_up_to(fixture, 100);
    close(((Fixture *)fixture)->pipe);
    return NULL;
}

typedef struct {
    json_int_t cpu, peers, retried;
} Counts;

static Counts await_scan(Fixture *f)
{
    g_autoptr(CtlRun) run = ctl_finish(f->scan);
    g_assert_cmpint(run->status, ==, 0);
    g_assert_true(g_str_equal(test_node_read(f->origin, "out/eve.json"), lone_eve));
    Counts counts;
    g_assert_cmpint(json_unpack(run->json, "{s{sIsIsI}}", "batches", "cpu", &counts.cpu, "peers",
                                &counts.peers, "retried", &counts.retried),
                    ==, 0);
    return counts;
}

static Counts end_scan(Fixture *f)
{
    feed_the_rest(f);
    return await_scan(f);
}

static json_int_t served(TestNode *worker)
{
    return worker ? test_node_count(worker, "batches_served") : 0;
}

static void scan_half(Fixture *f)
{
    begin_scan(f);
    feed_up_to(f, 50);
    WAIT_UNTIL(served(f->workers[0]) + served(f->workers[1]) > 0);
}

static void test_whole_scan(Fixture *f, G_GNUC_UNUSED const void *row)
{
    begin_scan(f);
    Counts counts = end_scan(f);
    g_assert_cmpint(counts.cpu, ==, 0);
    g_assert_cmpint(counts.peers, >, 10);
    g_assert_cmpint(served(f->workers[0]), >=, counts.peers);
}

static void test_frozen_worker(Fixture *f, G_GNUC_UNUSED const void *row)
{
    scan_half(f);
    TestNode *busier = f->workers[served(f->workers[1]) > served(f->workers[0])];
    kill(busier->pid, SIGSTOP);
    g_assert_cmpint(end_scan(f).cpu, ==, 0);
    kill(busier->pid, SIGCONT);
}

static void test_killed_workers(Fixture *f, G_GNUC_UNUSED const void *row)
{
    scan_half(f);
    for (int i = 0; i < 2; i++)
        test_node_stop(f->workers[i], SIGKILL);
    Counts counts = end_scan(f);
    g_assert_true(counts.cpu > 0 && counts.peers > 0);
}

static void test_drained_worker(Fixture *f, G_GNUC_UNUSED const void *row)
{
    scan_half(f);
    ctl_succeeds(f->origin, "drain first");
    g_assert_cmpint(end_scan(f).cpu, >, 0);

    ctl_succeeds(f->origin, "resume first");
    json_int_t before = served(f->workers[0]);
    WAIT_UNTIL((begin_scan(f), end_scan(f).cpu == 0));
    g_assert_cmpint(served(f->workers[0]), >, before);
}

static void test_send_to(Fixture *f, G_GNUC_UNUSED const void *row)
{
    test_node_stop(f->origin, SIGTERM);
    g_assert_true(test_node_start(f->origin, ORIGIN_FLAGS " --set cluster.send-to=second"));
    WAIT_UNTIL(test_node_sees(f->origin, "first", "state", "alive") &&
               test_node_sees(f->origin, "second", "state", "alive"));
    begin_scan(f);
    g_assert_cmpint(end_scan(f).cpu, ==, 0);
    g_assert_cmpint(served(f->workers[0]), ==, 0);
}

/* The test as an origin */

/* Each unit is a UDP packet whose span begins with the same six bytes. */
/* Two workers share the one rate. A busy host can only make the scan take longer. */
static void test_send_rate(Fixture *f, G_GNUC_UNUSED const void *row)
{
    const double bytes_per_second = 10e6, burst_s = 0.1;
    test_node_stop(f->origin, SIGTERM);
    g_assert_true(test_node_start(f->origin, ORIGIN_FLAGS " --set cluster.max-send-rate=80Mbit/s"));
    WAIT_UNTIL(test_node_sees(f->origin, "first", "state", "alive") &&
               test_node_sees(f->origin, "second", "state", "alive"));
    begin_scan(f);
    g_autoptr(GTimer) timer = g_timer_new();
    Counts counts = end_scan(f);
    double sent =
        (double)g_bytes_get_size(capture) * (double)counts.peers / (double)(counts.peers + counts.cpu);
    g_assert_cmpint(counts.peers, >, 10);
    g_assert_cmpfloat(g_timer_elapsed(timer, NULL) + burst_s, >, 0.9 * sent / bytes_per_second);
}

static void send_batch(SSL *probe, unsigned units, uint32_t span_length)
{
    g_autofree uint8_t *buffer = g_malloc(BATCH_MAX_SIZE);
    BatchBuilder builder;
    batch_builder_init(&builder);
    batch_begin(&builder, buffer);
    uint16_t flags = UNIT_IPV4 | UNIT_TO_SERVER | UNIT_HAS_PORTS | UNIT_HAS_PACKET | UNIT_FIRST;
    uint32_t offset = batch_add_bytes(&builder, BYTES("packet"));
    for (unsigned i = 0; i < units; i++) {
        batch_add_unit(&builder, &(Unit){ .flags = flags, .ip_proto = IPPROTO_UDP, .payload_size = 6 });
        batch_add_span(&builder, (Span){ offset, span_length, .buffer = BUF_PACKET, .flags = SPAN_FRESH });
    }
    probe_send(probe, FRAME_BATCH, work_batch_id(1, 0), (Bytes){ buffer, batch_finish(&builder)->size });
    batch_builder_clear(&builder);
}

static void test_bad_origin(Fixture *f, G_GNUC_UNUSED const void *row)
{
    TestNode *server = f->workers[0];
    WAIT_UNTIL(test_node_sees(server, "second", "state", "alive"));
    Proxy proxy = proxy_for(f->workers[1]);
    g_autoptr(Binding) binding = test_binding(RULES);
    g_autoptr(Bundle) other = bundle_of_files((const char *[]){ "other.rules", RULES, NULL });
    Bytes source = bytes_of_block(binding->source->encoded);

    SSL *probe = open_work_link(server, &proxy);
    send_fields(probe, FRAME_BIND, 0, bind_schema, &(BindMessage){ MATCHER_VERSION + 1 });
    probe_await(probe, FRAME_REFUSAL, "another version");
    offer(probe, binding, binding->ruleset->digest, bytes_of_block(other->encoded));
    probe_await(probe, FRAME_REFUSAL, "not the one that was named");
    offer(probe, binding, (Hash){ { 1 } }, source);
    probe_await(probe, FRAME_REFUSAL, "compile differently");
    offer(probe, binding, binding->ruleset->digest, source);
    probe_await(probe, FRAME_BOUND, "");
    send_batch(probe, 1, 6);
    g_assert_cmpuint(probe_await(probe, FRAME_REPORT, ""), ==, work_batch_id(1, 0));
    send_batch(probe, 1, 1000);
    assert_goodbye(server, probe, "a batch is malformed: a span lies outside");

    static const struct {
        FrameHeader header;
        const char *reason;
    } rows[] = {
        { { 1, FRAME_BATCH, .length = 200, .id = 256 }, "rules that are not bound" },
        { { 1, FRAME_BATCH, .length = BATCH_MAX_SIZE + 1 }, "too large" },
        { { 1, FRAME_SOURCE, .length = SOURCE_MAX_SIZE }, "not asked for" },
        { { 1, FRAME_BIND, .id = WORK_SLOTS }, "bind frame is malformed" },
        { { 1, FRAME_REPORT }, "came from the origin's end" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        probe = open_work_link(server, &proxy);
        probe_send_header(probe, rows[i].header);
        assert_goodbye(server, probe, rows[i].reason);
    }
    identity_free(proxy.identity);

    begin_scan(f);
    g_assert_cmpint(end_scan(f).cpu, ==, 0);
}

/* A link on which the origin's key has bound that many rules, each with those options. */
static SSL *bind_many_rules(Fixture *f, unsigned count, const char *options)
{
    g_autoptr(GString) rules = g_string_new(NULL);
    for (unsigned sid = 1; sid <= count; sid++)
        g_string_append_printf(rules, "alert udp any any -> any any (%s sid:%u;)\n", options, sid);
    g_autoptr(Binding) binding = test_binding(rules->str);
    Proxy proxy = proxy_for(f->origin);
    SSL *probe = open_work_link(f->workers[0], &proxy);
    identity_free(proxy.identity);
    offer(probe, binding, binding->ruleset->digest, bytes_of_block(binding->source->encoded));
    probe_await(probe, FRAME_BOUND, "");
    return probe;
}

/* The whole report would take five gigabytes. */
static void test_too_many_matches(Fixture *f, G_GNUC_UNUSED const void *row)
{
    SSL *probe = bind_many_rules(f, 20000, "content:\"packet\";");
    send_batch(probe, BATCH_MAX_UNITS, 6);
    probe_await(probe, FRAME_REFUSAL, "too large");
    send_batch(probe, 1, 6);
    probe_await(probe, FRAME_REPORT, "");
    probe_close(probe);
}

static void test_cancel_stops_the_matching(Fixture *f, G_GNUC_UNUSED const void *row)
{
    SSL *probe = bind_many_rules(f, 20000, "content:\"packet\"; pcre:\"/t.{2}/\";");
    send_batch(probe, BATCH_MAX_UNITS, 6);
    WAIT_UNTIL(test_node_count(f->workers[0], "batches_queued") == 1);
    probe_send(probe, FRAME_CANCEL, work_batch_id(1, 0), BYTES(""));
    probe_await(probe, FRAME_REFUSAL, "cancelled");
    g_assert_cmpint(served(f->workers[0]), ==, 0);
    probe_close(probe);
}

static void test_drained_node_takes_no_batch(Fixture *f, G_GNUC_UNUSED const void *row)
{
    SSL *probe = bind_many_rules(f, 1, "content:\"packet\";");
    ctl_succeeds(f->workers[0], "drain first");
    probe_await(probe, FRAME_CREDIT, "");
    send_batch(probe, 1, 6);
    probe_await(probe, FRAME_REFUSAL, "does not serve");
    probe_close(probe);
}

static void test_sensor_serves_nobody(Fixture *f, G_GNUC_UNUSED const void *row)
{
    g_autoptr(TestNode) sensor = test_node_join(f->origin, "sensor", "sensor", "");
    Proxy proxy = proxy_for(f->origin);
    SSL *probe = open_work_link(sensor, &proxy);
    send_fields(probe, FRAME_BIND, 0, bind_schema, &(BindMessage){ MATCHER_VERSION });
    probe_await(probe, FRAME_REFUSAL, "does not serve");
    probe_send_header(probe, (FrameHeader){ 1, FRAME_BATCH, .length = 200, .id = 256 });
    assert_goodbye(sensor, probe, "without a credit");
    identity_free(proxy.identity);
}

/* Two admins admit one name while each is unaware of the other. */
static void test_namesake_gets_no_link(Fixture *f, G_GNUC_UNUSED const void *row)
{
    if (test_nodes_use_etcd()) {
        g_test_skip("admissions take turns in etcd, so no name is given twice");
        return;
    }
    g_autoptr(TestNode) admin = test_node_join(f->origin, "admin", "admin", "");
    test_node_stop(admin, SIGTERM);
    g_autoptr(TestNode) elder = test_node_join(f->origin, "twin", "sensor", "");
    test_node_stop(elder, SIGTERM);
    test_node_stop(f->origin, SIGTERM);
    g_assert_true(test_node_start(admin, ""));
    g_autoptr(TestNode) younger = test_node_join(admin, "twin", "sensor", "");
    Proxy proxy = proxy_for(younger);
    g_assert_true(test_node_start(f->origin, ""));
    WAIT_UNTIL(strstr(test_node_read(f->origin, "state/audit.log"), "admin admitted twin"));

    SSL *probe = probe_open(f->origin, proxy.identity);
    greet(probe, &proxy, PURPOSE_WORK);
    probe_await(probe, FRAME_GOODBYE, "two members have that name");
    probe_close(probe);
    identity_free(proxy.identity);
}

static void test_refusals_are_logged_sparingly(Fixture *f, G_GNUC_UNUSED const void *row)
{
    enum { OFFERS = 400 };
    Proxy proxy = proxy_for(f->origin);
    SSL *probe = open_work_link(f->workers[0], &proxy);
    for (int i = 0; i < OFFERS; i++) {
        send_fields(probe, FRAME_BIND, 0, bind_schema, &(BindMessage){ MATCHER_VERSION + i % 2 });
        if (i % 2 == 0) {
            probe_await(probe, FRAME_WANT_SOURCE, "");
            probe_send(probe, FRAME_SOURCE, 0, BYTES("no rule set"));
        }
        probe_await(probe, FRAME_REFUSAL, "");
    }
    g_auto(GStrv) lines = g_strsplit(test_node_read(f->workers[0], "log"), "\n", -1);
    g_assert_cmpuint(g_strv_length(lines), <, OFFERS / 2);
    g_assert_cmpint(test_node_count(f->workers[0], "refused.bad_work"), ==, OFFERS);
    probe_close(probe);
    identity_free(proxy.identity);
}

/* The test as a worker */

static uint64_t accept_rules_and_batch(SSL *work)
{
    probe_send(work, FRAME_BOUND, probe_await(work, FRAME_BIND, ""), BYTES(""));
    return probe_await(work, FRAME_BATCH, "");
}

static void test_malformed_report(Fixture *f, G_GNUC_UNUSED const void *row)
{
    StandIn worker = { 0 };
    stand_in_begin(&worker, f->origin, f->workers[0], (CreditMessage){ 1 });
    begin_scan(f);
    GThread *feeder = g_thread_new("feeder", feed_the_rest, f);
    probe_send(worker.work, FRAME_REPORT, accept_rules_and_batch(worker.work),
               BYTES("\0\0\0\0\0\0\0\0\0\0\0\0\xff\xff\xff\xff"));
    assert_goodbye(f->origin, g_steal_pointer(&worker.work), "a report is malformed: it names a rule");
    g_thread_join(feeder);
    g_assert_cmpint(await_scan(f).peers, ==, 0);
    stand_in_end(&worker);
}

static void test_wrong_report(Fixture *f, G_GNUC_UNUSED const void *row)
{
    StandIn worker = { 0 };
    stand_in_begin(&worker, f->origin, f->workers[0], (CreditMessage){ 1 });
    begin_scan(f);
    GThread *feeder = g_thread_new("feeder", feed_the_rest, f);
    probe_send(worker.work, FRAME_REPORT, accept_rules_and_batch(worker.work), BYTES("\0\0\0\0\0\0\0\1"));
    g_thread_join(feeder);
    g_assert_cmpint(await_scan(f).peers, ==, 0);
    assert_status_says(f->origin, "its report differed");
    stand_in_end(&worker);
}

static void test_refused_rules(Fixture *f, G_GNUC_UNUSED const void *row)
{
    StandIn worker = { 0 };
    stand_in_begin(&worker, f->origin, f->workers[0], (CreditMessage){ 1 });
    begin_scan(f);
    GThread *feeder = g_thread_new("feeder", feed_the_rest, f);
    probe_send(worker.work, FRAME_REFUSAL, probe_await(worker.work, FRAME_BIND, ""), BYTES("not \x1b today"));
    g_thread_join(feeder);
    g_assert_cmpint(await_scan(f).peers, ==, 0);
    assert_status_says(f->origin, "it refused the rules: not ? today");
    stand_in_end(&worker);
}

static void test_cancel_reaches_the_peer(Fixture *f, G_GNUC_UNUSED const void *row)
{
    StandIn worker = { 0 };
    stand_in_begin(&worker, f->origin, f->workers[0], (CreditMessage){ 1 });
    begin_scan(f);
    Bytes few_packets = bytes_head(bytes_of_block(capture), 32 << 10);
    g_assert_cmpint(write(f->pipe, few_packets.at, few_packets.length), ==, few_packets.length);
    close(f->pipe);
    uint64_t id = accept_rules_and_batch(worker.work);
    kill(f->scan->pid, SIGINT);
    g_assert_cmpuint(probe_await(worker.work, FRAME_CANCEL, ""), ==, id);
    ctl_run_free(ctl_finish(f->scan));

    probe_send(worker.work, FRAME_REFUSAL, id, BYTES("cancelled"));
    WAIT_UNTIL(test_node_count(f->origin, "batches_in_flight") == 0);
    stand_in_end(&worker);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *path;
        int workers;
        void (*run)(Fixture *, const void *);
    } tests[] = {
        { "/offload/peer/matches-a-whole-scan-under-the-origins-rules", 1, test_whole_scan },
        { "/offload/peer/is-frozen", 2, test_frozen_worker },
        { "/offload/peer/all-are-killed", 2, test_killed_workers },
        { "/offload/peer/is-drained-and-resumed", 1, test_drained_worker },
        { "/offload/peer/is-left-out-by-send-to", 2, test_send_to },
        { "/offload/peer/gets-no-more-than-max-send-rate", 2, test_send_rate },
        { "/offload/peer/hears-of-a-cancelled-job", 1, test_cancel_reaches_the_peer },
        { "/offload/peer/stops-matching-a-cancelled-batch", 1, test_cancel_stops_the_matching },
        { "/offload/refuses/bad-bindings-and-batches", 2, test_bad_origin },
        { "/offload/refuses/a-batch-with-too-many-matches", 1, test_too_many_matches },
        { "/offload/refuses/batches-once-drained", 1, test_drained_node_takes_no_batch },
        { "/offload/refuses/batches-as-a-sensor", 0, test_sensor_serves_nobody },
        { "/offload/refuses/a-namesake", 0, test_namesake_gets_no_link },
        { "/offload/refuses/without-flooding-the-log", 1, test_refusals_are_logged_sparingly },
        { "/offload/refuses/a-malformed-report", 1, test_malformed_report },
        { "/offload/refuses/a-wrong-report", 1, test_wrong_report },
        { "/offload/refuses/rules-and-says-why", 1, test_refused_rules },
    };
    g_test_init(&argc, &argv, NULL);
    make_capture();
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        g_test_add(tests[i].path, Fixture, GINT_TO_POINTER(tests[i].workers), set_up, tests[i].run,
                   tear_down);
    return g_test_run();
}
