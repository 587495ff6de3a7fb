/* Overrides, layers, trials, exports and recovery, on real nodes. Each is judged by the alerts of a scan. */
#include <glib/gstdio.h>

#include "net/link.h"
#include "net/loop.h"
#include "net/socket.h"
#include "tests/cluster/mock.h"
#include "tests/cluster/operator.h"
#include "tests/support/traffic.h"

#define RULE(text, options) \
    "alert udp any any -> any any (msg:\"" text "\"; content:\"" text "\"; " options ")\n"
#define RULES RULE("apple", "sid:1;") RULE("pear", "sid:2;")
#define MORE_RULES RULES RULE("plum", "sid:3;")

/* The sids that alert on an apple from each of two hosts, and then on a pear, a plum and a fig. */
static const char *alerts_on(TestNode *node)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_udp(traffic, "10.7.0.1:1000", "10.0.0.2:2000", BYTES("apple"));
    g_auto(GStrv) fruits = g_strsplit("apple pear plum fig", " ", -1);
    for (char **fruit = fruits; *fruit; fruit++)
        traffic_udp(traffic, "10.0.0.1:1000", "10.0.0.2:2000", bytes_of_text(*fruit));
    traffic_save(traffic, test_node_path(node, "fruit.pcap"));
    g_unlink(test_node_path(node, "eve.json"));
    ctl_succeeds(node, "scan %s/fruit.pcap -l %s", node->folder, node->folder);

    GString *sids = g_string_new(NULL);
    static const char key[] = "\"signature_id\":";
    for (const char *at = test_node_read(node, "eve.json"); (at = strstr(at, key)); at++)
        g_string_append_printf(sids, "%s%ld", sids->len ? " " : "", strtol(at + strlen(key), NULL, 10));
    g_ptr_array_add(node->owned, sids->str);
    return g_string_free(sids, false);
}

#define assert_alerts(node, sids) g_assert_cmpstr(alerts_on(node), ==, sids)

static void restart(TestNode *node, const char *flags)
{
    test_node_stop(node, SIGKILL);
    g_assert_true(test_node_start(node, flags));
}

static void test_overrides(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    g_autoptr(TestNode) sensor = test_node_join(admin, "sensor", "sensor", "--engine peers");
    push(admin, RULES, 0, "");
    ctl_expect(ctl(admin, "rules disable 2 --reason 'too loud'"), 0, "\"pear\"");
    ctl_succeeds(admin, "rules suppress 1:1 --ip 10.7.0.0/16 --on sensor");
    assert_alerts(admin, "1 1");
    assert_alerts(sensor, "1");
    assert_prints(ctl(sensor, "rules overrides"),
                  "^1 +1 +suppress +10.7.0.0/16 +sensor .*\n2 +1 +disable .* admin .* too loud$");
    g_assert_nonnull(
        strstr(test_node_read(sensor, "state/audit.log"), "disable 1:2 on all nodes, because: too loud"));

    push(admin, MORE_RULES, 0, "");
    restart(sensor, "");
    assert_alerts(sensor, "1 3");
    ctl_expect(ctl(admin, "rules enable 2 --on sensor"), 1, "for all nodes");
    ctl_succeeds(admin, "rules enable 2");
    ctl_succeeds(admin, "rules enable 1 --on sensor");
    assert_alerts(sensor, "1 1 2 3");

    ctl_succeeds(admin, "rules disable 3 --for 8h");
    assert_alerts(sensor, "1 1 2");
    ctl_succeeds(admin, "rules disable 3 --for 1s");
    WAIT_UNTIL(g_str_equal(alerts_on(sensor), "1 1 2 3"));
    test_node_stop(sensor, SIGKILL);
    ctl_expect(ctl(admin, "rules disable 1"), 3, "sensor (it is offline)");
}

static void test_repeated_flags_add_up(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    g_autoptr(TestNode) sensor = test_node_join(admin, "sensor", "sensor", "");
    push(admin, RULES, 0, "");
    ctl_expect(ctl(admin, "rules suppress 1 --ip 10.7.0.1 --ip 10.0.0.1 --on sensor --on admin"), 0,
               "suppressed for 10.7.0.1,10.0.0.1 on admin,sensor");
    assert_alerts(sensor, "2");
    ctl_expect(ctl(admin, "rules enable 1 --on admin"), 0, "Other overrides of this rule stay");
    assert_alerts(admin, "1 1 2");
    const char *path = test_node_write(admin, "next.rules", MORE_RULES);
    ctl_expect(ctl(admin, "rules push %s --only sensor --only admin", path), 0, "on trial on admin,sensor");
    ctl_expect(ctl(admin, "rules push %s --only admin", path), 0, "to replace that of set");
}

