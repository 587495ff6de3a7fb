/* The built `picket` on live traffic, in a network namespace of the test's own, and on a watched folder. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/wait.h>

#include "tests/support/nodes.h"
#include "tests/support/script.h"
#include "tests/support/wire.h"

#define CLIENT "10.0.0.1:40000"
#define SERVER "192.0.2.1:80"
#define UDP_RULE(sid, text) "alert udp any any -> any any (content:\"" text "\"; sid:" #sid ";)\n"
#define URI_RULE(sid, text) "alert http any any -> any any (http.uri; content:\"" text "\"; sid:" #sid ";)\n"

enum { IPV4_SOURCE_OFFSET = 26 };

static bool has_wires;

static TestNode *start_sensor_in(TestNode *node, const char *rules, const char *flags)
{
    g_autofree char *words =
        g_strdup_printf("-S %s -l %s --summary %s/summary --engine cpu %s",
                        test_node_write(node, "rules", rules), node->folder, node->folder, flags);
    if (!test_node_start_alone(node, words))
        g_error("the sensor did not start:\n%s", test_node_read(node, "log"));
    return node;
}

static TestNode *start_sensor(const char *rules, const char *flags)
{
    return start_sensor_in(test_node_new("sensor"), rules, flags);
}

static bool has_said(TestNode *node, const char *text)
{
    return strstr(test_node_read(node, "log"), text) != NULL;
}

static bool has_written(TestNode *node, const char *text)
{
    return strstr(test_node_read(node, "eve.json"), text) != NULL;
}

/* Those of the alerts so far, in order: "1 2 2". */
static const char *sids_of(TestNode *node)
{
    static const char key[] = "\"signature_id\":";
    GString *sids = g_string_new(NULL);
    for (const char *at = test_node_read(node, "eve.json"); (at = strstr(at, key));) {
        at += strlen(key);
        g_string_append_printf(sids, "%s%.*s", sids->len ? " " : "", (int)strspn(at, "0123456789"), at);
    }
    g_ptr_array_add(node->owned, sids->str);
    return g_string_free(sids, false);
}

/* The sensor runs on, so these alerts were not pushed out by its end. */
static void await_sids(TestNode *node, const char *sids)
{
    WAIT_UNTIL(strlen(sids_of(node)) >= strlen(sids));
    g_assert_cmpstr(sids_of(node), ==, sids);
}

static void stop_with_sids(TestNode *node, const char *sids)
{
    g_assert_cmpint(test_node_stop(node, SIGTERM), ==, 0);
    g_assert_cmpstr(sids_of(node), ==, sids);
}

static void send_datagram(const char *wire, const char *text)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_udp(traffic, CLIENT, SERVER, bytes_of_text(text));
    wire_send(wire, traffic);
}

/*
 * As in Suricata, a stream's bytes are inspected with their sender's next packet after the acknowledgement.
 */
static void say_and_go_on(TrafficTcp *tcp, Direction direction, Bytes data)
{
    traffic_say(tcp, direction, data);
    traffic_ack(tcp, direction);
}

static void add_every_kind_of_frame(Traffic *traffic)
{
    g_autofree char *large = g_strdup_printf("%60000s", "oversized");
    traffic_udp(traffic, CLIENT, SERVER, bytes_of_text(large));
    traffic_udp(traffic, CLIENT, SERVER, BYTES("a datagram that is sent in fragments"));
    traffic_fragment(traffic, 16);
    traffic->vlan = 7;
    say_and_go_on(traffic_connect(traffic, CLIENT, SERVER), TO_SERVER, BYTES("GET /tagged HTTP/1.0\r\n\r\n"));
    traffic->vlan = 0;
    traffic->bad_checksums = true;
    say_and_go_on(traffic_connect(traffic, CLIENT, SERVER), TO_SERVER, BYTES("GET /spoilt HTTP/1.0\r\n\r\n"));
    traffic->bad_checksums = false;
    traffic_udp(traffic, CLIENT, "192.0.2.1:53", BYTES("last"));
}

