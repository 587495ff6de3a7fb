/* Real nodes on loopback, used as an operator would. */
#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "net/socket.h"
#include "proto/fields.h"
#include "tests/cluster/operator.h"
#include "tests/support/scanning.h"

#define RULE(sid, text) "alert udp any any -> any any (msg:\"m\"; content:\"" text "\"; sid:" #sid ";)\n"
#define FIRST_RULES RULE(1, "apple") RULE(2, "pear") RULE(3, "plum")
#define SECOND_RULES RULE(1, "apple") RULE(2, "peach") RULE(4, "fig")

static Traffic *fruit(void)
{
    Traffic *traffic = traffic_new();
    for (unsigned i = 0; i < 300; i++)
        traffic_udp(traffic, "10.0.0.1:1000", "10.0.0.2:2000",
                    bytes_of_text(i % 3 ? "an apple" : "a plum and a fig"));
    return traffic;
}

static void test_lone_node(void)
{
    g_autoptr(TestNode) node = test_node_new("lone");
    ctl_expect(ctl(node, "status"), 1, "Start a node with");
    g_clear_pointer(&node->address, g_free);
    g_assert_true(test_node_start(node, ""));
    assert_prints(ctl(node, "status"), "Warning: no rules yet");
    assert_prints(ctl(node, "members"), "^NAME  ADDRESS .*\nlone  - ");
    assert_prints(ctl(node, "top"), "^lone +alive");
    ctl_expect(ctl(node, "invite"), 1, "picketctl init");
    ctl_expect(ctl(node, "members extra"), 2, "usage: picketctl members");
    ctl_expect(ctl(node, "rules"), 2, "usage: picketctl rules push|promote|");
    ctl_expect(ctl(node, "frob nicate"), 2, "'frob' is not a command");
    ctl_succeeds(node, "init");
    ctl_expect(ctl(node, "init"), 1, "already");
    ctl_expect(ctl(node, "invite"), 1, "--listen");
    ctl_expect(ctl(node, "invite --role king"), 2, "not a role");
    ctl_expect(ctl(node, "rules rollback"), 1, "no earlier");

    struct stat status;
    g_assert_no_errno(stat(node->state_folder, &status));
    g_assert_cmpuint(status.st_mode & 0777, ==, 0700);
}

static void test_pushes(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    g_autoptr(TestNode) worker = test_node_join(admin, "worker", "worker", "");
    g_autoptr(TestNode) sensor = test_node_join(admin, "sensor", "sensor", "");
    const char *first = push(admin, FIRST_RULES, 0, "active on every node");
    g_assert_true(test_node_sees(admin, "worker", "rules", first) &&
                  test_node_sees(sensor, "sensor", "rules", first));

    push(worker, SECOND_RULES, 1, "run it on an admin");
    push(admin, SECOND_RULES "alert udp any any -> any any (nonsense; sid:9;)\n", 1, "site.rules:4");
    g_assert_true(test_node_sees(admin, "admin", "rules", first));
    assert_prints(ctl(admin, "rules diff %s", test_node_write(admin, "site.rules", SECOND_RULES)),
                  "added +4\nchanged +2\nremoved +3\n");

    test_node_stop(sensor, SIGKILL);
    const char *second = push(admin, SECOND_RULES, 3, "sensor (offline)");
    assert_prints(ctl(admin, "rules status"), "^sensor +dead +[0-9a-f]+ +no");
    assert_prints(ctl(admin, "status sensor"), "cannot be reached");
    test_node_stop(admin, SIGTERM);
    g_assert_true(test_node_start(sensor, ""));
    WAIT_UNTIL(test_node_sees(sensor, "sensor", "rules", second));

    g_assert_true(test_node_start(admin, ""));
    ctl_succeeds(admin, "rules rollback");
    g_assert_true(test_node_sees(sensor, "sensor", "rules", first));
    ctl_succeeds(admin, "rules rollback %.8s", second);
    assert_prints(ctl(worker, "rules history"), "^4 .* admin .* yes +no +yes\n3 ");
    g_assert_nonnull(strstr(test_node_read(worker, "state/audit.log"), "admin pushed rule set"));
}