static void test_disable_and_suppress_differ(void)
{
    g_autoptr(TestNode) node = test_node_found("node", "");
    push(node,
         "\xef\xbb\xbf"
         "alert udp any any -> any any (msg:\"sid:2\\;\"; content:\"pear\"; \\\r\n flowbits:set,seen; SID : "
         "1 ;)\r\n"
         "alert udp any any -> any any (content:\"plum\"; flowbits:isset,seen; sid:2;)",
         0, "");
    ctl_succeeds(node, "rules suppress 1");
    assert_alerts(node, "2");
    ctl_expect(ctl(node, "rules disable 1"), 0, "sets flowbits");
    assert_alerts(node, "");
    ctl_succeeds(node, "rules enable 1");
    ctl_succeeds(node, "rules disable 2");
    assert_alerts(node, "1");
    ctl_succeeds(node, "rules disable 1");
    assert_alerts(node, "");
}

static void test_wrong_usage(void)
{
    static const struct {
        const char *words;
        int status;
        const char *says;
    } cases[] = {
        { "disable x", 2, "names no rule" },
        { "disable 4294967296", 2, "names no rule" },
        { "disable 1 --for soon", 2, "--for takes" },
        { "disable 1 --ip 10.0.0.1", 2, "usage" },
        { "disable 1 --on nobody", 1, "no member is called nobody" },
        { "disable 1 --on ,", 2, "at least one node" },
        { "suppress 1 --ip 10.0.0.0/33", 2, "--ip takes" },
        { "suppress 1 --ip ''", 2, "--ip takes" },
        { "disable 1 --for 1h --for 2h", 2, "only once" },
        { "export ''", 2, "name is empty" },
        { "enable 1", 1, "no such override" },
        { "promote", 1, "no trial" },
        { "disable 9", 0, "no rule 1:9" },
    };
    g_autoptr(TestNode) node = test_node_found("node", "");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ctl_expect(ctl(node, "rules %s", cases[i].words), cases[i].status, cases[i].says);
}

static void test_layers(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    g_autoptr(TestNode) site = test_node_new("site");
    test_node_write(site, "own.rules", RULE("fig", "sid:4;") RULE("plum", "sid:2;"));
    test_node_write(site, "limits", "suppress gen_id 1, sig_id 1, track by_src, ip 10.7.0.1\n");
    g_autofree char *flags = g_strdup_printf("--engine peers -s %s/own.rules --set threshold-file=%s/limits",
                                             site->folder, site->folder);
    g_assert_true(test_node_start(site, flags));
    ctl_succeeds(site, "join %s", test_node_invite(admin, ""));
    assert_alerts(site, "2 4");
    g_assert_true(test_node_sees(admin, "site", "rules", push(admin, MORE_RULES, 0, "")));
    assert_alerts(admin, "1 1 2 3");
    assert_alerts(site, "1 2 3 4");
    assert_prints(ctl(admin, "rules status"), "^admin .* yes +no +- .*\nsite .* yes +no +[0-9a-f]{12} ");
    ctl_succeeds(admin, "rules disable 4");
    assert_alerts(site, "1 2 3");

    test_node_write(site, "own.rules", RULE("fig", "sid:5;") RULE("fig", "nonsense; sid:6;"));
    g_unlink(test_node_path(site, "limits"));
    ctl_expect(ctl(site, "rules reload"), 3, "local/own.rules:2");
    push(admin, RULES, 0, "");
    assert_alerts(site, "1 1 2 5");
    g_assert_true(status_says(site, "layer lacks a file") && status_says(site, "local/own.rules:2"));
}

