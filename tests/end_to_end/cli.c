/* The command line of `picket`: bad input, exit statuses and the summary. */
#include <jansson.h>

#include "tests/support/traffic.h"

#define GOOD_RULE "alert http any any -> any any (http.uri; content:\"/x\"; sid:1;)"
#define INVALID_RULE "alert tcp any any -> any any (contnet:\"x\"; sid:2;)"
#define UNSUPPORTED_RULE "alert tcp any any -> any any (lua:x.lua; sid:3;)"

/* A shell script that runs beside `capture` and the three `.rules` files, with `picket` on its path. */
typedef struct {
    const char *name;
    const char *script;
    int status;
    const char *output; /* a pattern for all that it prints */
} Row;

#define SCAN "picket -r capture -S good.rules -l out "

/* clang-format off */
static const Row rows[] = {
    { "version", "picket -V", 0, "This is Suricata version 8.*picket *" },
    { "help", "picket --help", 0, "*--init-errors-fatal*" },
    { "usage/nothing", "picket", 2, "*nothing to do*" },
    { "usage/unknown-flag", "picket --fast", 2, "*--fast*" },
    { "usage/no-rules", "picket -r capture", 2, "*-S*" },
    { "usage/threads", SCAN "--threads 0", 2, "*--threads takes*" },
    { "usage/set", SCAN "--set midstream", 2, "*KEY=VALUE*" },

    { "scan/alerts", SCAN "&& wc -l <out/eve.json", 0, "Loaded 1 rule *: 1 alert.*out/eve.json\n1\n" },
    { "scan/appends", SCAN "&&" SCAN "&& wc -l <out/eve.json", 0, "*appending*\n2\n" },
    { "scan/pipe", "cat capture | picket -r - -S good.rules -l a/b", 0, "*: 1 alert.*" },
    { "scan/filter", SCAN "not port 80 && wc -c <out/eve.json", 0, "*BPF*\n0\n" },
    { "scan/filter-file", "printf '# none\\r\\nnot\\r\\nport 80' >f;" SCAN "-F f", 0, "*: 0 alerts.*" },
    { "scan/bad-filter", SCAN "port", 1, "*syntax*" },
    { "scan/misspelt-setting", SCAN "--set stream.midstraem=yes", 0, "*stream.midstraem has no effect*" },
    { "scan/bad-setting", SCAN "--set stream.midstream=2", 1, "*stream.midstream is \"2\"*" },
    { "scan/rules-of-both", "echo 'rule-files: [good.rules]' >c; picket -r capture -c c -s unsupported.rules", 0,
      "*Loaded 1 rule *1 unsupported*" },
    { "scan/unwritable-log", "picket -r capture -S good.rules -l capture", 1, "*capture*" },
    { "scan/full-disk", SCAN "--set outputs.0.eve-log.filename=/dev/full", 1, "*/dev/full*" },

    { "capture/missing", "rm capture;" SCAN, 1, "picket: *capture*" },
    { "capture/empty", ": >capture;" SCAN, 1, "picket: *capture*empty*" },
    { "capture/foreign", "cp good.rules capture;" SCAN, 1, "picket: *capture*" },
    { "capture/no-packet", "truncate -s 24 capture;" SCAN "&& wc -c <out/eve.json", 0, "*0 packets*\n0\n" },
    { "capture/cut-short", "truncate -s -5 capture;" SCAN, 3, "*: 1 alert.*capture*done in part*" },
    { "capture/hint", "picket -r offloaded -S good.rules", 0, "*: 0 alerts.*-k none*" },
    { "capture/checksums-off", "picket -r offloaded -S good.rules -k none", 0, "*: 1 alert.*" },

    { "rules/bad-one-is-skipped", SCAN "-S invalid.rules", 0, "*invalid.rules:1: sid 2*contnet*: 1 alert.*" },
    { "rules/bad-one-is-fatal", SCAN "-S invalid.rules --init-errors-fatal", 1, "*sid 2*" },
    { "rules/none-usable", "picket -r capture -S unsupported.rules", 1, "*no usable rule*" },
    { "rules/missing", "picket -r capture -S gone.rules", 1, "*gone.rules*" },
    { "check/good", "picket -T -S good.rules --summary s && cat s", 0, "*\"loaded\": 1,*" },
    { "check/invalid", "picket -T -S good.rules -S invalid.rules", 1, "*1 rule is invalid*" },
    { "check/unsupported", "picket -T -S unsupported.rules", 0, "*warning*lua*" },
    { "check/unsupported-is-fatal", "picket -T -S good.rules -S unsupported.rules --init-errors-fatal", 1, "*lua*" },

    /* Once a pipe has taken megabytes, the scan is under way. */
    { "signal/stops-in-part",
      "tail -c +25 capture >more; for i in $(seq 13); do cat more more >twice; mv twice more; done;"
      "mkfifo pipe; picket -r pipe -S good.rules & exec 3>pipe; cat capture more >&3; kill -INT $!; wait $!", 3,
      "*Stopped after*interrupted*" },
};
/* clang-format on */