static void settings_decide_what_is_seen(void)
{
    static const char rules[] = UDP_RULE(1, "oversized") UDP_RULE(2, "sent in fragments")
        URI_RULE(3, "/tagged") URI_RULE(4, "/spoilt") UDP_RULE(5, "last");
    static const struct {
        const char *flags, *sids;
    } rows[] = {
        { "-i a --threads 1", "1 2 3 5" },
        { "-i a -i b --threads 3", "1 2 3 5" },
        { "-i a --threads 1 -k none", "1 2 3 4 5" },
        { "--pcap=a", "1 2 3 4 5" },
        { "--pcap=a tcp", "3 4" },
        { "--af-packet=a udp port 53", "5" },
        { "-i a vlan 7", "3" },
        { "--af-packet --set af-packet.0.interface=a tcp", "3" },
        { "--af-packet --set af-packet.0.interface=a --set af-packet.0.bpf-filter=tcp "
          "--set af-packet.1.interface=default --set af-packet.1.checksum-checks=no",
          "3 4" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_test_message("%s", rows[i].flags);
        g_autoptr(TestNode) sensor = start_sensor(rules, rows[i].flags);
        g_autoptr(Traffic) traffic = traffic_new();
        add_every_kind_of_frame(traffic);
        wire_send("a", traffic);
        await_sids(sensor, rows[i].sids);
        stop_with_sids(sensor, rows[i].sids);
        g_assert_true(has_written(sensor, "\"in_iface\":\"a\"") && !has_written(sensor, "pcap_cnt"));
        g_assert_true(has_written(sensor, "\"vlan\":[7]") == (strchr(rows[i].sids, '3') != NULL));
    }
}

/* As from an optical tap. */
static void directions_may_come_on_two_interfaces(void)
{
    g_autoptr(TestNode) sensor = start_sensor(
        "alert http any any -> any any (http.stat_code; content:\"404\"; sid:1;)", "-i a -i b --threads 2");
    g_autoptr(Traffic) traffic = traffic_new();
    TrafficTcp *tcp = traffic_connect(traffic, CLIENT, SERVER);
    traffic_say(tcp, TO_SERVER, BYTES("GET / HTTP/1.0\r\n\r\n"));
    say_and_go_on(tcp, TO_CLIENT, BYTES("HTTP/1.0 404 No\r\nContent-Length: 0\r\n\r\n"));
    for (unsigned i = 0; i < traffic->frames->len; i++) {
        const GByteArray *frame = g_array_index(traffic->frames, TrafficFrame, i).bytes;
        g_autoptr(Traffic) one = traffic_new();
        traffic_frame(one, (Bytes){ frame->data, frame->len });
        wire_send(frame->data[IPV4_SOURCE_OFFSET] == 10 ? "a" : "b", one);
    }
    await_sids(sensor, "1");
}

/* The kernel fills in no checksum on loopback, and shows each frame twice. */
static void the_hosts_own_traffic_is_seen_once(void)
{
    static const char *const ways[] = { "-i lo", "-i any" };
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        g_autoptr(TestNode) sensor =
            start_sensor("alert tcp any any -> any any (flags:S; sid:1;)\n" URI_RULE(2, "/own"), ways[i]);
        struct sockaddr_in address = { AF_INET, 0, { g_htonl(INADDR_LOOPBACK) } };
        int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
        g_assert_no_errno(bind(server, (struct sockaddr *)&address, sizeof address));
        g_assert_no_errno(getsockname(server, (struct sockaddr *)&address, &(socklen_t){ sizeof address }));
        g_assert_no_errno(listen(server, 1));
        g_assert_no_errno(connect(client, (struct sockaddr *)&address, sizeof address));
        g_assert_no_errno(dprintf(client, "GET /own HTTP/1.0\r\n\r\n"));
        close(client);
        await_sids(sensor, "1 2");
        close(server);
        stop_with_sids(sensor, "1 2");
    }
}

static void a_flow_times_out_on_a_silent_link(void)
{
    g_autoptr(TestNode) sensor =
        start_sensor(URI_RULE(1, "/unanswered"), "-i a --threads 2 --set flow-timeouts.tcp.established=1");
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_send(traffic_connect(traffic, CLIENT, SERVER), TO_SERVER,
                 BYTES("GET /unanswered HTTP/1.0\r\n\r\n"));
    wire_send("a", traffic);
    await_sids(sensor, "1");
}

#define SETTER "alert http any any -> any any (http.method; content:\"POST\"; flowbits:set,posted; sid:1;)\n"
#define EVERY_SECOND                                                                                         \
    "alert udp any any -> any any (content:\"tick\"; threshold:type threshold,track by_src,count 2,seconds " \
    "600; sid:2;)\n"
#define DECIDED "alert http any any -> any any (http.request_body; content:\"again\"; sid:3;)\n"

/*
 * The second set has its rules and its flowbits in other places, and reads a buffer that the first does not.
 */
