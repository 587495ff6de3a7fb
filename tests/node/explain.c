/* Capture + rules = the account that `picket explain` gives of sid 1. */
#include <glib/gstdio.h>
#include <sys/wait.h>

#include "tests/support/traffic.h"

#define REQUEST "GET /Admin/login.php HTTP/1.1\r\nHost: example.com\r\nUser-Agent: \x1b[2Jcurl\r\n\r\n"
#define ANY_HTTP "alert http any any -> any any "
#define LOGIN "http.uri; content:\"login\"; "

static void converse(TrafficTcp *tcp, Bytes request)
{
    traffic_say(tcp, TO_SERVER, request);
    traffic_say(tcp, TO_CLIENT, BYTES("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"));
    traffic_close(tcp);
}

static void login(Traffic *traffic)
{
    converse(traffic_connect(traffic, "198.51.100.1:1000", "192.0.2.1:80"), BYTES(REQUEST));
}

static void login_with_bad_checksums(Traffic *traffic)
{
    traffic->bad_checksums = true;
    login(traffic);
}

static void login_in_midstream(Traffic *traffic)
{
    converse(traffic_tcp(traffic, "198.51.100.1:1000", "192.0.2.1:80"), BYTES(REQUEST));
}

static void long_upload(Traffic *traffic)
{
    g_autofree char *filler = g_strnfill(5000, '.');
    TrafficTcp *tcp = traffic_connect(traffic, "198.51.100.1:1000", "192.0.2.1:80");
    traffic_say(tcp, TO_SERVER, bytes_of_text(filler));
    converse(tcp, BYTES("secret"));
}

typedef struct {
    const char *name;
    void (*scene)(Traffic *traffic);
    const char *rules, *flags;
    const char *first; /* a pattern for what is said of the closest flow, which is the scene's */
} Row;

/* clang-format off */
static const Row rows[] = {
    { "alert", login, ANY_HTTP "(" LOGIN "sid:1;)", "", "*Alerted*" },
    { "address", login, "alert http $HOME_NET any -> any any (" LOGIN "sid:1;)", "",
      "*Failed: the source address 198.51.100.1 is not*HOME_NET*All of the rule's contents match*" },
    { "port", login, "alert http any any -> any 8080 (" LOGIN "sid:1;)", "", "*Failed: the destination port 80 *" },
    { "direction", login, "alert tcp any any -> any any (flow:to_client; content:\"login\"; sid:1;)", "",
      "*Failed: this travels to the server*" },
    { "fact", login, "alert tcp any any -> any any (ttl:3; content:\"login\"; sid:1;)", "", "*test of ttl fails*" },
    { "letter-case", login, ANY_HTTP "(http.uri; content:\"/admin\"; sid:1;)", "",
      "*Failed: content:\"/admin\" fails on http.uri; the bytes at offset 0 differ in letter case*/Admin/login.php*" },
    { "depth", login, ANY_HTTP "(" LOGIN "depth:8; sid:1;)", "",
      "*content:\"login\"; depth:8 fails on http.uri; the bytes are at offset 7*" },
    { "pcre", login, ANY_HTTP "(" LOGIN "pcre:\"/^\\.asp/Ri\"; sid:1;)", "", "*pcre:*asp/iR*ends at offset 12*" },
    { "protocol", login, "alert tls any any -> any 80 (sid:1;)", "", "*the flow is http, which is not*" },
    { "control-bytes", login, ANY_HTTP "(http.user_agent; content:\"curl/\"; sid:1;)", "", "*1b 5b*.[2Jcurl*" },
    { "flowbit", login, ANY_HTTP "(" LOGIN "flowbits:isset,seen; sid:1;)\n"
      ANY_HTTP "(http.uri; content:\"never\"; flowbits:set,seen; sid:2;)", "", "*flowbits:isset,seen*set by sid 2*" },
    { "xbit", login, ANY_HTTP "(" LOGIN "xbits:isset,seen,track ip_src; sid:1;)", "", "*xbits:isset*no loaded rule*" },
    { "threshold", login, ANY_HTTP "(" LOGIN "threshold:type threshold, track by_src, count 2, seconds 9; sid:1;)", "",
      "*Held back*threshold*" },
    { "pass", login, ANY_HTTP "(" LOGIN "sid:1;)\npass http any any -> any any (" LOGIN "sid:2;)", "",
      "*Held back*pass*" },
    { "noalert", login, ANY_HTTP "(" LOGIN "noalert; sid:1;)", "", "*writes no alert*" },
    { "checksum", login_with_bad_checksums, ANY_HTTP "(" LOGIN "sid:1;)", "", "*bad checksum*-k none*" },
    { "midstream", login_in_midstream, ANY_HTTP "(" LOGIN "sid:1;)", "", "*stream.midstream=true*" },
    { "stream-depth", long_upload, "alert tcp any any -> any any (flow:only_stream; content:\"secret\"; sid:1;)",
      "--set stream.reassembly.depth=3000", "*has \"secret\"*stream.reassembly.depth is 3000*" },
};
/* clang-format on */

/* Returns the exit status. Other flows come first, for the scene's to be picked out from. */
static int run_explain(const Row *row, const char *sid, char **account)
{
    g_autoptr(Traffic) traffic = traffic_new();
    for (unsigned i = 0; i < 8; i++) {
        g_autofree char *client = g_strdup_printf("10.0.0.1:%u", 2000 + i);
        converse(traffic_connect(traffic, client, "192.0.2.9:8080"),
                 BYTES("GET /index.html HTTP/1.1\r\nHost: a\r\nUser-Agent: b\r\n\r\n"));
    }
    row->scene(traffic);

    g_autofree char *folder = g_dir_make_tmp("picket-XXXXXX", NULL);
    g_autofree char *capture = g_build_filename(folder, "capture", NULL);
    g_autofree char *rules = g_build_filename(folder, "rules", NULL);
    traffic_save(traffic, capture);
    g_assert_true(g_file_set_contents_full(rules, row->rules, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));

    g_autofree char *build = g_shell_quote(g_getenv("PICKET_BUILD"));
    g_autofree char *command =
        g_strdup_printf("%s/picket explain %s -r capture -S rules %s", build, sid, row->flags);
    g_auto(GStrv) argv = NULL;
    int status;
    g_assert_true(g_shell_parse_argv(command, NULL, &argv, NULL));
    g_assert_true(g_spawn_sync(folder, argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, account, NULL,
                               &status, NULL));
    g_remove(capture);
    g_remove(rules);
    g_assert_no_errno(g_rmdir(folder));
    g_assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void names_the_cause(const void *data)
{
    const Row *row = data;
    g_autofree char *account = NULL;
    g_assert_cmpint(run_explain(row, "1", &account), ==, 0);
    g_assert_null(strchr(account, '\x1b'));
    g_autofree char *pattern = g_strconcat("*\n1. TCP 198.51.100.1:1000 ", row->first, "\n2. *", NULL);
    if (!g_pattern_match_simple(pattern, account))
        g_test_fail_printf("%s", account);
}

static void refuses_an_unknown_sid(void)
{
    g_autofree char *missing = NULL, *misspelt = NULL;
    g_assert_cmpint(run_explain(&rows[0], "7", &missing), ==, 1);
    g_assert_cmpint(run_explain(&rows[0], "seven", &misspelt), ==, 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/explain/names/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], names_the_cause);
    }
    g_test_add_func("/explain/refuses-an-unknown-sid", refuses_an_unknown_sid);
    return g_test_run();
}