static void test_one_site_objects(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "--set vars.address-groups.LAB=10.9.0.0/16");
    g_autoptr(TestNode) sensor = test_node_join(admin, "sensor", "sensor", "");
    const char *first = push(admin, FIRST_RULES, 0, "");
    push(admin, "alert udp $LAB any -> any any (content:\"x\"; sid:1;)\n", 1, "sensor cannot use the set");
    g_assert_true(test_node_sees(admin, "admin", "rules", first) &&
                  test_node_sees(sensor, "sensor", "rules", first));
}

static void test_membership(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    g_autoptr(TestNode) worker = test_node_join(admin, "worker", "worker", "");
    ctl_succeeds(admin, "drain worker");
    g_assert_true(test_node_sees(admin, "worker", "state", "draining"));
    ctl_succeeds(worker, "resume worker");
    assert_prints(ctl(admin, "status worker"), "^State +alive$");
    ctl_expect(ctl(worker, "drain admin"), 1, "only an admin");
    g_assert_cmpint(test_node_count(admin, "refused.beyond_role"), ==, 1);
    ctl_expect(ctl(admin, "leave"), 1, "picketctl role NAME admin");
    ctl_expect(ctl(admin, "remove nobody"), 1, "no member is called");

    const char *old_key = test_node_read(worker, "state/key.pem");
    ctl_succeeds(worker, "rekey");
    ctl_succeeds(admin, "rekey");
    g_assert_cmpstr(test_node_read(worker, "state/key.pem"), !=, old_key);
    WAIT_UNTIL(test_node_sees(admin, "worker", "state", "alive"));

    ctl_succeeds(admin, "role worker admin");
    ctl_succeeds(admin, "leave");
    g_assert_true(test_node_sees(worker, "admin", "state", "left"));
    ctl_expect(ctl(worker, "role admin worker"), 1, "has left");
    ctl_succeeds(admin, "join %s", test_node_invite(worker, ""));
    WAIT_UNTIL(test_node_sees(worker, "admin", "state", "alive"));
    ctl_succeeds(worker, "remove admin");
    g_assert_true(test_node_sees(worker, "admin", "name", NULL));
    WAIT_UNTIL(test_node_sees(admin, "admin", "state", "left"));
    assert_prints(ctl(admin, "--json status"), "\"links\": \\[\\]");
    g_assert_nonnull(strstr(test_node_read(worker, "state/audit.log"), "worker removed admin"));
}

static void test_frozen_member(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    g_autoptr(TestNode) worker = test_node_join(admin, "worker", "worker", "");
    kill(worker->pid, SIGSTOP);
    CtlRun *drain = ctl_begin(admin, "drain worker");
    assert_prints(ctl(admin, "status worker"), "^Warning: worker ");
    ctl_expect(ctl_finish(drain), 1, "picketctl: worker ");
}

static void test_addresses(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    g_autoptr(TestNode) hidden = test_node_new("hidden");
    g_clear_pointer(&hidden->address, g_free);
    g_assert_true(test_node_start(hidden, ""));
    ctl_succeeds(hidden, "join %s", test_node_invite(admin, ""));
    g_assert_true(test_node_sees(admin, "hidden", "rules", push(admin, FIRST_RULES, 0, "")));

    g_autoptr(TestNode) mover = test_node_join(admin, "mover", "worker", "");
    test_node_stop(hidden, SIGTERM);
    test_node_stop(mover, SIGTERM);
    g_autofree char *old_address = g_steal_pointer(&mover->address);
    g_assert_true(test_node_start(mover, "--listen localhost:0"));
    WAIT_UNTIL(!test_node_sees(admin, "mover", "address", old_address));
    g_assert_true(test_node_start(hidden, ""));
    WAIT_UNTIL(test_node_sees(hidden, "mover", "state", "alive"));
    assert_prints(ctl(hidden, "members"), "^mover +localhost:[1-9]");
}

static void test_ipv6(void)
{
    g_autoptr(TestNode) admin = test_node_new("admin");
    if (!test_node_start(admin, "--listen [::1]:0")) {
        g_test_skip("this host has no IPv6 loopback");
        return;
    }
    ctl_succeeds(admin, "init");
    g_autoptr(TestNode) sensor = test_node_join(admin, "sensor", "sensor", "");
    assert_prints(ctl(sensor, "members"), "^admin +\\[::1\\]:[1-9]");
}

