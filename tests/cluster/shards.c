/* Shards between real nodes on loopback: whatever befalls a peer, the scan writes what a lone scan writes. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "node/shard/packets.h"
#include "node/shard/results.h"
#include "node/shard/settings.h"
#include "tests/cluster/mock.h"
#include "tests/decrypt/trial.h"

/* The last three span flows, and so are decided by the origin. */
#define RULES                                                                                                \
    "alert udp $HOME_NET any -> any any (content:\"77 \"; sid:1;)\n"                                         \
    "alert http any any -> any any (http.uri; content:\"/7\"; flowbits:set,asked; sid:2;)\n"                 \
    "alert http any any -> any any (flowbits:isset,asked; file.data; content:\"late\"; sid:3;)\n"            \
    "alert udp any any -> any 7 (content:\"wrapped\"; sid:4;)\n"                                             \
    "alert icmp any any -> any any (itype:3; sid:5;)\n"                                                      \
    "alert tcp any any -> any any (content:\"midstream\"; flow:established; sid:6;)\n"                       \
    "alert udp any any -> any 9 (content:\"5 \"; threshold:type threshold, track by_dst, count 70, seconds " \
    "9; sid:7;)\n"                                                                                           \
    "alert udp any any -> any 7 (xbits:set,wrapped,track ip_dst,expire 1; noalert; sid:8;)\n"                \
    "alert udp any any -> any 9 (content:\"33 \"; xbits:isset,wrapped,track ip_dst; sid:9;)\n"

/* None of this is a peer's. Summer time ends an hour into the capture. */
#define ORIGIN_ZONE "EST5EDT,M3.2.0,M11.2.2/19:13"
#define ORIGIN_SETTINGS                                                                       \
    "%YAML 1.1\n---\nsensor-name: far\nvars: {address-groups: {HOME_NET: 198.51.100.0/24}}\n" \
    "stream: {midstream: yes}\nflow-timeouts: {tcp: {established: 400}}\n"                    \
    "outputs: [{eve-log: {community-id: yes, types: [{alert: {payload: yes, packet: yes}}, http, flow]}}]\n"

enum { ROUNDS = 8, PACKETS_PER_ROUND = 6500 };

static char *folder, *capture_path, *settings_path;
static Scanned *lone;

static Scanned *scan_alone(const Traffic *traffic, GBytes *in_its_place)
{
    g_autofree char *flags = g_strdup_printf("-c %s --threads 1", settings_path);
    g_setenv("TZ", ORIGIN_ZONE, true);
    return scan_traffic(traffic, (Scanning){ RULES, .flags = flags, .capture = in_its_place });
}

/* One of each kind of traffic whose packets or state could be lost on the way to a peer. */
static void add_variety(Traffic *traffic, int i)
{
    g_autofree char *client = g_strdup_printf("198.51.100.%d:%d", i % 251, 1024 + i);
    g_autofree char *host = g_strdup_printf("10.0.%d.1", i % 251);
    g_autofree char *request = g_strdup_printf("GET /%d HTTP/1.1\r\nHost: h\r\n\r\n", i % 10);
    traffic->vlan = i % 3;
    TrafficTcp *tcp = traffic_connect(traffic, client, "192.0.2.80:80");
    traffic_say(tcp, TO_SERVER, bytes_of_text(request));
    traffic_send(tcp, TO_CLIENT, BYTES("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nlate"));
    traffic->vlan = 0;
    traffic_say(traffic_tcp(traffic, client, "192.0.2.81:81"), TO_SERVER, BYTES("midstream"));

    traffic_udp(traffic, client, "192.0.2.1:7", BYTES("wrapped in a tunnel"));
    traffic_ip(traffic, host, "10.1.0.1", IPPROTO_IPIP, traffic_take_ip(traffic));
    traffic_udp(traffic, client, "192.0.2.1:7", BYTES("wrapped in several fragments"));
    traffic_fragment(traffic, 16);
    traffic->now -= SECOND;
    traffic_udp(traffic, client, "192.0.2.2:8", BYTES("from the past"));
    traffic->now += SECOND;
    traffic_unreachable(traffic, "10.2.0.1", "198.51.100.1");
}

