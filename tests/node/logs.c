/* Logs on files and sockets in a temporary folder, and their troubles. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "net/log.h"
#include "node/config/config.h"
#include "node/output/fast.h"
#include "node/output/outlet.h"

typedef struct {
    char *folder;
    Config *config;
    Logs *logs;
    GString *messages;
} Bench;

static void keep_message(void *context, LogLevel level G_GNUC_UNUSED, const char *text)
{
    g_string_append_printf(context, "%s\n", text);
}

static void set_up(Bench *bench, const void *data G_GNUC_UNUSED)
{
    *bench = (Bench){ g_dir_make_tmp("picket-XXXXXX", NULL), .messages = g_string_new(NULL) };
    g_assert_no_errno(g_chdir(bench->folder));
    log_set_writer(keep_message, bench->messages);
}

static void close_logs(Bench *bench)
{
    g_clear_pointer(&bench->logs, logs_free);
    g_clear_pointer(&bench->config, config_free);
}

static void tear_down(Bench *bench, const void *data G_GNUC_UNUSED)
{
    close_logs(bench);
    log_set_writer(NULL, NULL);
    g_autoptr(GDir) dir = g_dir_open(".", 0, NULL);
    for (const char *name; (name = g_dir_read_name(dir));)
        g_assert_no_errno(g_remove(name));
    g_assert_no_errno(g_chdir("/"));
    g_assert_no_errno(g_rmdir(bench->folder));
    g_free(bench->folder);
    g_string_free(bench->messages, true);
}

static void put_file(const char *name, const char *text)
{
    g_assert_true(g_file_set_contents_full(name, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void open_logs(Bench *bench, LogsPace pace, const char *outputs)
{
    g_autofree char *yaml = g_strdup_printf("outputs: [%s]", outputs);
    g_autoptr(GError) error = NULL;
    put_file("yaml", yaml);
    bench->config = config_load("yaml", NULL, &error);
    g_assert_no_error(error);
    bench->logs = logs_open(&bench->config->scan.output, NULL, pace, &error);
    g_assert_no_error(error);
}

/* Returns whether the logs are still of use. */
static bool say(Bench *bench, unsigned log, const char *text)
{
    LogLines lines = log_lines_new();
    g_string_append(lines.text, text);
    log_lines_close(&lines, (LogLine){ .log = log });
    logs_write(bench->logs, (LineRun){ &lines, 0, 1 });
    log_lines_clear(&lines);
    return logs_rest(bench->logs);
}

static void assert_like(const char *text, const char *pattern)
{
    if (!g_pattern_match_simple(pattern, text))
        g_test_fail_printf("\"%s\" is not like \"%s\"", text, pattern);
}

static void assert_file(const char *name, const char *pattern)
{
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(name, &text, NULL, NULL));
    assert_like(text, pattern);
}

static uint64_t count_of(const Bench *bench, Counter counter)
{
    Counters counters = { 0 };
    logs_count(bench->logs, &counters);
    return counters.of[counter];
}

static int listen_at(const char *name, int type)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    g_strlcpy(address.sun_path, name, sizeof address.sun_path);
    int fd = socket(AF_UNIX, type, 0);
    g_assert_no_errno(bind(fd, (const struct sockaddr *)&address, sizeof address));
    if (type == SOCK_STREAM)
        g_assert_no_errno(listen(fd, 1));
    return fd;
}

/* Appends all that has arrived, and returns whether there was any. */
static bool receive(int fd, GString *text)
{
    char block[4096];
    size_t before = text->len;
    for (ssize_t size; (size = recv(fd, block, sizeof block, MSG_DONTWAIT)) > 0;)
        g_string_append_len(text, block, size);
    return text->len > before;
}

static void test_several_are_appended_to(Bench *bench, const void *data G_GNUC_UNUSED)
{
    put_file("eve.json", "whole\nhal");
    open_logs(bench, LOGS_LIVE,
              "{eve-log: {append: no}}, {fast: {enabled: no}}, {eve-log: {filename: 'b%%', prefix: '@ '}}");
    say(bench, 0, "a");
    say(bench, 1, "b");
    assert_file("eve.json", "whole\nhal\na\n");
    assert_file("b%", "@ b\n");
}

static void test_unwritten_are_named(Bench *bench, const void *data G_GNUC_UNUSED)
{
    open_logs(bench, LOGS_LIVE,
              "{eve-log: {types: [alert, smb, {arp: {enabled: no}}, {anomaly: {enabled: yes}}, {dns: "
              "{version: 2}}]}},"
              "{pcap-log: {enabled: yes}}, {lua: {enabled: no}}, {eve-log: {filetype: redis}}");
    assert_like(bench->messages->str, "*not written: smb, anomaly, dns.version, pcap-log, redis\n");
}