static void a_reload_keeps_what_flows_know(void)
{
    static const char second[] =
        "alert udp any any -> any any (content:\"other\"; flowbits:set,other; threshold:type limit,track "
        "by_src,count 1,seconds 9; sid:9;)\n" DECIDED EVERY_SECOND
        "alert http any any -> any any (flow:to_client; file.data; content:\"secret\"; "
        "flowbits:isset,posted; sid:4;)\n" SETTER;
    g_autoptr(TestNode) sensor = start_sensor(SETTER EVERY_SECOND DECIDED, "-i a --threads 2");
    g_autofree char *half = g_strdup_printf("%50000s", "again");
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_udp(traffic, CLIENT, SERVER, BYTES("tick"));
    TrafficTcp *tcp = traffic_connect(traffic, CLIENT, SERVER);
    traffic_say(tcp, TO_SERVER, BYTES("POST /a HTTP/1.1\r\nContent-Length: 100000\r\n\r\n"));
    say_and_go_on(tcp, TO_SERVER, bytes_of_text(half));
    wire_send("a", traffic);
    await_sids(sensor, "1 3");

    test_node_write(sensor, "rules", second);
    kill(sensor->pid, SIGUSR2);
    WAIT_UNTIL(has_said(sensor, "with 5 rules"));
    say_and_go_on(tcp, TO_SERVER, bytes_of_text(half));
    say_and_go_on(tcp, TO_CLIENT, BYTES("HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsecret"));
    traffic_udp(traffic, CLIENT, SERVER, BYTES("tick"));
    wire_send("a", traffic);
    await_sids(sensor, "1 3 4 2");

    test_node_write(sensor, "rules", "no rule");
    kill(sensor->pid, SIGUSR2);
    WAIT_UNTIL(has_said(sensor, "the former ones stay"));
    send_datagram("a", "other");
    stop_with_sids(sensor, "1 3 4 2 9");
}

static void sighup_reopens_the_log(void)
{
    g_autoptr(TestNode) sensor = start_sensor(UDP_RULE(1, "one") UDP_RULE(2, "two"), "-i a");
    send_datagram("a", "one");
    await_sids(sensor, "1");
    const char *path = test_node_path(sensor, "eve.json");
    g_assert_no_errno(g_rename(path, test_node_path(sensor, "eve.json.1")));
    kill(sensor->pid, SIGHUP);
    WAIT_UNTIL(g_file_test(path, G_FILE_TEST_EXISTS));
    send_datagram("a", "two");
    stop_with_sids(sensor, "2");
}

static unsigned times_said(TestNode *node, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(test_node_read(node, "log"), text, -1);
    return g_strv_length(parts) - 1;
}

static void assert_has_only_net_raw(const TestNode *node)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", node->pid), *status = NULL;
    g_assert_true(g_file_get_contents(path, &status, NULL, NULL));
    g_assert_true(g_pattern_match_simple(
        "*Uid:\t4242\t4242\t4242*Gid:\t4243\t4243*CapPrm:\t0000000000002000*", status));
}

/* Only the host's own root has another user to become. */
static void an_interface_is_awaited_and_reopened(void)
{
    g_assert_true(wire_add("c") && wire_ip("link set dev c down"));
    g_autoptr(TestNode) sensor = test_node_new("sensor");
    bool drops_root = chown(sensor->folder, 4242, 4243) == 0;
    start_sensor_in(sensor, UDP_RULE(1, "hello"), drops_root ? "-i c --user 4242 --group 4243" : "-i c");
    if (drops_root)
        assert_has_only_net_raw(sensor);
    static const struct {
        const char *leave, *says, *sids;
    } rounds[] = {
        { NULL, "c: the interface is down", "1" },
        { "link del dev c", "c: the interface is gone", "1 1" },
        { "link set dev c down", "c: the interface is down", "1 1 1" },
    };
    for (unsigned i = 0; i < G_N_ELEMENTS(rounds); i++) {
        size_t said = strlen(test_node_read(sensor, "log"));
        g_assert_true(!rounds[i].leave || wire_ip("%s", rounds[i].leave));
        WAIT_UNTIL(strstr(test_node_read(sensor, "log") + (i ? said : 0), rounds[i].says));
        g_assert_true(strstr(rounds[i].says, "gone") ? wire_add("c") : wire_ip("link set dev c up"));
        WAIT_UNTIL(times_said(sensor, "c is up") > i);
        send_datagram("c", "hello");
        await_sids(sensor, rounds[i].sids);
    }
}