static void save_capture(const char *folder, const char *name, bool bad_checksums)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic->bad_checksums = bad_checksums;
    TrafficTcp *tcp = traffic_connect(traffic, "10.0.0.1:40000", "192.0.2.1:80");
    traffic_say(tcp, TO_SERVER, BYTES("GET /x HTTP/1.0\r\n\r\n"));
    traffic_close(tcp);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    traffic_save(traffic, path);
}

/* Returns all that the script printed. */
static char *run_script(const char *script, int expected_status)
{
    g_autofree char *folder = g_dir_make_tmp("picket-XXXXXX", NULL);
    save_capture(folder, "capture", false);
    save_capture(folder, "offloaded", true);
    g_autofree char *whole =
        g_strdup_printf("exec 2>&1; PATH=$PICKET_BUILD:$PATH; trap 'rm -r \"$1\"' EXIT\n"
                        "echo '" GOOD_RULE "' >good.rules; echo '" INVALID_RULE "' >invalid.rules\n"
                        "echo '" UNSUPPORTED_RULE "' >unsupported.rules\n%s",
                        script);
    char *argv[] = { "/bin/sh", "-c", whole, "sh", folder, NULL }, *output = NULL;
    int status;
    g_assert_true(
        g_spawn_sync(folder, argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, NULL, &status, NULL));
    if (status != expected_status << 8)
        g_error("wait status %#x, not exit %d: %s", status, expected_status, output);
    return output;
}

static void test_row(const void *data)
{
    const Row *row = data;
    g_autofree char *output = run_script(row->script, row->status);
    if (!g_pattern_match_simple(row->output, output))
        g_assert_cmpstr(output, ==, row->output);
}

static void test_summary(void)
{
    g_autofree char *text = run_script(SCAN "-S invalid.rules --engine cpu --summary /dev/stdout 2>log", 0);
    json_auto_t *summary = json_loads(text, 0, NULL);
    int loaded, invalid, unsupported, packets, bytes, alerts, cpu, gpu, peers, retried;
    const char *hash;
    double load_seconds, scan_seconds;
    g_assert_no_errno(json_unpack(summary, "{s{si si si ss} sf sf si si si s{si si si si} s{!}}", "rules",
                                  "loaded", &loaded, "invalid", &invalid, "unsupported", &unsupported, "hash",
                                  &hash, "load_seconds", &load_seconds, "scan_seconds", &scan_seconds,
                                  "packets", &packets, "bytes", &bytes, "alerts", &alerts, "batches", "cpu",
                                  &cpu, "gpu", &gpu, "peers", &peers, "retried", &retried, "not_inspected"));
    g_assert_true(loaded == 1 && invalid == 1 && unsupported == 0 && strlen(hash) == 64);
    g_assert_true(packets == 8 && bytes > 0 && alerts == 1 && load_seconds > 0 && scan_seconds > 0);
    g_assert_true(cpu > 0 && gpu + peers + retried == 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/cli/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_row);
    }
    g_test_add_func("/cli/summary", test_summary);
    return g_test_run();
}