static void test_omissions_are_named(Bench *bench, const void *data G_GNUC_UNUSED)
{
    open_logs(bench, LOGS_LIVE,
              "{eve-log: {types: [files, smtp]}}]\napp-layer.protocols.nfs.enabled: no\n"
              "app-layer.protocols.smtp.mime.extract-urls: yes\nrule-files: [");
    assert_like(bench->messages->str, "*not written: files of smb, email.url\n");
}

static void test_reopen(Bench *bench, const void *data G_GNUC_UNUSED)
{
    open_logs(bench, LOGS_LIVE, "eve-log");
    g_assert_no_errno(g_rename("eve.json", "old"));
    say(bench, 0, "before");
    logs_reopen(bench->logs);
    say(bench, 0, "after");
    assert_file("old", "before\n");
    assert_file("eve.json", "after\n");
}

static void test_rotation(Bench *bench, const void *data G_GNUC_UNUSED)
{
    open_logs(bench, LOGS_LIVE, "{eve-log: {rotate-interval: 1s}}");
    g_assert_no_errno(g_rename("eve.json", "old"));
    g_usleep(G_USEC_PER_SEC + G_USEC_PER_SEC / 10);
    say(bench, 0, "later");
    assert_file("eve.json", "later\n");

    g_autofree char *path = outlet_path(&(Destination){ .filename = "%Y/%H.json" }, "logs", 7200);
    g_assert_cmpstr(path, ==, "logs/1970/03.json");
    g_assert_cmpint(outlet_next_turn((Rotation){ 86400, true }, 7200), ==, 86400 - 3600);
    g_assert_cmpint(outlet_next_turn((Rotation){ 60, false }, 7), ==, 67);
}

/* A limit on file size cuts a write short just as a full disk does. */
static void test_full_disk(Bench *bench, const void *data)
{
    LogsPace pace = GPOINTER_TO_UINT(data);
    open_logs(bench, pace, "eve-log");
    struct rlimit usual;
    g_assert_no_errno(getrlimit(RLIMIT_FSIZE, &usual));
    g_assert_no_errno(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 10, usual.rlim_max }));
    say(bench, 0, "first");
    say(bench, 0, "second");
    g_autoptr(GError) error = NULL;
    bool flushed = logs_flush(bench->logs, &error);
    g_assert_no_errno(setrlimit(RLIMIT_FSIZE, &usual));

    assert_file("eve.json", "first\n");
    g_assert_cmpuint(count_of(bench, COUNT_RECORDS_LOST), ==, 1);
    g_assert_cmpint(flushed, ==, pace == LOGS_LIVE);
    g_assert_cmpint(say(bench, 0, "third"), ==, pace == LOGS_LIVE);
    if (pace == LOGS_LIVE) {
        assert_file("eve.json", "first\nthird\n");
        assert_like(bench->messages->str, "cannot write eve.json: *\neve.json is written again *: 1)\n");
    } else {
        assert_like(error->message, "cannot write eve.json: *(records lost: 1)");
    }
}

static void test_stalled_reader(Bench *bench, const void *data G_GNUC_UNUSED)
{
    enum { COUNT = 200, LENGTH = 50000 };
    int listener = listen_at("socket", SOCK_STREAM);
    open_logs(bench, LOGS_LIVE, "{eve-log: {filetype: unix_stream, filename: socket}}");
    int reader = accept(listener, NULL, NULL);
    g_autofree char *line = g_strnfill(LENGTH, 'x');
    for (unsigned i = 0; i < COUNT; i++)
        g_assert_true(say(bench, 0, line));

    g_autoptr(GString) text = g_string_new(NULL);
    while (receive(reader, text))
        logs_rest(bench->logs);
    uint64_t lost = count_of(bench, COUNT_RECORDS_LOST);
    g_assert_cmpuint(lost, >, 0);
    g_assert_cmpuint(text->len, ==, (COUNT - lost) * (LENGTH + 1));
    assert_like(bench->messages->str, "*reader has stalled*\n*written again*\n");
    close(reader);
    close(listener);
}

/* The lines are longer than a pipe or a socket takes in one piece by itself. */
static void test_reader_never_resumes(Bench *bench, const void *data)
{
    enum { COUNT = 50, LENGTH = 70000 };
    bool is_pipe = GPOINTER_TO_UINT(data);
    if (is_pipe)
        g_assert_no_errno(mkfifo("way", 0600));
    int listener = is_pipe ? open("way", O_RDONLY | O_NONBLOCK) : listen_at("way", SOCK_STREAM);
    open_logs(bench, LOGS_LIVE,
              is_pipe ? "{eve-log: {filename: way}}" : "{eve-log: {filetype: unix_stream, filename: way}}");
    int reader = is_pipe ? dup(listener) : accept(listener, NULL, NULL);
    g_autofree char *line = g_strnfill(LENGTH, 'x');
    for (unsigned i = 0; i < COUNT; i++)
        say(bench, 0, line);
    close_logs(bench);

    size_t size = 0;
    for (ssize_t got; (got = read(reader, line, LENGTH)) > 0;)
        size += (size_t)got;
    g_assert_cmpuint(size, >, 0);
    g_assert_cmpuint(size % (LENGTH + 1), ==, 0);
    assert_like(bench->messages->str, "*records lost from way: *");
    close(reader);
    close(listener);
}

