#include "tests/support/nodes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/socket.h"
#include "tests/support/etcd.h"
#include "tests/support/folder.h"

static const char *own(TestNode *node, char *text)
{
    g_ptr_array_add(node->owned, text);
    return text;
}

static void die_with_parent(G_GNUC_UNUSED void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static GPid spawn_line(const char *line, int out, int err)
{
    g_auto(GStrv) argv = NULL;
    g_autoptr(GError) error = NULL;
    GPid pid = 0;
    if (g_shell_parse_argv(line, NULL, &argv, &error))
        g_spawn_async_with_fds(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, die_with_parent, NULL, &pid, -1,
                               out, err, &error);
    g_assert_no_error(error);
    return pid;
}

static GPid spawn(const char *program, const TestNode *node, const char *words, int out, int err)
{
    g_autofree char *line = g_strdup_printf("'%s/%s' --state '%s' %s", g_getenv("PICKET_BUILD"), program,
                                            node->state_folder, words);
    return spawn_line(line, out, err);
}

CtlRun *ctl_begin(const TestNode *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *words = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    CtlRun *run = g_new(CtlRun, 1);
    *run = (CtlRun){ .fds = { memfd_create("out", MFD_CLOEXEC), memfd_create("err", MFD_CLOEXEC) } };
    run->pid = spawn("picketctl", node, words, run->fds[0], run->fds[1]);
    return run;
}

static char *take_output(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    char *text = g_malloc0(size + 1);
    g_assert_cmpint(pread(fd, text, size, 0), ==, size);
    close(fd);
    return text;
}

bool ctl_has_ended(const CtlRun *run)
{
    siginfo_t child = { 0 };
    return waitid(P_PID, run->pid, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid != 0;
}

CtlRun *ctl_finish(CtlRun *run)
{
    int status;
    g_assert_no_errno(waitpid(run->pid, &status, 0));
    run->status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    run->out = take_output(run->fds[0]);
    run->err = take_output(run->fds[1]);
    run->json = json_loads(run->out, 0, NULL);
    return run;
}

void ctl_run_free(CtlRun *run)
{
    json_decref(run->json);
    g_free(run->out);
    g_free(run->err);
    g_free(run);
}

void ctl_expect(CtlRun *run, int status, const char *says)
{
    if (run->status != status || !strstr(run->err, says))
        g_error("expected exit status %d and '%s', but picketctl gave %d:\n%s%s", status, says, run->status,
                run->out, run->err);
    ctl_run_free(run);
}

/* Each test process has a loopback address to itself, so no other takes a port while its node is down. */
static char *unused_address(void)
{
    static unsigned next_port = 17400;
    unsigned pid = getpid();
    return g_strdup_printf("127.%u.%u.%u:%u", 64 + (pid >> 16), pid >> 8 & 0xff, pid & 0xff, next_port++);
}

bool test_nodes_use_etcd(void)
{
    return g_getenv("PICKET_TEST_ETCD");
}

enum { EXIT_SKIPPED = 77 };

static TestEtcd *shared_etcd;

static void stop_shared_etcd(void)
{
    test_etcd_free(shared_etcd);
}

/* One etcd serves the whole program, and starts when it is first needed. */
static char *fleet_flags(const TestNode *node)
{
    if (!test_nodes_use_etcd())
        return g_strdup("");
    if (!shared_etcd) {
        if (!test_etcd_is_installed())
            exit(EXIT_SKIPPED);
        shared_etcd = test_etcd_running(1);
        atexit(stop_shared_etcd);
    }
    return g_strdup_printf("--etcd %s --set cluster.etcd.prefix=%s", shared_etcd->urls, node->prefix);
}

/* Each cluster that is founded gets a prefix, which the nodes that are made after it share. */
static unsigned clusters_founded;

static char *latest_prefix(void)
{
    return g_strdup_printf("%s/%u", g_test_get_path() ? g_test_get_path() : "", clusters_founded);
}

TestNode *test_node_new(const char *name)
{
    TestNode *node = g_new(TestNode, 1);
    *node = (TestNode){
        .name = g_strdup(name),
        .folder = g_dir_make_tmp("picket-node-XXXXXX", NULL),
        .address = unused_address(),
        .prefix = latest_prefix(),
        .owned = g_ptr_array_new_with_free_func(g_free),
    };
    node->state_folder = g_build_filename(node->folder, "state", NULL);
    return node;
}

void test_node_set_apart(TestNode *node)
{
    clusters_founded++;
    g_free(node->prefix);
    node->prefix = latest_prefix();
}

void test_node_free(TestNode *node)
{
    if (node->pid && test_node_stop(node, SIGTERM) != 0)
        g_error("%s did not stop cleanly:\n%s", node->name, test_node_read(node, "log"));
    folder_remove(node->folder);
    g_ptr_array_unref(node->owned);
    g_free(node->prefix);
    g_free(node->address);
    g_free(node->state_folder);
    g_free(node->folder);
    g_free(node->name);
    g_free(node);
}

static bool has_exited(TestNode *node)
{
    if (waitpid(node->pid, NULL, WNOHANG) == node->pid)
        node->pid = 0;
    return node->pid == 0;
}

static int open_log(TestNode *node)
{
    return open(test_node_path(node, "log"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

void test_node_spawn(TestNode *node, const char *line)
{
    int log = open_log(node);
    node->pid = spawn_line(line, log, log);
    close(log);
}

static bool answers(const TestNode *node)
{
    int fd = socket_connect_local(node->state_folder, NULL);
    return fd >= 0 && close(fd) == 0;
}

bool test_node_start(TestNode *node, const char *flags)
{
    node->flags = own(node, g_strdup(flags));
    g_autofree char *fleet = fleet_flags(node);
    g_autofree char *words =
        g_strdup_printf("--name %s %s %s%s %s", node->name, fleet, node->address ? "--listen " : "",
                        node->address ? node->address : "", flags);
    int log = open_log(node);
    node->pid = spawn("picket", node, words, log, log);
    close(log);
    WAIT_UNTIL(has_exited(node) || answers(node));
    return node->pid != 0;
}

bool test_node_start_alone(TestNode *node, const char *flags)
{
    g_autofree char *line = g_strdup_printf("'%s/picket' %s", g_getenv("PICKET_BUILD"), flags);
    test_node_spawn(node, line);
    WAIT_UNTIL(has_exited(node) || strstr(test_node_read(node, "log"), "Engine started"));
    return node->pid != 0;
}

int test_node_stop(TestNode *node, int signal_number)
{
    int status;
    g_assert_cmpint(node->pid, >, 0);
    /* First, or it could cancel the stop with which LeakSanitizer attaches to a node that is exiting. */
    kill(node->pid, SIGCONT);
    kill(node->pid, signal_number);
    g_assert_no_errno(waitpid(node->pid, &status, 0));
    node->pid = 0;
    return status;
}

static TestNode *running_node(const char *name, const TestNode *admin, const char *flags)
{
    TestNode *node = test_node_new(name);
    if (admin) {
        g_free(node->prefix);
        node->prefix = g_strdup(admin->prefix);
    }
    if (!test_node_start(node, flags))
        g_error("%s did not start:\n%s", name, test_node_read(node, "log"));
    return node;
}

TestNode *test_node_found(const char *name, const char *flags)
{
    clusters_founded++;
    TestNode *node = running_node(name, NULL, flags);
    ctl_succeeds(node, "init");
    return node;
}

const char *test_node_invite(TestNode *admin, const char *flags)
{
    CtlRun *run = ctl(admin, "invite %s", flags);
    const char *token = own(admin, g_strchomp(g_strdup(run->out)));
    ctl_expect(run, 0, "");
    return token;
}

TestNode *test_node_join(TestNode *admin, const char *name, const char *role, const char *flags)
{
    TestNode *node = running_node(name, admin, flags);
    g_autofree char *choice = g_strconcat("--role ", role, NULL);
    ctl_succeeds(node, "join %s", test_node_invite(admin, choice));
    WAIT_UNTIL(test_node_sees(admin, name, "state", "alive"));
    return node;
}

const char *test_node_path(TestNode *node, const char *name)
{
    return own(node, g_build_filename(node->folder, name, NULL));
}

const char *test_node_write(TestNode *node, const char *name, const char *content)
{
    const char *path = test_node_path(node, name);
    g_assert_true(g_file_set_contents(path, content, -1, NULL));
    return path;
}

const char *test_node_read(TestNode *node, const char *name)
{
    char *content;
    g_assert_true(g_file_get_contents(test_node_path(node, name), &content, NULL, NULL));
    return own(node, content);
}

bool test_node_sees(TestNode *node, const char *member, const char *field, const char *value)
{
    g_autoptr(CtlRun) run = ctl(node, "--json members");
    if (run->status != 0)
        g_error("%s does not answer: %s\n%s", node->name, run->err, test_node_read(node, "log"));
    for (size_t i = 0; i < json_array_size(run->json); i++) {
        const json_t *row = json_array_get(run->json, i);
        if (g_str_equal(json_string_value(json_object_get(row, "name")), member))
            return g_strcmp0(json_string_value(json_object_get(row, field)), value) == 0;
    }
    return value == NULL;
}

json_int_t test_node_count(TestNode *node, const char *path)
{
    g_autoptr(CtlRun) run = ctl(node, "--json status");
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);
    const json_t *value = run->json;
    for (char **key = keys; *key; key++)
        value = json_object_get(value, *key);
    g_assert_true(json_is_integer(value));
    return json_integer_value(value);
}