/* Nothing listens where it says it is, as behind a NAT with no forwarding, so its own dial must do. */
static void test_advertised_address(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "--set cluster.keep-workers=yes");
    g_autoptr(TestNode) unused = test_node_new("unused");
    g_autofree char *flags = g_strconcat("--advertise ", unused->address, NULL);
    g_autoptr(TestNode) worker = test_node_join(admin, "worker", "worker", flags);
    g_assert_true(test_node_sees(admin, "worker", "address", unused->address));
    g_assert_true(test_node_sees(worker, "admin", "state", "alive"));
    WAIT_UNTIL(status_says(admin, "\"last_work_error\": \"cannot connect"));
}

static void test_send_to(void)
{
    g_autoptr(Traffic) traffic = fruit();
    g_autoptr(TestNode) origin = test_node_new("origin");
    g_autofree char *flags = g_strconcat(
        "--engine peers -c ", test_node_write(origin, "site.yaml", "cluster: {send-to: [trusted]}"), NULL);
    g_assert_true(test_node_start(origin, flags));
    ctl_succeeds(origin, "init");
    g_autoptr(TestNode) other = test_node_join(origin, "other", "worker", "");
    g_assert_true(status_says(origin, "send-to names trusted"));
    g_autoptr(TestNode) trusted = test_node_join(origin, "trusted", "worker", "");
    g_assert_false(status_says(origin, "send-to names"));
    traffic_save(traffic, test_node_path(origin, "fruit.pcap"));
    push(origin, FIRST_RULES, 0, "");
    ctl_succeeds(origin, "scan %s/fruit.pcap -l %s", origin->folder, origin->folder);
    g_assert_cmpint(test_node_count(trusted, "batches_served"), >, 0);
    g_assert_cmpint(test_node_count(other, "batches_served"), ==, 0);

    test_node_stop(origin, SIGTERM);
    test_node_write(origin, "site.yaml", "cluster: {send-to: []}");
    g_assert_true(test_node_start(origin, flags));
    WAIT_UNTIL(test_node_sees(origin, "trusted", "state", "alive"));
    ctl_succeeds(origin, "scan %s/fruit.pcap -l %s", origin->folder, origin->folder);
    g_assert_cmpint(test_node_count(origin, "batches.peers"), ==, 0);
}

static void test_scan_through_a_peer(void)
{
    g_autoptr(Traffic) traffic = fruit();
    g_autoptr(Scanned) lone = scan_traffic(traffic, (Scanning){ .rules = FIRST_RULES });
    g_autoptr(TestNode) origin = test_node_found("origin", "--engine peers");
    const char *capture = test_node_path(origin, "fruit.pcap");
    traffic_save(traffic, capture);
    ctl_expect(ctl(origin, "scan %s -l %s/early", capture, origin->folder), 1, "no rules yet");
    ctl_expect(ctl(origin, "scan %s/none.pcap -l %s/early", origin->folder, origin->folder), 1, "none.pcap");

    g_autoptr(TestNode) worker = test_node_join(origin, "worker", "worker", "--engine cpu");
    push(origin, FIRST_RULES, 0, "");
    g_autoptr(CtlRun) run = ctl(origin, "--json scan %s -l %s/out", capture, origin->folder);
    g_assert_cmpint(run->status, ==, 0);
    g_assert_cmpstr(test_node_read(origin, "out/eve.json"), ==, lone->eve);
    g_assert_cmpint(json_integer_value(json_object_get(json_object_get(run->json, "batches"), "cpu")), ==, 0);
    g_assert_cmpint(test_node_count(worker, "batches_served"), >, 0);

    ctl_expect(ctl(origin, "scan %s -l %s/own -S %s --summary %s/summary.json", capture, origin->folder,
                   test_node_write(origin, "own.rules", RULE(4, "fig")), origin->folder),
               0, "100 alerts");
    g_assert_nonnull(strstr(test_node_read(origin, "summary.json"), "\"packets\": 300"));
    ctl_expect(ctl(origin, "scan %s -l %s/late --summary %s/none/summary.json", capture, origin->folder,
                   origin->folder),
               1, "300 alerts");
}

