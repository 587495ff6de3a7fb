/* Real nodes that join, resume and are pruned with nobody at hand. */
#include "tests/support/nodes.h"

/* A node that starts with that text in its token file. */
static TestNode *start_with_token(const char *name, const char *text)
{
    TestNode *node = test_node_new(name);
    g_autofree char *flags = g_strconcat("--token-file ", test_node_write(node, "token", text), NULL);
    g_assert_true(test_node_start(node, flags));
    return node;
}

static void restart_with_token(TestNode *node)
{
    g_autofree char *flags = g_strconcat("--token-file ", test_node_path(node, "token"), NULL);
    g_assert_true(test_node_start(node, flags));
}

static bool says(TestNode *node, const char *command, const char *pattern)
{
    g_autoptr(CtlRun) run = ctl(node, "%s", command);
    return g_regex_match_simple(pattern, run->out, G_REGEX_MULTILINE, 0);
}

static void test_token_for_many(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    ctl_expect(ctl(admin, "invite --uses 0"), 2, "--uses takes");
    const char *token = test_node_invite(admin, "--uses 3 --role worker --ttl 1d");
    g_autofree char *as_saved = g_strconcat("\xef\xbb\xbf\r\n", token, "\r\n", NULL);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func((GDestroyNotify)test_node_free);
    for (const char *const *name = (const char *const[]){ "a", "b", "c", "d", "e", NULL }; *name; name++)
        g_ptr_array_add(nodes, start_with_token(*name, as_saved));

    unsigned members = 0;
    for (guint i = 0; i < nodes->len; i++) {
        TestNode *node = nodes->pdata[i];
        WAIT_UNTIL(says(node, "status", "^Role +worker|token was used already"));
        members += test_node_sees(admin, node->name, "role", "worker");
    }
    g_assert_cmpuint(members, ==, 3);
    test_node_stop(admin, SIGKILL);
    g_assert_true(test_node_start(admin, ""));
    g_assert_true(says(admin, "tokens", "^[0-9a-f]+ +worker +3 +3 +\\S+Z +used$"));
}

static void test_revoking(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    g_autoptr(CtlRun) first = ctl(admin, "--json invite --uses 9");
    const char *token = json_string_value(json_object_get(first->json, "token"));
    g_autoptr(TestNode) early = start_with_token("early", token);
    WAIT_UNTIL(test_node_sees(admin, early->name, "state", "alive"));
    ctl_expect(ctl(admin, "revoke abcdef123"), 1, "picketctl tokens");
    ctl_succeeds(admin, "revoke %.8s", json_string_value(json_object_get(first->json, "id")));
    g_assert_true(says(admin, "tokens", " 1 +9 .* revoked$"));

    g_autoptr(TestNode) late = start_with_token("late", token);
    WAIT_UNTIL(says(late, "status", "token was revoked"));
    const char *second = test_node_invite(admin, "--uses 9");
    test_node_write(late, "token", second);
    WAIT_UNTIL(test_node_sees(admin, "late", "state", "alive"));
    ctl_succeeds(admin, "revoke %s", second);
    g_assert_false(says(admin, "tokens", "open"));
    g_assert_true(test_node_sees(admin, "early", "state", "alive"));
}

static void test_waits_for_its_inviter(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    const char *token = test_node_invite(admin, "");
    test_node_stop(admin, SIGTERM);
    g_autoptr(TestNode) node = start_with_token("node", "rubbish");
    WAIT_UNTIL(says(node, "status", "that is not a token"));
    test_node_write(node, "token", token);
    WAIT_UNTIL(says(node, "status", "cannot connect"));
    g_assert_true(test_node_start(admin, ""));
    WAIT_UNTIL(test_node_sees(admin, "node", "state", "alive"));
    g_assert_false(says(node, "status", "cannot join"));
}