static void test_trial_by_a_publisher(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    g_autoptr(TestNode) publisher = test_node_join(admin, "publisher", "publisher", "");
    g_autoptr(TestNode) canary = test_node_join(admin, "canary", "sensor", "");
    const char *path = test_node_write(publisher, "next.rules", MORE_RULES);
    ctl_expect(ctl(publisher, "rules push %s --only canary", path), 1, "go back to");
    push(publisher, RULES, 0, "");
    ctl_expect(ctl(publisher, "rules push %s --only canary", path), 0, "on trial on canary");
    restart(canary, "");
    push(publisher, RULES, 0, "Nothing to do");
    assert_alerts(canary, "1 1 2 3");
    assert_alerts(admin, "1 1 2");
    assert_prints(ctl(admin, "rules status"), "^Tried on +canary$");
    ctl_expect(ctl(publisher, "rules rollback"), 0, "The trial has ended");
    assert_alerts(canary, "1 1 2");
    ctl_succeeds(publisher, "rules push %s --only canary", path);
    ctl_succeeds(publisher, "rules promote");
    assert_alerts(admin, "1 1 2 3");

    g_auto(GStrv) beyond =
        g_strsplit("invite,remove canary,role canary admin,rules disable 1,drain canary", ",", -1);
    for (char **command = beyond; *command; command++)
        ctl_expect(ctl(publisher, "%s", *command), 1, "admin");
}

static void test_export(void)
{
    g_autoptr(TestNode) node = test_node_found("node", "");
    ctl_expect(ctl(node, "rules export %s/out", node->folder), 1, "no rule set");
    test_node_write(node, "names.lst", "YXBwbGU=\n");
    const char *first = push(
        node,
        "alert dns any any -> any any (dns.query; dataset:isset,names,type string,load names.lst; sid:1;)\n",
        0, "");
    push(node, RULES, 0, "");
    ctl_succeeds(node, "rules disable 1");
    ctl_succeeds(node, "rules export %s/out", node->folder);
    g_assert_cmpstr(test_node_read(node, "out/site.rules"), ==, RULES);
    ctl_expect(ctl(node, "rules export %s/out", node->folder), 1, "not empty");
    ctl_succeeds(node, "rules export %.8s %s/first", first, node->folder);
    ctl_expect(ctl(node, "rules push %s/first", node->folder), 0, first);
}

static void test_export_keeps_the_order(void)
{
    g_autoptr(TestNode) node = test_node_found("node", "");
    g_assert_no_errno(g_mkdir(test_node_path(node, "more"), 0700));
    test_node_write(node, "more/names.lst", "YXBwbGU=\n");
    ctl_succeeds(node, "rules push %s %s %s", test_node_write(node, "z.rules", RULES),
                 test_node_write(node, "more/z.rules",
                                 "alert dns any any -> any any (dns.query; "
                                 "dataset:isset,names,type string,load names.lst; sid:3;)\n"),
                 test_node_write(node, "a.rules", RULE("fig", "sid:4;")));
    ctl_succeeds(node, "rules export %s/out", node->folder);
    ctl_expect(ctl(node, "rules push %s/out", node->folder), 0, "Nothing to do");
}

static void test_recovery(void)
{
    g_autoptr(TestNode) other = test_node_found("other", "");
    g_assert_true(status_says(other, "no recovery key"));
    const char *wrong = test_node_path(other, "wrong.key"), *key = test_node_path(other, "recovery.key");
    ctl_succeeds(other, "recovery-key %s", wrong);
    ctl_expect(ctl(other, "init --recovery-key %s", key), 1, "already");
    TestNode *lost = test_node_new("lost");
    test_node_set_apart(lost);
    g_assert_true(test_node_start(lost, ""));
    ctl_expect(ctl(lost, "init --recovery-key %s", wrong), 1, "exists");
    ctl_succeeds(lost, "init --recovery-key %s", key);
    g_assert_false(status_says(lost, "no recovery key"));
    g_autoptr(TestNode) heir = test_node_join(lost, "heir", "sensor", "");
    g_autoptr(TestNode) sensor = test_node_join(lost, "sensor", "sensor", "");
    push(lost, RULES, 0, "every node");
    assert_prints(ctl(heir, "members"), "\\ANAME.*\nheir .*\nlost .*\nsensor .*\n\\z");
    test_node_free(lost);

    ctl_expect(ctl(heir, "recover %s", wrong), 1, "not this cluster's");
    ctl_expect(ctl(heir, "recover %s/key.pem", sensor->state_folder), 1, "not this cluster's");
    ctl_expect(ctl(heir, "recover %s", test_node_write(heir, "junk", "junk")), 1, "does not hold");
    ctl_expect(ctl(heir, "invite"), 1, "run it on an admin");
    g_autoptr(GString) pasted = g_string_new(test_node_read(other, "recovery.key"));
    g_string_replace(g_string_prepend(pasted, "\xef\xbb\xbf"), "\n", " \r\n  ", 0);
    ctl_succeeds(heir, "recover %s", test_node_write(heir, "pasted", pasted->str));
    ctl_succeeds(heir, "remove lost");
    g_autoptr(TestNode) newcomer = test_node_join(heir, "newcomer", "worker", "");
    push(heir, MORE_RULES, 0, "every node");
    assert_alerts(sensor, "1 1 2 3");
    assert_alerts(newcomer, "1 1 2 3");

    ctl_expect(ctl(heir, "recovery-key %s/next.key", heir->folder), 0, "earlier key no longer works");
    ctl_expect(ctl(heir, "recover %s", key), 1, "was replaced");
    ctl_succeeds(heir, "remove '(recovery key)'");
    ctl_expect(ctl(heir, "recover %s/next.key", heir->folder), 1, "or removed");
}