/* A scan of a pipe, which lasts until `*writer` is closed. */
static CtlRun *begin_open_scan(TestNode *node, const char *name, int *writer)
{
    const char *path = test_node_path(node, name);
    g_assert_no_errno(mkfifo(path, 0600));
    CtlRun *run = ctl_begin(node, "scan %s -l %s.out", path, path);
    g_autoptr(Traffic) traffic = fruit();
    g_autoptr(GBytes) pcap = traffic_pcap(traffic);
    *writer = open(path, O_WRONLY | O_CLOEXEC);
    g_assert_cmpint(write(*writer, bytes_of_block(pcap).at, g_bytes_get_size(pcap)), >, 0);
    WAIT_UNTIL(test_node_count(node, "jobs") == 1);
    return run;
}

static void test_jobs(void)
{
    g_autoptr(TestNode) node = test_node_found("node", "");
    push(node, FIRST_RULES, 0, "");
    int writers[3];
    CtlRun *across_a_swap = begin_open_scan(node, "first", &writers[0]);
    assert_prints(ctl(node, "jobs"), "^1 .* - .*first$");
    push(node, RULE(5, "nothing"), 0, "");
    close(writers[0]);
    ctl_expect(ctl_finish(across_a_swap), 0, "300 alerts");

    CtlRun *cancelled = begin_open_scan(node, "second", &writers[1]);
    ctl_succeeds(node, "cancel 2");
    ctl_expect(ctl_finish(cancelled), 3, "cancelled");
    ctl_expect(ctl(node, "cancel 2"), 1, "no job 2");

    CtlRun *interrupted = begin_open_scan(node, "third", &writers[2]);
    kill(interrupted->pid, SIGINT);
    ctl_expect(ctl_finish(interrupted), 3, "cancelled");
    g_assert_cmpint(test_node_count(node, "jobs"), ==, 0);
    close(writers[1]);
    close(writers[2]);
}

static void test_stopping_lets_a_scan_finish(void)
{
    g_autoptr(TestNode) node = test_node_found("node", "");
    push(node, FIRST_RULES, 0, "");
    int writer;
    CtlRun *scan = begin_open_scan(node, "pipe", &writer);
    kill(node->pid, SIGTERM);
    WAIT_UNTIL(strstr(test_node_read(node, "log"), "stopping"));
    close(writer);
    ctl_expect(ctl_finish(scan), 0, "300 alerts");
    g_assert_cmpint(test_node_stop(node, 0), ==, 0);
}

static void test_stopping_at_once(void)
{
    g_autoptr(TestNode) node = test_node_new("node");
    g_assert_no_errno(mkdir(node->state_folder, 0700));
    const char *socket = test_node_path(node, "state/" CONTROL_SOCKET_NAME);
    g_autofree char *line = g_strdup_printf("'%s/picket' --state '%s' --engine cpu", g_getenv("PICKET_BUILD"),
                                            node->state_folder);
    struct pollfd news = { .fd = inotify_init1(IN_CLOEXEC), .events = POLLIN };
    g_assert_no_errno(inotify_add_watch(news.fd, node->state_folder, IN_CREATE));
    for (int round = 0; round < 10; round++) {
        test_node_spawn(node, line);
        for (char events[4096]; access(socket, F_OK) != 0;)
            g_assert_true(poll(&news, 1, 60000) == 1 && read(news.fd, events, sizeof events) > 0);
        g_assert_cmpint(test_node_stop(node, SIGTERM), ==, 0);
    }
    close(news.fd);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/operation/lone-node", test_lone_node);
    g_test_add_func("/operation/pushes", test_pushes);
    g_test_add_func("/operation/one-site-objects", test_one_site_objects);
    g_test_add_func("/operation/membership", test_membership);
    g_test_add_func("/operation/frozen-member", test_frozen_member);
    g_test_add_func("/operation/addresses", test_addresses);
    g_test_add_func("/operation/ipv6", test_ipv6);
    g_test_add_func("/operation/advertised-address", test_advertised_address);
    g_test_add_func("/operation/send-to", test_send_to);
    g_test_add_func("/operation/scan-through-a-peer", test_scan_through_a_peer);
    g_test_add_func("/operation/jobs", test_jobs);
    g_test_add_func("/operation/stopping-lets-a-scan-finish", test_stopping_lets_a_scan_finish);
    g_test_add_func("/operation/stopping-as-soon-as-the-socket-is-there", test_stopping_at_once);
    return g_test_run();
}
