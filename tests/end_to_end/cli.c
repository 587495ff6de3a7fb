/* The command line of `picket`: bad input, exit statuses and the summary. */
#include <glib.h>
#include <jansson.h>

#include "tests/support/script.h"

#define SCAN "picket -r capture -S good.rules -l out "

/* Makes `more`: megabytes of the capture's packets. Once a pipe has taken them, a scan is under way. */
#define MORE "tail -c +25 capture >more; for i in $(seq 13); do cat more more >twice; mv twice more; done;"
#define NOISY \
    MORE "cat capture more >long; echo 'alert ip any any -> any any (dsize:>0; sid:9;)' >good.rules;"

/* clang-format off */
static const ScriptRow rows[] = {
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
    { "scan/file-size-limit", NOISY "(ulimit -f 8; picket -r long -S good.rules 2>&1) | cat; tail -c 2 eve.json", 0, "*cannot write eve.json*}\n" },
    { "scan/reader-leaves", NOISY "(picket -r long -S good.rules --set outputs.0.eve-log.filename=-; echo $? >&2) | true", 0,
      "*cannot write /dev/stdout*\n1\n" },
    { "scan/joined-values", "picket -roffloaded -Sgood.rules -knone -l -sub && ls ./-sub", 0, "*: 1 alert.*eve.json\n" },
    { "scan/two-captures-after-one-flag", "picket -S good.rules -r capture offloaded", 1, "*offloaded needs a flag of its own*" },

    { "profile/counts-candidates-and-matches",
      "echo 'alert http any any -> any any (msg:\"near\"; http.uri; content:\"/x\"; pcre:\"/z{9}/\"; sid:7;)' >near.rules;"
      SCAN "-S near.rules --profile-rules 2>log | awk '{ print $1, $2, $3, $6 }' | sort", 0,
      "1 1 1 \n7 1 0 near\nsid candidates matches message\n" },
    { "profile/needs-the-cpu", SCAN "--profile-rules --engine gpu", 2, "*--profile-rules*CPU*" },
    { "profile/needs-a-scan", "picket -T -S good.rules --profile-rules", 2, "*--profile-rules*-r*" },

    { "capture/missing", "rm capture;" SCAN, 1, "picket: *capture*" },
    { "capture/empty", ": >capture;" SCAN, 1, "picket: *capture*empty*" },
    { "capture/foreign", "cp good.rules capture;" SCAN, 1, "picket: *capture*" },
    { "capture/no-packet", "truncate -s 24 capture;" SCAN "&& wc -c <out/eve.json", 0, "*0 packets*\n0\n" },
    { "capture/cut-short", "truncate -s -5 capture;" SCAN, 3, "*: 1 alert.*capture*done in part*" },
    { "capture/unreadable-in-a-folder", "needs unshare -U true; mkdir in; mv capture offloaded in; chmod 0 in/offloaded;"
      "unshare -U picket -r in -S good.rules", 3, "*: 1 alert.*cannot open in/offloaded*skipped*" },
    { "capture/hint", "picket -r offloaded -S good.rules", 0, "*: 0 alerts.*-k none*" },
    { "capture/checksums-off", "picket -r offloaded -S good.rules -k none", 0, "*: 1 alert.*" },

    { "rules/bad-one-is-skipped", SCAN "-S invalid.rules", 0, "*invalid.rules:1: sid 2*contnet*: 1 alert.*" },
    { "rules/bad-one-is-fatal", SCAN "-S invalid.rules --init-errors-fatal", 1, "*sid 2*" },
    { "rules/none-usable", "picket -r capture -S unsupported.rules", 1, "*no usable rule*" },
    { "rules/missing", "picket -r capture -S gone.rules", 1, "*gone.rules*" },
    { "rules/on-a-node-keep-its-classes-and-thresholds",
      "echo 'config classification: lab,Of the lab,2' >classes; echo 'suppress gen_id 1, sig_id 2' >limits;"
      "echo 'alert tcp any any -> any any (content:\"GET\"; classtype:lab; sid:2;)' | sed 'p; s/sid:2/sid:3/' >r.rules;"
      "set -- --set classification-file=classes --set threshold-file=limits; picket -r capture -S r.rules -l lone $*;"
      "picket --state state --engine cpu $* & echo $! >node.pid; await 'picketctl --state state status';"
      "picketctl --state state scan capture -S r.rules && cmp eve.json lone/eve.json && cat eve.json", 0, "*1 alert*Of the lab*" },
    { "rules/new-thresholds-of-a-node-undo-a-finished-scan",
      "echo 'suppress gen_id 1, sig_id 1' >limits; picket --state state --engine cpu --set threshold-file=limits & echo $! >node.pid;"
      "await 'picketctl --state state status'; scan() { picketctl --state state scan capture -S good.rules --independent >said 2>&1;"
      " wc -l <eve.json; }; scan; echo '# none' >limits; scan; scan", 0, "*\n0\n1\n1\n*" },
    { "rules/faults-of-a-nodes-files-are-told-by-a-scan-and-not-by-a-push",
      "echo nonsense >limits; picket --state state --engine cpu --set threshold-file=limits & echo $! >node.pid;"
      "set -- picketctl --state state; await \"$* status\"; $* init && $* rules push good.rules >pushed 2>&1 &&"
      "! grep limits pushed && $* scan capture -S good.rules", 0, "*error: *limits:1: *" },
    { "check/good", "picket -T -S good.rules --summary s && cat s", 0, "*\"loaded\": 1,*" },
    { "check/no-rules", "echo 'engine: cpu' >c; picket -T -c c --summary s && cat s", 0, "c is valid*\"loaded\": 0,*" },
    { "check/bad-filter", "picket -T -S good.rules --set bpf-filter=port", 1, "*BPF filter*" },
    { "check/invalid", "picket -T -S good.rules -S invalid.rules", 1, "*1 rule is invalid*" },
    { "check/unsupported", "picket -T -S unsupported.rules", 0, "*warning*lua*" },
    { "check/unsupported-is-fatal", "picket -T -S good.rules -S unsupported.rules --init-errors-fatal", 1, "*lua*" },

    { "signal/stops-in-part", MORE
      "mkfifo pipe; picket -r pipe -S good.rules & exec 3>pipe; cat capture more >&3; kill -INT $!; wait $!", 3,
      "*Stopped after*interrupted*" },
    { "signal/hangup-reopens-the-log", MORE
      "mkfifo pipe; picket -r pipe -S good.rules & exec 3>pipe; cat capture more >&3; mv eve.json old; kill -USR2 $!; kill -HUP $!;"
      "await 'test -e eve.json'; exec 3>&-; wait $!", 0, "*Scanned*" },
};
/* clang-format on */

static void test_summary(void)
{
    g_autofree char *text = script_run(SCAN "-S invalid.rules --engine cpu --summary /dev/stdout 2>log", 0);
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
    script_rows_add("cli", rows, G_N_ELEMENTS(rows));
    g_test_add_func("/cli/summary", test_summary);
    return g_test_run();
}
