/* Scans of the members' own files, jobs of many files, and the alerts of all members, on real nodes. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/nodes.h"
#include "tests/support/tls.h"

#define RULES "alert udp any any -> any any (msg:\"seen\"; content:\"packet\"; sid:1;)\n"

enum { NODE_COUNT = 3 };

typedef struct {
    TestNode *nodes[NODE_COUNT]; /* the admin `a`, the worker `b` and the sensor `c` */
    TestNode *admin;
} Fixture;

/* Each packet alerts, and is a second after the last. */
static const char *write_capture(TestNode *node, const char *name, Instant offset, int count)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic->now += offset;
    traffic->tick = SECOND;
    for (int i = 0; i < count; i++)
        traffic_udp(traffic, "198.51.100.1:4000", "192.0.2.1:9", BYTES("packet"));
    const char *path = test_node_path(node, name);
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_no_errno(g_mkdir_with_parents(folder, 0700));
    traffic_save(traffic, path);
    return path;
}

static void start_with_root(TestNode *node, const char *more_flags)
{
    const char *root = test_node_path(node, "root");
    g_assert_no_errno(g_mkdir_with_parents(root, 0700));
    g_autofree char *flags = g_strdup_printf("--engine cpu --set cluster.scan-roots=%s %s", root, more_flags);
    g_assert_true(test_node_start(node, flags));
}

static void set_up(Fixture *f, G_GNUC_UNUSED const void *row)
{
    static const char *const names[] = { "a", "b", "c" }, *const roles[] = { NULL, "--role worker", "" };
    for (int i = 0; i < NODE_COUNT; i++) {
        start_with_root(f->nodes[i] = test_node_new(names[i]), "");
        f->admin = f->nodes[0];
        if (roles[i])
            ctl_succeeds(f->nodes[i], "join %s", test_node_invite(f->admin, roles[i]));
        else
            ctl_succeeds(f->admin, "init");
        write_capture(f->nodes[i], "root/day/1.pcap", i, 2);
        write_capture(f->nodes[i], "root/day/2.pcap", 10 * SECOND + i, 1);
    }
    ctl_succeeds(f->admin, "rules push %s", test_node_write(f->admin, "rules", RULES));
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *row)
{
    for (int i = 0; i < NODE_COUNT; i++)
        test_node_free(f->nodes[i]);
}

static CtlRun *begin_hunt(Fixture *f, const char *words)
{
    return ctl_begin(f->admin, "--json scan -l %s/out %s", f->admin->folder, words);
}

static CtlRun *hunt(Fixture *f, const char *words)
{
    return ctl_finish(begin_hunt(f, words));
}

/* The first letter of each record's host. Fails the test unless their times are in order. */
static char *hosts_in(const char *lines)
{
    GString *hosts = g_string_new(NULL);
    char earlier[40] = "";
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        json_auto_t *record = json_loadb(lines, (size_t)(end - lines), 0, NULL);
        const char *time, *host;
        g_assert_cmpint(json_unpack(record, "{ss ss}", "timestamp", &time, "host", &host), ==, 0);
        g_assert_cmpstr(earlier, <=, time);
        g_strlcpy(earlier, time, sizeof earlier);
        g_string_append_c(hosts, host[0]);
    }
    g_assert_cmpstr(lines, ==, "");
    return g_string_free(hosts, false);
}

static void assert_hosts(const char *lines, const char *expected)
{
    g_autofree char *hosts = hosts_in(lines);
    g_assert_cmpstr(hosts, ==, expected);
}

static void assert_logged(Fixture *f, const char *hosts)
{
    assert_hosts(test_node_read(f->admin, "out/eve.json"), hosts);
    g_unlink(test_node_path(f->admin, "out/eve.json"));
}

static json_int_t count_in(const CtlRun *run, const char *part, const char *key)
{
    return json_integer_value(json_object_get(part ? json_object_get(run->json, part) : run->json, key));
}