static void test_token_in_place_of_its_file(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    const char *token = test_node_invite(admin, "");
    g_autoptr(TestNode) node = test_node_new("node");
    g_autofree char *flags = g_strconcat("--token-file ", token, NULL);
    g_assert_false(test_node_start(node, flags));
    g_assert_nonnull(strstr(test_node_read(node, "log"), "not the token itself"));
    g_assert_null(strstr(test_node_read(node, "log"), token));
}

static bool prunes(TestNode *admin, const char *names)
{
    g_autoptr(CtlRun) run = ctl(admin, "prune 1s");
    return strstr(run->err, names);
}

static void test_pruned_return_and_removed_do_not(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    g_autoptr(TestNode) publisher = test_node_join(admin, "publisher", "publisher", "");
    const char *token = test_node_invite(admin, "--uses 9");
    g_autoptr(TestNode) dead = start_with_token("dead", token);
    g_autoptr(TestNode) unwanted = start_with_token("unwanted", token);
    WAIT_UNTIL(test_node_sees(admin, "dead", "state", "alive") &&
               test_node_sees(admin, "unwanted", "state", "alive"));
    ctl_expect(ctl(dead, "prune 1s"), 1, "run it on an admin");
    ctl_expect(ctl(admin, "prune soon"), 2, "prune takes");
    test_node_stop(publisher, SIGTERM);
    test_node_stop(dead, SIGTERM);
    WAIT_UNTIL(test_node_sees(admin, "dead", "state", "dead"));
    ctl_expect(ctl(admin, "prune 1h"), 0, "No sensor or worker");
    WAIT_UNTIL(prunes(admin, "Removed dead."));
    g_assert_true(test_node_sees(admin, "publisher", "state", "dead"));

    ctl_succeeds(admin, "remove unwanted");
    WAIT_UNTIL(says(unwanted, "status", "was removed"));
    test_node_stop(unwanted, SIGTERM);
    restart_with_token(unwanted);
    restart_with_token(dead);
    WAIT_UNTIL(test_node_sees(admin, "dead", "state", "alive"));
    g_assert_true(says(unwanted, "status", "was removed"));
    g_assert_true(says(admin, "tokens", " 3 +9 .* open$"));
}

static void test_unattended_pruning(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "--set cluster.prune-after=2s");
    g_autoptr(TestNode) living = test_node_join(admin, "living", "sensor", "");
    g_autoptr(TestNode) dead = test_node_join(admin, "dead", "worker", "");
    test_node_stop(dead, SIGTERM);
    WAIT_UNTIL(test_node_sees(living, "dead", "name", NULL));
    g_assert_true(test_node_sees(admin, "living", "state", "alive"));
    g_assert_nonnull(strstr(test_node_read(living, "state/audit.log"), "admin pruned dead"));
}

static void test_resumes_at_start(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    g_autoptr(TestNode) worker =
        test_node_join(admin, "worker", "worker", "--set cluster.resume-at-start=yes");
    ctl_succeeds(worker, "drain");
    WAIT_UNTIL(test_node_sees(admin, "worker", "state", "draining"));
    test_node_stop(worker, SIGTERM);
    g_assert_true(test_node_start(worker, "--set cluster.resume-at-start=yes"));
    WAIT_UNTIL(test_node_sees(admin, "worker", "state", "alive"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/enrolment/token-for-many", test_token_for_many);
    g_test_add_func("/enrolment/revoking", test_revoking);
    g_test_add_func("/enrolment/waits-for-its-inviter", test_waits_for_its_inviter);
    g_test_add_func("/enrolment/token-in-place-of-its-file", test_token_in_place_of_its_file);
    g_test_add_func("/enrolment/pruned-return-and-removed-do-not", test_pruned_return_and_removed_do_not);
    g_test_add_func("/enrolment/unattended-pruning", test_unattended_pruning);
    g_test_add_func("/enrolment/resumes-at-start", test_resumes_at_start);
    return g_test_run();
}