static bool add_wire_with_index(void)
{
    return wire_ip("link add name d index 77 type veth peer name d-far") &&
           wire_ip("link set dev d-far up") && wire_ip("link set dev d up");
}

/* As when it is moved to a container and back between two looks at it. */
static void an_interface_that_returns_under_its_index_is_reopened(void)
{
    g_assert_true(add_wire_with_index());
    g_autoptr(TestNode) sensor = start_sensor(UDP_RULE(1, "hello"), "-i d");
    kill(sensor->pid, SIGSTOP);
    g_assert_no_errno(waitpid(sensor->pid, NULL, WUNTRACED));
    g_assert_true(wire_ip("link del dev d") && add_wire_with_index());
    kill(sensor->pid, SIGCONT);
    WAIT_UNTIL(has_said(sensor, "d: capturing broke off"));
    send_datagram("d", "hello");
    await_sids(sensor, "1");
}

static void a_filter_with_no_meaning_is_named(void)
{
    if (!wire_ip("tuntap add dev e mode tun")) {
        g_test_skip("cannot make a tun interface");
        return;
    }
    g_assert_true(wire_ip("link set dev e up"));
    g_autoptr(TestNode) sensor = start_sensor(UDP_RULE(1, "hello"), "-i e -i a ether broadcast");
    g_assert_true(has_said(sensor, "e: the BPF filter has no meaning") && !has_said(sensor, "a: the BPF"));
}

static void every_packet_is_read_or_counted(void)
{
    enum { SENT = 4000 };
    g_autoptr(TestNode) sensor =
        start_sensor(UDP_RULE(1, "absent"),
                     "-i a --threads 1 --set af-packet.0.interface=a --set af-packet.0.ring-size=1");
    g_autofree char *filler = g_strnfill(1000, 'x');
    g_autoptr(Traffic) traffic = traffic_new();
    for (unsigned i = 0; i < SENT; i++)
        traffic_udp(traffic, CLIENT, SERVER, bytes_of_text(filler));
    kill(sensor->pid, SIGSTOP);
    g_assert_no_errno(waitpid(sensor->pid, NULL, WUNTRACED));
    wire_send("a", traffic);
    stop_with_sids(sensor, "");

    json_auto_t *summary = json_loads(test_node_read(sensor, "summary"), 0, NULL);
    json_int_t packets, drops;
    g_assert_cmpint(
        json_unpack(summary, "{sI s{sI}}", "packets", &packets, "not_inspected", "kernel_drops", &drops), ==,
        0);
    g_assert_cmpint(packets + drops, ==, SENT);
    g_assert_true(has_said(sensor, "came too fast"));
}

static void bad_checksums_are_counted_by_interface(void)
{
    g_autoptr(TestNode) sensor = test_node_new("sensor");
    const char *socket = test_node_path(sensor, "sock");
    g_autofree char *flags = g_strdup_printf("-i a -i b --unix-socket=%s", socket);
    start_sensor_in(sensor, UDP_RULE(1, "last"), flags);
    g_autoptr(Traffic) traffic = traffic_new();
    traffic->bad_checksums = true;
    traffic_connect(traffic, CLIENT, SERVER);
    wire_send("b", traffic);
    send_datagram("b", "last");
    await_sids(sensor, "1");

    g_autofree char *script = g_strdup_printf("for i in a b; do ask %s iface-stat iface=$i; done", socket);
    g_autofree char *replies = script_run(script, 0);
    g_assert_true(g_pattern_match_simple("*\"invalid-checksums\": 0,*\"invalid-checksums\": 3,*", replies));
}

static bool alerts_through_peer(TestNode *sensor)
{
    send_datagram("a", "warm");
    return test_node_count(sensor, "batches.peers") > 0;
}

static void a_node_follows_pushes_and_outlives_its_worker(void)
{
    g_autoptr(TestNode) worker = test_node_found("worker", "--engine cpu");
    g_autoptr(TestNode) sensor = test_node_new("north");
    g_autofree char *flags = g_strdup_printf("-i a -l %s --engine peers", sensor->folder);
    g_assert_true(test_node_start(sensor, flags));
    ctl_succeeds(sensor, "join %s", test_node_invite(worker, ""));
    WAIT_UNTIL(test_node_sees(worker, "north", "state", "alive"));
    ctl_succeeds(worker, "rules push %s", test_node_write(worker, "rules", UDP_RULE(1, "hello")));
    send_datagram("a", "hello");
    await_sids(sensor, "1");
    ctl_succeeds(worker, "rules push %s", test_node_write(worker, "rules", UDP_RULE(2, "hello")));
    WAIT_UNTIL(alerts_through_peer(sensor));
    kill(worker->pid, SIGSTOP);
    send_datagram("a", "hello");
    await_sids(sensor, "1 2");
    kill(worker->pid, SIGCONT);
    stop_with_sids(sensor, "1 2");
    g_assert_true(has_written(sensor, "\"host\":\"north\""));

    g_assert_true(test_node_start(sensor, flags));
    send_datagram("a", "hello");
    await_sids(sensor, "1 2 2");
}