static void test_merged_by_time(Fixture *f, G_GNUC_UNUSED const void *row)
{
    g_autoptr(CtlRun) run = hunt(f, "--on all day");
    g_assert_cmpint(run->status, ==, 0);
    g_assert_cmpint(count_in(run, NULL, "packets"), ==, 9);
    g_assert_cmpint(count_in(run, NULL, "alerts"), ==, 9);
    g_assert_cmpint(count_in(run, "rules", "loaded"), ==, 1);
    assert_logged(f, "abcabcabc");

    ctl_expect(hunt(f, "--on c,b,c day/2.pcap"), 0, "");
    assert_logged(f, "bc");
    g_assert_nonnull(
        strstr(test_node_read(f->nodes[2], "state/audit.log"), "a asked for a scan of day/2.pcap"));
    ctl_expect(hunt(f, "--on b,nobody day"), 1, "nobody");
}

/* The rules take several requests, and the records several replies. */
static void test_large(Fixture *f, G_GNUC_UNUSED const void *row)
{
    enum { COUNT = 3000 };
    g_autofree char *rules =
        g_strdup_printf("#%200000s\nalert udp any any -> any any (content:\"pack\"; sid:7;)\n", "");
    g_autofree char *words =
        g_strdup_printf("--on b,c big -S %s", test_node_write(f->admin, "own.rules", rules));
    g_autoptr(GString) expected = g_string_new(NULL);
    for (int i = 0; i < COUNT; i++)
        g_string_append(expected, "cb");
    write_capture(f->nodes[1], "root/big", 1, COUNT);
    write_capture(f->nodes[2], "root/big", 0, COUNT);
    ctl_expect(hunt(f, words), 0, "6000 alerts");
    g_assert_nonnull(strstr(test_node_read(f->admin, "out/eve.json"), "\"signature_id\":7,"));
    assert_logged(f, expected->str);
    g_assert_cmpint(test_node_count(f->nodes[1], "batches_served"), ==, 0);
}