/* One shard that takes much memory: each of its streams has a wide hole. */
static void add_hoard(Traffic *traffic)
{
    for (int i = 0; i < 1000; i++) {
        g_autofree char *client = g_strdup_printf("203.0.113.1:%d", 1024 + i);
        TrafficTcp *tcp = traffic_connect(traffic, client, "203.0.113.2:82");
        traffic_segment(tcp, TO_SERVER, (TrafficSegment){ .shift = 60000, .payload = BYTES("x") });
    }
}

/*
 * It is over twice a worker's window, so that no peer can have finished while the origin is held up early on.
 * Between some rounds every flow times out, and the shards are dealt anew.
 */
static void make_capture(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    for (int i = 0; i < ROUNDS * PACKETS_PER_ROUND; i++) {
        g_autofree char *from = g_strdup_printf("198.51.100.%d:4000", i % 200);
        g_autofree char *payload = g_strdup_printf("packet %-1390d", i);
        traffic_udp(traffic, from, "192.0.2.1:9", bytes_of_text(payload));
        if (i % 130 == 0)
            add_variety(traffic, i / 130);
        if (i == 100)
            add_hoard(traffic);
        if (i % PACKETS_PER_ROUND == 0)
            traffic->now += (i / PACKETS_PER_ROUND % 2 ? 1000 : 350) * SECOND;
    }
    folder = g_dir_make_tmp("picket-shards-XXXXXX", NULL);
    capture_path = g_build_filename(folder, "traffic.pcap", NULL);
    settings_path = g_build_filename(folder, "origin.yaml", NULL);
    traffic_save(traffic, capture_path);
    g_assert_true(g_file_set_contents(settings_path, ORIGIN_SETTINGS, -1, NULL));
    lone = scan_alone(traffic, NULL);
    static const char *const signs[] = {
        "-0400", "-0500", "ipv4 tunnel", "defrag", "\"vlan\"", "flow timeout"
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        g_assert_nonnull(strstr(lone->eve, signs[i]));
}

typedef struct {
    int workers;
    const char *origin_flags, *worker_flags;
} Setup;

typedef struct {
    TestNode *origin, *workers[3];
    CtlRun *scan;
    int output;
    GString *eve;
    const Scanned *wanted;
} Fixture;

static void add_worker(Fixture *f, int index, const char *flags)
{
    g_autofree char *name = g_strdup_printf("worker%d", index);
    g_setenv("TZ", "JST-9", true);
    f->workers[index] = test_node_join(f->origin, name, "worker", flags);
    g_setenv("TZ", ORIGIN_ZONE, true);
    WAIT_UNTIL(test_node_sees(f->origin, name, "state", "alive"));
}

static void set_up(Fixture *f, const void *data)
{
    const Setup *setup = data;
    g_autofree char *flags = g_strdup_printf("-c %s --engine cpu --threads 1 --set cluster.shards=all %s",
                                             settings_path, setup->origin_flags ? setup->origin_flags : "");
    g_setenv("TZ", ORIGIN_ZONE, true);
    f->origin = test_node_found("origin", flags);
    for (int i = 0; i < setup->workers; i++)
        add_worker(f, i, setup->worker_flags ? setup->worker_flags : "--engine cpu --threads 1");
    f->eve = g_string_new(NULL);
    f->wanted = lone;
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *row)
{
    test_node_free(f->origin);
    for (size_t i = 0; i < G_N_ELEMENTS(f->workers); i++)
        g_clear_pointer(&f->workers[i], test_node_free);
    g_string_free(f->eve, true);
}

/* The scan writes to a pipe, so a test decides how far it gets. */
static void begin_scan_of(Fixture *f, const char *capture)
{
    const char *path = test_node_path(f->origin, "eve.json");
    unlink(path);
    g_assert_no_errno(mkfifo(path, 0600));
    f->scan = ctl_begin(f->origin, "--json scan %s -l %s -S %s", capture, f->origin->folder,
                        test_node_write(f->origin, "own.rules", RULES));
    f->output = open(path, O_RDONLY | O_CLOEXEC);
    g_string_truncate(f->eve, 0);
}

static bool read_more(Fixture *f)
{
    char text[8192];
    ssize_t length = read(f->output, text, sizeof text);
    g_string_append_len(f->eve, text, MAX(length, 0));
    return length > 0;
}

static void scan_a_part_of(Fixture *f, const char *capture)
{
    begin_scan_of(f, capture);
    while (f->eve->len < strlen(lone->eve) / ROUNDS)
        g_assert_true(read_more(f));
}

static CtlRun *await_scan(Fixture *f)
{
    while (read_more(f))
        ;
    close(f->output);
    return ctl_finish(f->scan);
}

typedef struct {
    json_int_t local, peers, retried, batches_on_peers;
} Counts;

static Counts end_scan(Fixture *f)
{
    g_autoptr(CtlRun) run = await_scan(f);
    g_assert_cmpint(run->status, ==, 0);
    g_assert_true(g_str_equal(f->eve->str, f->wanted->eve));
    g_assert_true(json_equal(json_object_get(run->json, "not_inspected"),
                             json_object_get(f->wanted->summary, "not_inspected")));
    Counts counts;
    g_assert_cmpint(json_unpack(run->json, "{s{sIsIsI} s{sI}}", "shards", "local", &counts.local, "peers",
                                &counts.peers, "retried", &counts.retried, "batches", "peers",
                                &counts.batches_on_peers),
                    ==, 0);
    return counts;
}

static Counts scan(Fixture *f)
{
    begin_scan_of(f, capture_path);
    return end_scan(f);
}

/* A number about the node's first link. */
static json_int_t link_count(TestNode *node, const char *key)
{
    g_autoptr(CtlRun) run = ctl(node, "--json status");
    return json_integer_value(json_object_get(json_array_get(json_object_get(run->json, "links"), 0), key));
}

static void test_all_away(Fixture *f, const void *row)
{
    Counts counts = scan(f);
    g_assert_cmpint(counts.local, ==, 0);
    g_assert_cmpint(counts.peers, >, 1000);
    json_int_t served = 0;
    for (int i = 0; i < ((const Setup *)row)->workers; i++) {
        g_assert_cmpint(link_count(f->workers[i], "shard_bytes_served"), >, 1 << 20);
        served += test_node_count(f->workers[i], "batches_served");
        WAIT_UNTIL(link_count(f->workers[i], "workers_served") == 0);
    }
    g_assert_cmpint(served, ==, counts.batches_on_peers);
}

/* Where the shards go depends on the machine's load. The output must not. */
static void test_by_speed(Fixture *f, G_GNUC_UNUSED const void *row)
{
    WAIT_UNTIL(scan(f).local > 0 && link_count(f->origin, "shard_bytes_sent") > 0);
}

static void test_slow_link(Fixture *f, G_GNUC_UNUSED const void *row)
{
    Counts counts;
    WAIT_UNTIL((counts = scan(f),
                counts.peers + counts.retried == 0 && link_count(f->origin, "shard_bytes_sent") > 1 << 20));
}

static void test_none_away(Fixture *f, G_GNUC_UNUSED const void *row)
{
    g_assert_cmpint(scan(f).peers, ==, 0);
    g_assert_cmpint(link_count(f->origin, "bytes_sent"), ==, 0);
}

static Counts scan_and_kill(Fixture *f, TestNode *victim)
{
    if (!victim->pid)
        g_assert_true(test_node_start(victim, victim->flags));
    WAIT_UNTIL(test_node_sees(f->origin, victim->name, "state", "alive"));
    scan_a_part_of(f, capture_path);
    test_node_stop(victim, SIGKILL);
    return end_scan(f);
}

/* The windows of several peers hold the whole capture, so they are fed slowly. Even so it may take two tries.
 */
static void test_killed(Fixture *f, G_GNUC_UNUSED const void *row)
{
    Counts counts;
    WAIT_UNTIL((counts = scan_and_kill(f, f->workers[0])).retried > 0);
    g_assert_cmpint(counts.batches_on_peers, >, 0);
}

static void test_frozen(Fixture *f, G_GNUC_UNUSED const void *row)
{
    scan_a_part_of(f, capture_path);
    kill(f->workers[0]->pid, SIGSTOP);
    g_assert_cmpint(end_scan(f).retried, >, 0);
    kill(f->workers[0]->pid, SIGCONT);
}

static void test_drained(Fixture *f, G_GNUC_UNUSED const void *row)
{
    scan_a_part_of(f, capture_path);
    ctl_succeeds(f->origin, "drain worker0");
    WAIT_UNTIL(link_count(f->workers[0], "workers_served") == 0);
    g_assert_cmpint(end_scan(f).retried, >, 0);
}

static void test_joins(Fixture *f, G_GNUC_UNUSED const void *row)
{
    scan_a_part_of(f, capture_path);
    add_worker(f, 0, "--engine cpu");
    WAIT_UNTIL(link_count(f->origin, "credits") > 0);
    WAIT_UNTIL(link_count(f->workers[0], "shard_bytes_served") > 4096 || !read_more(f));
    Counts counts = end_scan(f);
    g_assert_true(counts.local > 0 && counts.peers > 0);
}

static void test_cancelled(Fixture *f, G_GNUC_UNUSED const void *row)
{
    scan_a_part_of(f, capture_path);
    ctl_succeeds(f->origin, "cancel 1");
    WAIT_UNTIL(link_count(f->workers[0], "workers_served") == 0);
    ctl_expect(await_scan(f), 3, "cancelled");
}

static void test_memory_cap(Fixture *f, G_GNUC_UNUSED const void *row)
{
    g_assert_cmpint(scan(f).retried, >, 0);
    assert_status_says(f->origin, "have reached cluster.shard-memcap");
}

static void test_changed_capture(Fixture *f, G_GNUC_UNUSED const void *row)
{
    enum { FIRST_MICROSECONDS_AT = 28 };
    const char *copy = test_node_path(f->origin, "copy.pcap");
    g_autoptr(GMappedFile) original = g_mapped_file_new(capture_path, false, NULL);
    int fd = open(copy, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    g_assert_no_errno(
        (int)write(fd, g_mapped_file_get_contents(original), g_mapped_file_get_length(original)));
    scan_a_part_of(f, copy);
    g_assert_no_errno((int)pwrite(fd, "\1", 1, FIRST_MICROSECONDS_AT));
    close(fd);
    test_node_stop(f->workers[0], SIGKILL);
    CtlRun *run = await_scan(f);
    g_assert_nonnull(json_object_get(json_object_get(run->json, "not_inspected"), "shard_lost"));
    ctl_expect(run, 3, "the input changed during the scan");
}

static void add_filler(Traffic *traffic)
{
    g_autofree char *payload = g_strnfill(1400, '.');
    for (int i = 0; i < 6000; i++)
        traffic_udp(traffic, "10.0.0.1:1", "192.0.2.1:1", bytes_of_text(payload));
}

/* The filler is between the hosts of the connection, so a peer has their shard when the keys come. */
static void test_late_keys(Fixture *f, G_GNUC_UNUSED const void *row)
{
    g_autoptr(Trial) trial = trial_new();
    add_filler(trial->traffic);
    unsigned before = trial->traffic->frames->len;
    Tls *tls = trial_connect(trial, (TlsOptions){ TLS13_SUITE });
    tls_say(tls, TO_SERVER, BYTES(REQUEST("/7")));
    tls_free(tls);
    add_filler(trial->traffic);
    g_autoptr(GBytes) pcapng =
        trial_pcapng(trial, (Embedding[]){ { before, trial->site->keylog->str }, { 0 } });
    g_autoptr(Scanned) alone = scan_alone(trial->traffic, pcapng);
    g_assert_nonnull(strstr(alone->eve, "\"url\":\"/7\""));

    const char *path = test_node_path(f->origin, "keys.pcapng");
    g_assert_true(
        g_file_set_contents(path, g_bytes_get_data(pcapng, NULL), (gssize)g_bytes_get_size(pcapng), NULL));
    f->wanted = alone;
    begin_scan_of(f, path);
    g_assert_cmpint(end_scan(f).retried, ==, 1);
    g_assert_cmpint(link_count(f->origin, "shard_bytes_sent"), <, g_bytes_get_size(pcapng) / 2);
}

/* The test as a worker */

static void *drain_output(void *fixture)
{
    while (read_more(fixture))
        ;
    return NULL;
}

static void send_result(SSL *work, uint64_t id, const ResultHead *head, const Findings *findings)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    result_put_head(body, head);
    if (findings)
        result_put_finding(body, findings, &g_array_index(findings->list, Finding, 0));
    probe_send(work, FRAME_RESULT, id, bytes_of_array(body));
}

static void test_bad_result(Fixture *f, G_GNUC_UNUSED const void *row)
{
    StandIn worker = { 0 };
    stand_in_begin(&worker, f->origin, f->workers[0], (CreditMessage){ 1, shard_dialect(), 1 });
    begin_scan_of(f, capture_path);
    GThread *reader = g_thread_new("reader", drain_output, f);
    probe_send(worker.work, FRAME_BOUND, probe_await(worker.work, FRAME_BIND, ""), BYTES(""));
    uint64_t id = probe_await(worker.work, FRAME_PACKETS, "");
    send_result(worker.work, id, &(ResultHead){ .answers = true }, NULL);
    probe_await(worker.work, FRAME_PACKETS, "");

    Findings forged = { .list = g_array_new(false, false, sizeof(Finding)), .lines = log_lines_new() };
    g_string_append(forged.lines.text, "{}\n{\"forged\":true}");
    log_lines_close(&forged.lines, (LogLine){ 0 });
    g_array_append_vals(forged.list, &(Finding){ .lines_end = 1 }, 1);
    send_result(worker.work, id, &(ResultHead){ 0 }, &forged);
    assert_goodbye(f->origin, g_steal_pointer(&worker.work),
                   "a result is malformed: a record is not one line");
    g_array_unref(forged.list);
    log_lines_clear(&forged.lines);

    g_thread_join(reader);
    Counts counts = end_scan(f);
    g_assert_true(counts.retried > 0 && counts.peers == 0);
    stand_in_end(&worker);
}

/* As release 0.1.0 does, it grants credits and names no dialect. */
static void test_older_peer(Fixture *f, G_GNUC_UNUSED const void *row)
{
    StandIn worker = { 0 };
    stand_in_begin(&worker, f->origin, f->workers[0], (CreditMessage){ 1 });
    begin_scan_of(f, capture_path);
    probe_send(worker.work, FRAME_BOUND, probe_await(worker.work, FRAME_BIND, ""), BYTES(""));
    FrameHeader header;
    g_bytes_unref(probe_receive(worker.work, &header));
    g_assert_cmpint(header.type, ==, FRAME_BATCH);
    stand_in_end(&worker);
    Counts counts = end_scan(f);
    g_assert_true(counts.retried == 0 && counts.peers == 0);
}

/* The test as an origin */

static SSL *bind_rules(TestNode *server, const Proxy *proxy)
{
    g_autofree char *rules =
        g_strdup_printf("alert udp any any -> any any (sid:%d;)", g_test_rand_int_range(1, 1 << 30));
    g_autoptr(Binding) binding = test_binding(rules);
    SSL *probe = open_work_link(server, proxy);
    offer(probe, binding, binding->ruleset->digest, bytes_of_block(binding->source->encoded));
    probe_await(probe, FRAME_BOUND, "");
    return probe;
}

static void test_bad_origin(Fixture *f, G_GNUC_UNUSED const void *row)
{
    TestNode *server = f->workers[0];
    Proxy proxy = proxy_for(f->origin);
    g_autoptr(GBytes) encoded = shard_settings_encode(&(ShardSettings){
        flow_defaults, app_defaults, .output = output_defaults, .memcap = 1 << 20, .zone.count = 1 });
    Bytes shard_settings = bytes_of_block(encoded);

    SSL *probe = bind_rules(server, &proxy);
    probe_send(probe, FRAME_ENGAGE, work_worker_id(1, 0), shard_settings);
    probe_send(probe, FRAME_ENGAGE, work_worker_id(2, 0), shard_settings);
    g_assert_cmpuint(probe_await(probe, FRAME_REFUSAL, "no room for another"), ==, work_worker_id(2, 0));
    probe_send(probe, FRAME_PACKETS, work_worker_id(2, 0), BYTES("passed over"));
    probe_send(probe, FRAME_PACKETS, work_worker_id(1, 0), BYTES("too short"));
    g_assert_cmpuint(probe_await(probe, FRAME_REFUSAL, "is cut short"), ==, work_worker_id(1, 0));
    probe_send(probe, FRAME_ENGAGE, work_worker_id(3, 1), shard_settings);
    assert_goodbye(server, probe, "rules that are not bound");

    probe = bind_rules(server, &proxy);
    probe_send(probe, FRAME_ENGAGE, work_worker_id(1, 0), bytes_after(shard_settings, 1));
    assert_goodbye(server, probe, "settings are malformed");
    identity_free(proxy.identity);
}

int main(int argc, char **argv)
{
    static const char small_cap[] = "--threads 1 --set cluster.shard-memcap=48MiB";
    static const char tight_cap[] = "--threads 1 --set cluster.shard-memcap=20MiB";
    static const struct {
        const char *path;
        void (*run)(Fixture *, const void *);
        Setup setup;
    } tests[] = {
        { "/shards/output/is-the-same-on-two-nodes", test_all_away, { 1 } },
        { "/shards/output/is-the-same-on-four-nodes", test_all_away, { 3, "--threads 3", "--threads 4" } },
        { "/shards/output/is-the-same-with-more-threads-than-the-cap-has-room-for",
          test_all_away,
          { 1, "--threads 3", "--threads 64 --set cluster.shard-memcap=1GiB" } },
        { "/shards/output/is-the-same-by-speed",
          test_by_speed,
          { 1, "--engine auto --set cluster.shards=auto" } },
        { "/shards/stay/if-turned-off", test_none_away, { 1, "--set cluster.shards=none" } },
        { "/shards/stay/if-send-to-says-so", test_none_away, { 1, "--set cluster.send-to=[]" } },
        { "/shards/stay/behind-a-slow-link",
          test_slow_link,
          { 1, "--set cluster.shards=auto --set cluster.max-send-rate=8Mbit" } },
        { "/shards/stay/with-a-key-log", test_none_away, { 1, "--tls-keylog /dev/null" } },
        { "/shards/stay/from-the-first-key-on", test_late_keys, { 1 } },
        { "/shards/peer/is-killed", test_killed, { 1 } },
        { "/shards/peer/one-of-three-is-killed",
          test_killed,
          { 3, "--threads 2 --set cluster.max-send-rate=160Mbit", "--threads 2" } },
        { "/shards/peer/is-frozen", test_frozen, { 1 } },
        { "/shards/peer/is-drained", test_drained, { 1 } },
        { "/shards/peer/joins", test_joins, { 0 } },
        { "/shards/peer/hears-of-a-cancelled-job", test_cancelled, { 1 } },
        { "/shards/peer/reaches-its-memory-cap", test_memory_cap, { 1, .worker_flags = small_cap } },
        { "/shards/peer/is-lost-after-the-capture-changed", test_changed_capture, { 1 } },
        { "/shards/peer/of-an-older-release-gets-only-batches", test_older_peer, { 1, "--engine peers" } },
        { "/shards/refuses/a-bad-result", test_bad_result, { 1 } },
        { "/shards/refuses/bad-settings-and-packets", test_bad_origin, { 1, .worker_flags = tight_cap } },
    };
    g_test_init(&argc, &argv, NULL);
    make_capture();
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        g_test_add(tests[i].path, Fixture, &tests[i].setup, set_up, tests[i].run, tear_down);
    int status = g_test_run();
    g_remove(capture_path);
    g_remove(settings_path);
    g_rmdir(folder);
    return status;
}