static void a_node_obeys_overrides_and_its_layer(void)
{
    g_autoptr(TestNode) node = test_node_new("north");
    g_autofree char *flags = g_strdup_printf("-i a -l %s --engine cpu -s %s", node->folder,
                                             test_node_write(node, "own", UDP_RULE(9, "hello")));
    g_assert_true(test_node_start(node, flags));
    send_datagram("a", "hello");
    await_sids(node, "9");
    ctl_succeeds(node, "init");
    ctl_succeeds(node, "rules push %s", test_node_write(node, "rules", UDP_RULE(1, "hello")));
    ctl_succeeds(node, "rules disable 1");
    send_datagram("a", "hello");
    await_sids(node, "9 9");
    ctl_succeeds(node, "rules enable 1");
    ctl_succeeds(node, "rules suppress 9");
    send_datagram("a", "hello");
    stop_with_sids(node, "9 9 1");
}

static void a_node_with_rules_of_its_own_is_named(void)
{
    g_autoptr(TestNode) node = test_node_new("north");
    g_autofree char *flags = g_strdup_printf("-i a -l %s --engine cpu -S %s", node->folder,
                                             test_node_write(node, "own", UDP_RULE(9, "hello")));
    g_assert_true(test_node_start(node, flags));
    ctl_succeeds(node, "init");
    ctl_expect(ctl(node, "rules status"), 0, "north uses the rules of its -S");
    ctl_expect(ctl(node, "rules disable 9"), 3, "north (its sensor uses the rules of -S)");
}

static bool counts_own_links(TestNode *sensor)
{
    g_autoptr(CtlRun) status = ctl(sensor, "--json status");
    return json_integer_value(
               json_object_get(json_object_get(status->json, "not_inspected"), "cluster_links")) > 0;
}

/* The nodes talk on loopback, which the sensor watches. Its second rule would alert on each of their records.
 */
static void the_clusters_links_are_counted_and_never_sent(void)
{
    g_autoptr(TestNode) worker = test_node_found("worker", "--engine cpu");
    g_autoptr(TestNode) sensor = test_node_new("north");
    g_autofree char *flags = g_strdup_printf("-i a -i lo -l %s --engine peers", sensor->folder);
    g_assert_true(test_node_start(sensor, flags));
    ctl_succeeds(sensor, "join %s", test_node_invite(worker, ""));
    WAIT_UNTIL(counts_own_links(sensor));
    ctl_succeeds(worker, "rules push %s",
                 test_node_write(
                     worker, "rules",
                     UDP_RULE(1, "hello") "alert tcp any any -> any any (content:\"|17 03 03|\"; sid:2;)\n"));
    send_datagram("a", "hello");
    await_sids(sensor, "1");

    json_int_t batches = test_node_count(sensor, "batches.peers") + test_node_count(sensor, "batches.cpu");
    json_int_t packets = test_node_count(sensor, "not_inspected.cluster_links");
    WAIT_UNTIL(test_node_count(sensor, "not_inspected.cluster_links") > packets + 10);
    g_assert_cmpint(test_node_count(sensor, "batches.peers") + test_node_count(sensor, "batches.cpu"), ==,
                    batches);
    g_autoptr(CtlRun) alerts = ctl(worker, "alerts --eve --since 1h");
    g_assert_cmpstr(alerts->out, ==, test_node_read(sensor, "eve.json"));
    g_assert_true(g_str_has_prefix(alerts->err, "north may have had more")); /* it started within the hour */
    stop_with_sids(sensor, "1");
}