static void test_roots(Fixture *f, G_GNUC_UNUSED const void *row)
{
    TestNode *node = f->nodes[1];
    const char *secret = write_capture(node, "root-other/secret.pcap", 0, 1);
    g_assert_no_errno(symlink(secret, test_node_path(node, "root/file-link")));
    g_assert_no_errno(symlink("../root-other", test_node_path(node, "root/folder-link")));
    g_assert_no_errno(mkfifo(test_node_path(node, "root/pipe"), 0600));
    const char *outside[] = {
        secret,        "../root-other/secret.pcap", test_node_path(node, "root/../root-other"), "file-link",
        "folder-link", "folder-link/secret.pcap",   test_node_path(node, "root-other/missing"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(outside); i++) {
        g_autofree char *words = g_strconcat("--on b ", outside[i], NULL);
        ctl_expect(hunt(f, words), 3, "is not under a folder of cluster.scan-roots");
        assert_logged(f, "");
    }
    ctl_expect(hunt(f, "--on b pipe"), 3, "neither a file nor a folder");

    g_assert_no_errno(
        symlink(test_node_path(node, "root/day/2.pcap"), test_node_path(node, "root/inner-link")));
    ctl_expect(hunt(f, "--on b ."), 3,
               "file-link is not under a folder of cluster.scan-roots; it was skipped");
    assert_logged(f, "b");
}

static void test_only_admins(Fixture *f, G_GNUC_UNUSED const void *row)
{
    TestNode *worker = f->nodes[1];
    ctl_expect(ctl(worker, "scan --on c day -l %s", worker->folder), 1, "only an admin");
    ctl_expect(ctl(worker, "alerts --on c"), 1, "only an admin");
    ctl_expect(ctl(worker, "alerts"), 0, "the alerts of b alone");
}

static void test_down_and_refusing(Fixture *f, G_GNUC_UNUSED const void *row)
{
    test_node_stop(f->nodes[1], SIGKILL);
    test_node_stop(f->nodes[2], SIGTERM);
    g_assert_true(test_node_start(f->nodes[2], "--engine cpu"));
    WAIT_UNTIL(test_node_sees(f->admin, "b", "state", "dead") &&
               test_node_sees(f->admin, "c", "state", "alive"));
    g_autoptr(CtlRun) run = hunt(f, "--on all day");
    g_assert_cmpint(run->status, ==, 3);
    g_assert_nonnull(strstr(run->err, "b cannot be reached"));
    g_assert_nonnull(strstr(run->err, "c did not scan: it lets no one scan its files"));
    assert_logged(f, "aaa");
    ctl_expect(ctl(f->admin, "alerts"), 3, "b cannot be reached");
}

static size_t count_jobs(TestNode *node)
{
    g_autoptr(CtlRun) run = ctl(node, "--json jobs");
    return json_array_size(run->json);
}

/* Scans of pipes take all of a node's places, so a scan for the admin waits there. */
static GPtrArray *occupy(TestNode *node, int pipes[4])
{
    GPtrArray *runs = g_ptr_array_new();
    for (int i = 0; i < 4; i++) {
        const char *path = test_node_path(node, (char[]){ (char)('0' + i), 0 });
        g_assert_no_errno(mkfifo(path, 0600));
        g_ptr_array_add(runs, ctl_begin(node, "scan %s -l %s", path, node->folder));
        pipes[i] = open(path, O_WRONLY | O_CLOEXEC);
    }
    WAIT_UNTIL(count_jobs(node) == 4);
    return runs;
}

static void vacate(GPtrArray *taken, const int pipes[4])
{
    g_autoptr(GPtrArray) runs = taken;
    for (int i = 0; i < 4; i++) {
        close(pipes[i]);
        ctl_run_free(ctl_finish(runs->pdata[i]));
    }
}

static void test_cancel_and_resume(Fixture *f, G_GNUC_UNUSED const void *row)
{
    int pipes[4];
    GPtrArray *blockers = occupy(f->nodes[2], pipes);
    CtlRun *begun = begin_hunt(f, "--on all --independent day");
    WAIT_UNTIL(count_jobs(f->nodes[2]) == 5 &&
               g_file_test(test_node_path(f->admin, "out/.eve.pending"), G_FILE_TEST_EXISTS) &&
               g_regex_match_simple("(\"part\".*){4}", test_node_read(f->admin, "out/.eve.journal"),
                                    G_REGEX_DOTALL, 0));
    ctl_succeeds(f->admin, "cancel 1");
    ctl_expect(ctl_finish(begun), 3, "the scan was cancelled");
    WAIT_UNTIL(count_jobs(f->nodes[2]) == 4);
    vacate(blockers, pipes);

    g_autoptr(CtlRun) run = hunt(f, "--on all --independent day");
    g_assert_cmpint(run->status, ==, 0);
    g_assert_cmpint(count_in(run, "files", "resumed"), ==, 4);
    g_assert_cmpint(count_in(run, NULL, "packets"), ==, 3);
    ctl_expect(hunt(f, "--on all --independent day"), 0, "6 that an earlier run had finished");
    assert_logged(f, "abcabcabc");
}

static void test_member_dies(Fixture *f, G_GNUC_UNUSED const void *row)
{
    int pipes[4];
    GPtrArray *blockers = occupy(f->nodes[2], pipes);
    CtlRun *begun = begin_hunt(f, "--on all day");
    WAIT_UNTIL(count_jobs(f->nodes[2]) == 5);
    test_node_stop(f->nodes[2], SIGKILL);
    vacate(blockers, pipes);
    ctl_expect(ctl_finish(begun), 3, "not all was scanned on c");
    assert_logged(f, "ababab");
}

static void scan_on(TestNode *node, const char *path)
{
    ctl_succeeds(node, "scan %s -l %s", test_node_path(node, path), node->folder);
}

static void assert_alerts(Fixture *f, const char *words, const char *hosts)
{
    g_autoptr(CtlRun) run = ctl(f->admin, "alerts --eve %s", words);
    g_assert_cmpint(run->status, ==, 0);
    assert_hosts(run->out, hosts);
}

static void test_alerts(Fixture *f, G_GNUC_UNUSED const void *row)
{
    for (int i = NODE_COUNT; i-- > 0;)
        scan_on(f->nodes[i], "root/day");
    assert_alerts(f, "", "abcabcabc");
    assert_alerts(f, "--sid 1 --on b", "bbb");
    assert_alerts(f, "--sid 11", "");
    assert_alerts(f, "--since 2023-11-14T22:13:21.000001Z", "bcabc");
    assert_alerts(f, "--since 2023-01-01 --on a", "aaa");
    assert_alerts(f, "--since 8h", "");
    assert_alerts(f, "--since '2023-01-01 10:30' --on c --on a", "acacac");
    assert_alerts(f, "--since 00:00", "");
    ctl_expect(ctl(f->admin, "alerts --since soon"), 2, "--since takes");
    ctl_expect(ctl(f->admin, "alerts --sid x"), 2, "--sid takes");

    g_autoptr(CtlRun) table = ctl(f->admin, "alerts"), array = ctl(f->admin, "--json alerts");
    g_assert_true(g_regex_match_simple("^TIME .*\\n.* a +1 +UDP +198.51.100.1:4000 +192.0.2.1:9 +seen\\n",
                                       table->out, 0, 0));
    g_assert_cmpuint(json_array_size(array->json), ==, 9);
}

static void restart(Fixture *f, TestNode *node, const char *more_flags)
{
    test_node_stop(node, SIGTERM);
    start_with_root(node, more_flags);
    WAIT_UNTIL(test_node_sees(f->admin, node->name, "state", "alive") &&
               test_node_sees(node, f->admin->name, "state", "alive"));
}

/* Writes a capture of one request inside TLS, and returns the path of its key log. */
static const char *write_secret(TestNode *node, const char *name)
{
    g_autoptr(Traffic) traffic = traffic_new();
    g_autoptr(TlsSite) site = tls_site_new();
    g_autoptr(Tls) tls =
        tls_connect(site, traffic_connect(traffic, "10.0.0.1:40000", "192.0.2.1:443"), (TlsOptions){ 0 });
    tls_say(tls, TO_SERVER, BYTES("GET /x?password HTTP/1.0\r\n\r\n"));
    traffic_save(traffic, test_node_path(node, name));
    return test_node_write(node, "keys", site->keylog->str);
}

static void test_clear_text_stays(Fixture *f, G_GNUC_UNUSED const void *row)
{
    TestNode *node = f->nodes[2];
    const char *keys = write_secret(node, "root/secret");
    ctl_succeeds(f->admin, "rules push %s",
                 test_node_write(f->admin, "rules",
                                 "alert http any any -> any any (http.uri; content:\"/x\"; sid:1;)"));
    for (int may_leave = 0; may_leave < 2; may_leave++) {
        g_autofree char *flags =
            g_strdup_printf("--tls-keylog %s --set decryption.send-to-peers=%d", keys, may_leave);
        restart(f, node, flags);
        scan_on(node, "root/secret");
        ctl_expect(hunt(f, "--on c secret"), 0, "");
        g_autoptr(CtlRun) there = ctl(node, "alerts --eve"), here = ctl(f->admin, "alerts --eve");
        g_assert_nonnull(strstr(there->out, "password"));
        g_assert_cmpint(strstr(here->out, "password") != NULL, ==, may_leave);
        g_assert_cmpint(strstr(test_node_read(f->admin, "out/eve.json"), "password") != NULL, ==, may_leave);
        assert_hosts(here->out, "c");
        assert_logged(f, "c");
    }
}

/* The first run may be over before the worker has the rules. */
static bool spreads_files(Fixture *f, const char *expected)
{
    g_unlink(test_node_path(f->admin, "out/eve.json"));
    g_autofree char *words = g_strconcat("--independent ", test_node_path(f->admin, "many"), NULL);
    g_autoptr(CtlRun) run = hunt(f, words);
    g_assert_cmpint(run->status, ==, 0);
    g_assert_cmpstr(test_node_read(f->admin, "out/eve.json"), ==, expected);
    return count_in(run, "shards", "peers") > 0;
}

static void test_files_are_spread(Fixture *f, G_GNUC_UNUSED const void *row)
{
    for (int i = 0; i < 12; i++) {
        g_autofree char *name = g_strdup_printf("many/%02d", i);
        write_capture(f->admin, name, -i * SECOND, 50);
        scan_on(f->admin, name);
    }
    WAIT_UNTIL(spreads_files(f, test_node_read(f->admin, "eve.json")));
}

static void test_alerts_are_bounded(Fixture *f, G_GNUC_UNUSED const void *row)
{
    TestNode *node = f->nodes[1];
    restart(f, node, "--set cluster.recent-alerts=2000");
    write_capture(node, "big", 0, 2500);
    scan_on(node, "big");
    g_autoptr(CtlRun) run = ctl(f->admin, "--json alerts");
    g_assert_cmpuint(json_array_size(run->json), ==, 2000);
    for (size_t i = 0; i < 2000; i++)
        g_assert_cmpint(json_integer_value(json_object_get(json_array_get(run->json, i), "pcap_cnt")), ==,
                        501 + i);

    ctl_expect(ctl(f->admin, "alerts --since 2023-01-01"), 0, "b may have had more alerts");
    g_autoptr(CtlRun) late = ctl(f->admin, "alerts --since 2023-11-14T22:50:00Z");
    g_assert_true(*late->out && !*late->err);
}

/* What a run that goes on has printed so far. */
static bool has_printed_lines(const CtlRun *run, unsigned count)
{
    char text[16 << 10];
    for (ssize_t i = pread(run->fds[0], text, sizeof text, 0); i-- > 0;)
        count -= text[i] == '\n';
    return count == 0;
}

static void test_alerts_follow(Fixture *f, G_GNUC_UNUSED const void *row)
{
    CtlRun *follower = ctl_begin(f->admin, "--json alerts --follow");
    scan_on(f->nodes[1], "root/day/1.pcap");
    WAIT_UNTIL(has_printed_lines(follower, 2));
    scan_on(f->nodes[2], "root/day/2.pcap");
    WAIT_UNTIL(has_printed_lines(follower, 3));
    kill(follower->pid, SIGINT);
    g_autoptr(CtlRun) run = ctl_finish(follower);
    assert_hosts(run->out, "bbc");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *path;
        void (*run)(Fixture *, const void *);
    } tests[] = {
        { "/hunt/merges-by-time", test_merged_by_time },
        { "/hunt/streams-large-rules-and-output", test_large },
        { "/hunt/stays-under-the-roots", test_roots },
        { "/hunt/is-for-admins", test_only_admins },
        { "/hunt/names-who-is-down-or-refuses", test_down_and_refusing },
        { "/hunt/resumes-after-a-cancel", test_cancel_and_resume },
        { "/hunt/outlives-a-member", test_member_dies },
        { "/hunt/leaves-clear-text-where-it-is", test_clear_text_stays },
        { "/independent/spreads-files-over-workers", test_files_are_spread },
        { "/alerts/are-merged-and-filtered", test_alerts },
        { "/alerts/are-bounded-and-paged", test_alerts_are_bounded },
        { "/alerts/are-followed", test_alerts_follow },
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        g_test_add(tests[i].path, Fixture, NULL, set_up, tests[i].run, tear_down);
    return g_test_run();
}