static void test_reader_comes_and_goes(Bench *bench, const void *data G_GNUC_UNUSED)
{
    open_logs(bench, LOGS_LIVE, "{eve-log: {filetype: unix_dgram, filename: socket}}");
    say(bench, 0, "lost");
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned round = 0; round < 2; round++) {
        int reader = listen_at("socket", SOCK_DGRAM);
        logs_reopen(bench->logs);
        say(bench, 0, "heard");
        receive(reader, text);
        close(reader);
        g_assert_no_errno(g_remove("socket"));
        say(bench, 0, "lost");
    }
    g_assert_cmpstr(text->str, ==, "heard\nheard\n");
    g_assert_cmpuint(count_of(bench, COUNT_RECORDS_LOST), ==, 3);
}

static void test_syslog(Bench *bench, const void *data G_GNUC_UNUSED)
{
    int reader = listen_at("socket", SOCK_DGRAM);
    open_logs(bench, LOGS_LIVE,
              "{eve-log: {filetype: syslog, syslog-socket: socket, identity: ids, facility: local5, level: "
              "Notice}}");
    say(bench, 0, "{}");
    g_autoptr(GString) text = g_string_new(NULL);
    receive(reader, text);
    assert_like(text->str, "<173>ids[*]: {}\n");
    close(reader);
}

static void test_stats(Bench *bench, const void *data G_GNUC_UNUSED)
{
    open_logs(bench, LOGS_LIVE, "stats, {eve-log: {types: [{stats: {deltas: yes, null-values: no}}]}}");
    logs_write_stats(bench->logs, &(Counters){ .of[COUNT_PACKETS] = 2 });
    logs_write_stats(bench->logs, &(Counters){ .of[COUNT_PACKETS] = 5 });
    assert_file("stats.log", "---*\nDate: * (uptime: 0d, *\ndecoder.pkts  * | Total  * | 5\n*");
    assert_file(
        "eve.json",
        "*,\"decoder\":{\"pkts\":5,\"pkts_delta\":3},\"picket\":{\"packets\":5,\"packets_delta\":3}}}\n");
}

static void test_fast_line(Bench *bench G_GNUC_UNUSED, const void *data G_GNUC_UNUSED)
{
    g_autoptr(GString) line = g_string_new(NULL);
    RuleInfo rule = { .gid = 1, .sid = 2, .rev = 3, .priority = 1, .message = "a\033b", .category = "" };
    PacketHeader packet = {
        { { .bytes = { 10, 0, 0, 1 } }, { .bytes = { 10, 0, 0, 2 } }, 4000, 80, IPPROTO_TCP },
        .time = SECOND + 5,
        .flags = PACKET_IPV4
    };
    put_fast_alert(line, &rule, &packet);
    g_assert_cmpstr(
        line->str, ==,
        "01/01/1970-01:00:01.000005  [**] [1:2:3] a.b [**] [Classification: (null)] [Priority: 1] "
        "{TCP} 10.0.0.1:4000 -> 10.0.0.2:80");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *path;
        void (*run)(Bench *bench, const void *data);
        unsigned variant;
    } tests[] = {
        { "/logs/several-are-appended-to", test_several_are_appended_to },
        { "/logs/unwritten-are-named", test_unwritten_are_named },
        { "/logs/omissions-are-named", test_omissions_are_named },
        { "/logs/reopen", test_reopen },
        { "/logs/rotation", test_rotation },
        { "/logs/full-disk/ends-a-scan", test_full_disk, LOGS_PATIENT },
        { "/logs/full-disk/is-outlasted-live", test_full_disk, LOGS_LIVE },
        { "/logs/stalled-reader", test_stalled_reader },
        { "/logs/reader-never-resumes/socket", test_reader_never_resumes, false },
        { "/logs/reader-never-resumes/pipe", test_reader_never_resumes, true },
        { "/logs/reader-comes-and-goes", test_reader_comes_and_goes },
        { "/logs/syslog", test_syslog },
        { "/logs/stats", test_stats },
        { "/logs/fast-line", test_fast_line },
    };
    g_setenv("TZ", "CET-1", true);
    tzset();
    signal(SIGXFSZ, SIG_IGN);
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        g_test_add(tests[i].path, Bench, GUINT_TO_POINTER(tests[i].variant), set_up, tests[i].run, tear_down);
    return g_test_run();
}