static void what_cannot_work_is_refused(void)
{
    static const struct {
        const char *flags, *says;
    } rows[] = {
        { "-i absent", "cannot capture on absent" },
        { "-i a no such filter", "BPF filter" },
        { "--af-packet", "lists no interface" },
        { "-i a --user no-such-user", "there is no user" },
        { "-i a --set af-packet.0.interface=a --set af-packet.0.copy-mode=ips", "copy-mode" },
        { "-i a -r a", "not both" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(TestNode) sensor = test_node_new("sensor");
        g_assert_false(test_node_start_alone(sensor, rows[i].flags));
        g_assert_true(has_said(sensor, rows[i].says));
    }
}

static void save_and_clear(Traffic *traffic, const char *path)
{
    traffic_save(traffic, path);
    g_array_set_size(traffic->frames, 0);
}

static void a_watched_folder_is_read_as_it_fills(void)
{
    g_autoptr(TestNode) sensor = test_node_new("sensor");
    g_assert_no_errno(g_mkdir_with_parents(test_node_path(sensor, "in/deeper"), 0700));
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_udp(traffic, CLIENT, SERVER, BYTES("first"));
    TrafficTcp *tcp = traffic_connect(traffic, CLIENT, SERVER);
    save_and_clear(traffic, test_node_path(sensor, "in/1"));
    g_autofree char *flags = g_strdup_printf("-r %s --pcap-file-continuous --pcap-file-recursive --threads 2 "
                                             "--set pcap-file.delay=1",
                                             test_node_path(sensor, "in"));
    start_sensor_in(sensor, UDP_RULE(1, "first") URI_RULE(2, "/second"), flags);
    await_sids(sensor, "1");

    g_assert_no_errno(g_rename(test_node_path(sensor, "in/1"), test_node_path(sensor, "in/renamed")));
    test_node_write(sensor, "in/notes", "This is no capture, and it is skipped.");
    WAIT_UNTIL(has_said(sensor, "notes is not a capture"));
    say_and_go_on(tcp, TO_SERVER, BYTES("GET /second HTTP/1.0\r\n\r\n"));
    save_and_clear(traffic, test_node_path(sensor, "in/deeper/2"));
    await_sids(sensor, "1 2");
    g_assert_no_errno(g_rename(test_node_path(sensor, "in"), test_node_path(sensor, "gone")));
    WAIT_UNTIL(has_said(sensor, "; waiting for it"));
    stop_with_sids(sensor, "1 2");
}

typedef struct {
    const char *name;
    GTestFunc run;
} WiredTest;

static void run_on_wires(const void *test)
{
    if (has_wires)
        ((const WiredTest *)test)->run();
    else
        g_test_skip("cannot make a network namespace with veth pairs");
}

int main(int argc, char **argv)
{
    static const WiredTest tests[] = {
        { "/live/settings-decide-what-is-seen", settings_decide_what_is_seen },
        { "/live/directions-may-come-on-two-interfaces", directions_may_come_on_two_interfaces },
        { "/live/the-hosts-own-traffic-is-seen-once", the_hosts_own_traffic_is_seen_once },
        { "/live/a-flow-times-out-on-a-silent-link", a_flow_times_out_on_a_silent_link },
        { "/live/a-reload-keeps-what-flows-know", a_reload_keeps_what_flows_know },
        { "/live/sighup-reopens-the-log", sighup_reopens_the_log },
        { "/live/an-interface-is-awaited-and-reopened", an_interface_is_awaited_and_reopened },
        { "/live/an-interface-that-returns-under-its-index",
          an_interface_that_returns_under_its_index_is_reopened },
        { "/live/a-filter-with-no-meaning-is-named", a_filter_with_no_meaning_is_named },
        { "/live/every-packet-is-read-or-counted", every_packet_is_read_or_counted },
        { "/live/bad-checksums-are-counted-by-interface", bad_checksums_are_counted_by_interface },
        { "/live/a-node-obeys-overrides-and-its-layer", a_node_obeys_overrides_and_its_layer },
        { "/live/a-node-with-rules-of-its-own-is-named", a_node_with_rules_of_its_own_is_named },
        { "/live/a-node-follows-pushes-and-outlives-its-worker",
          a_node_follows_pushes_and_outlives_its_worker },
        { "/live/the-clusters-links-are-counted-and-never-sent",
          the_clusters_links_are_counted_and_never_sent },
        { "/live/what-cannot-work-is-refused", what_cannot_work_is_refused },
    };
    has_wires = wire_isolate() && wire_add("a") && wire_add("b");
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        g_test_add_data_func(tests[i].name, &tests[i], run_on_wires);
    g_test_add_func("/folder/is-read-as-it-fills", a_watched_folder_is_read_as_it_fills);
    return g_test_run();
}
