#include "tests/support/etcd.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

/* `./run test` unpacks them into build/, unless the host has them. Every other build folder uses those too.
 */
static char *find_tool(const char *name)
{
    g_autofree char *unpacked = g_build_filename(g_getenv("PICKET_SOURCE"), "build", "tools", name, NULL);
    return g_find_program_in_path(g_file_test(unpacked, G_FILE_TEST_EXISTS) ? unpacked : name);
}

bool test_etcd_is_installed(void)
{
    g_autofree char *server = find_tool("etcd"), *client = find_tool("etcdctl");
    if (!server || !client)
        g_test_skip("etcd is not installed: `./run test` fetches it");
    return server && client;
}

/* A member's port for its peers is 10,000 above the one for clients. */
static char *peer_url(const TestNode *member)
{
    const char *port = strrchr(member->address, ':') + 1;
    return g_strdup_printf("http://%.*s2%s", (int)(port - member->address), member->address, port + 1);
}

TestEtcd *test_etcd_new(unsigned count, const char *scheme)
{
    TestEtcd *etcd = g_new0(TestEtcd, 1);
    GString *urls = g_string_new(NULL), *peers = g_string_new(NULL);
    for (unsigned i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("etcd%u", i);
        const TestNode *member = etcd->members[i] = test_node_new(name);
        g_autofree char *peer = peer_url(member);
        g_string_append_printf(urls, "%s%s://%s", i ? "," : "", scheme, member->address);
        g_string_append_printf(peers, "%s%s=%s", i ? "," : "", name, peer);
    }
    etcd->count = count;
    etcd->urls = g_string_free(urls, false);
    etcd->peers = g_string_free(peers, false);
    etcd->scheme = scheme;
    etcd->flags = etcd->ctl_flags = "";
    return etcd;
}

void test_etcd_kill(TestEtcd *etcd)
{
    for (unsigned i = 0; i < etcd->count; i++)
        if (etcd->members[i]->pid)
            test_node_stop(etcd->members[i], SIGKILL);
}

void test_etcd_free(TestEtcd *etcd)
{
    test_etcd_kill(etcd);
    for (unsigned i = 0; i < etcd->count; i++)
        test_node_free(etcd->members[i]);
    g_free(etcd->urls);
    g_free(etcd->peers);
    g_free(etcd);
}

/* Returns whether it succeeded. */
static bool run_etcdctl(TestEtcd *etcd, const char *urls, GBytes *input, const char *words)
{
    TestNode *home = etcd->members[0];
    gsize size = 0;
    const char *content = input ? g_bytes_get_data(input, &size) : "";
    g_assert_true(g_file_set_contents_full(test_node_path(home, "in"), content, (gssize)size, 0, 0600, NULL));
    g_autofree char *program = find_tool("etcdctl");
    g_autofree char *line = g_strdup_printf(
        "cd '%s' && '%s' --endpoints %s --dial-timeout 20s --command-timeout 20s %s %s <in >out 2>err",
        home->folder, program, urls, etcd->ctl_flags, words);
    int status;
    g_assert_true(g_spawn_sync(NULL, (char *[]){ "/bin/sh", "-c", line, NULL }, NULL, 0, NULL, NULL, NULL,
                               NULL, &status, NULL));
    return status == 0;
}

const char *etcdctl_fed(TestEtcd *etcd, GBytes *input, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *words = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!run_etcdctl(etcd, etcd->urls, input, words))
        g_error("etcdctl %s failed: %s", words, test_node_read(etcd->members[0], "err"));
    return test_node_read(etcd->members[0], "out");
}

static char *member_flags(const TestEtcd *etcd, const TestNode *member)
{
    g_autofree char *peer = peer_url(member);
    return g_strdup_printf("--name %s --data-dir '%s' --initial-cluster %s --initial-advertise-peer-urls %s",
                           member->name, member->state_folder, etcd->peers, peer);
}

static void start_member(const TestEtcd *etcd, TestNode *member)
{
    g_autofree char *program = find_tool("etcd"), *own = member_flags(etcd, member), *peer = peer_url(member);
    g_autofree char *line = g_strdup_printf(
        "'%s' %s --listen-peer-urls %s --listen-client-urls %s://%s --advertise-client-urls %s://%s %s",
        program, own, peer, etcd->scheme, member->address, etcd->scheme, member->address, etcd->flags);
    unlink(test_node_path(member, "log"));
    test_node_spawn(member, line);
}

void test_etcd_start(TestEtcd *etcd)
{
    for (unsigned i = 0; i < etcd->count; i++)
        if (!etcd->members[i]->pid)
            start_member(etcd, etcd->members[i]);
    for (unsigned i = 0; i < etcd->count; i++)
        WAIT_UNTIL(strstr(test_node_read(etcd->members[i], "log"), "ready to serve client requests"));
}

TestEtcd *test_etcd_running(unsigned count)
{
    TestEtcd *etcd = test_etcd_new(count, "http");
    test_etcd_start(etcd);
    return etcd;
}

static TestNode *find_leader(TestEtcd *etcd)
{
    for (unsigned i = 0; i < etcd->count; i++) {
        TestNode *member = etcd->members[i];
        if (member->pid && run_etcdctl(etcd, member->address, NULL, "endpoint status") &&
            strstr(test_node_read(etcd->members[0], "out"), ", true, "))
            return member;
    }
    return NULL;
}

TestNode *test_etcd_leader(TestEtcd *etcd)
{
    TestNode *leader;
    WAIT_UNTIL((leader = find_leader(etcd)));
    return leader;
}

void test_etcd_restore(TestEtcd *etcd, const char *snapshot)
{
    test_etcd_kill(etcd);
    for (unsigned i = 0; i < etcd->count; i++) {
        TestNode *member = etcd->members[i];
        g_assert_no_errno(rename(member->state_folder, test_node_path(member, "lost")));
        g_autofree char *own = member_flags(etcd, member);
        etcdctl(etcd, "snapshot restore '%s' %s", snapshot, own);
    }
    test_etcd_start(etcd);
}