static void keep_reply(G_GNUC_UNUSED Link *link, const FrameHeader *header, Bytes body, void *reply)
{
    if (header->type == FRAME_REPLY)
        *(char **)reply = g_strndup((const char *)body.at, body.length);
}

static void fail_on_close(G_GNUC_UNUSED Link *link, G_GNUC_UNUSED LinkEnd end, const char *reason,
                          G_GNUC_UNUSED void *data)
{
    g_error("%s", reason);
}

static void test_flag_of_a_later_release(void)
{
    static const LinkHandlers handlers = { .frame = keep_reply, .closed = fail_on_close };
    g_autoptr(TestNode) node = test_node_found("node", "");
    g_autofree char *reply = NULL;
    struct event_base *loop = loop_new();
    Link *link = link_new_local(loop, socket_connect_local(node->state_folder, NULL), &handlers, &reply);
    link_send(link, FRAME_REQUEST, 1, BYTES("{\"command\":\"invite\",\"options\":{\"dry-run\":\"yes\"}}"));
    while (!reply)
        event_base_loop(loop, EVLOOP_ONCE);
    g_assert_nonnull(strstr(reply, "does not know --dry-run"));
    link_close(link, NULL);
    event_base_free(loop);
}

static void *refuse_as_a_later_release(void *link)
{
    probe_send(link, FRAME_REFUSAL, probe_await(link, FRAME_BIND, ""),
               BYTES("picket 9.0.0 has another version of the matcher"));
    return NULL;
}

static void test_version_mismatch(void)
{
    g_autoptr(TestNode) origin = test_node_found("origin", "--engine peers --threads 2");
    g_autoptr(TestNode) worker = test_node_join(origin, "worker", "worker", "");
    push(origin, RULES, 0, "");
    StandIn later = { 0 };
    stand_in_begin(&later, origin, worker, (CreditMessage){ 1 });
    GThread *refuser = g_thread_new("refuser", refuse_as_a_later_release, later.work);
    assert_alerts(origin, "1 1 2");
    g_thread_join(refuser);
    ctl_expect(ctl(origin, "members"), 0, "origin has lost offload to a version mismatch");
    assert_prints(ctl(origin, "members"), "MISMATCHES\norigin .* 1$");
    g_assert_true(status_says(origin, "offload to worker is lost"));

    stand_in_end(&later);
    g_assert_true(test_node_start(worker, ""));
    WAIT_UNTIL(test_node_count(origin, "version_mismatches") == 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/upkeep/overrides", test_overrides);
    g_test_add_func("/upkeep/disable-and-suppress-differ", test_disable_and_suppress_differ);
    g_test_add_func("/upkeep/wrong-usage", test_wrong_usage);
    g_test_add_func("/upkeep/layers", test_layers);
    g_test_add_func("/upkeep/trial-by-a-publisher", test_trial_by_a_publisher);
    g_test_add_func("/upkeep/export", test_export);
    g_test_add_func("/upkeep/export-keeps-the-order", test_export_keeps_the_order);
    g_test_add_func("/upkeep/repeated-flags-add-up", test_repeated_flags_add_up);
    g_test_add_func("/upkeep/flag-of-a-later-release", test_flag_of_a_later_release);
    g_test_add_func("/upkeep/recovery", test_recovery);
    g_test_add_func("/upkeep/version-mismatch", test_version_mismatch);
    return g_test_run();
}
