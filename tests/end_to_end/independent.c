/* `--independent`: each file is a capture of its own, and a job goes on from wherever it stopped. */
#include <glib.h>

#include "tests/support/script.h"

/* Three copies of one connection, which alerts once if they are read as one capture. */
#define FILES                                        \
    "mkdir in; for n in 1 2 3; do cp capture in/$n;" \
    "picket -r in/$n -S good.rules -l lone 2>/dev/null; done;"
#define SCAN "picket -r in -S good.rules -l out --independent "
#define QUIETLY SCAN "2>/dev/null;"
#define SAME "&& cmp lone/eve.json out/eve.json"

/* The state of a run that was killed as it logged the last file, with so many bytes of that missing. */
#define KILLED_WHILE_LOGGING(missing)                                                                       \
    FILES SCAN                                                                                              \
        "--threads 1 2>/dev/null; sed -i '$d' out/.eve.journal; tail -n 1 lone/eve.json >out/.eve.pending;" \
        "truncate -s -" missing " out/eve.json;"

/* The third input is a pipe, so the run stands still once the first two are logged. */
#define STOPPED_BY(signal)                                                                              \
    FILES "mkfifo pipe; exec 3<>pipe; head -c 100 capture >&3;"                                         \
          "picket -r in/1 -r in/2 -r pipe -S good.rules -l out --independent 3>&- & echo $! >scan.pid;" \
          "await '[ $(grep -c logged out/.eve.journal) = 2 ]'; kill -" signal " $!; wait $!; echo exit $?;"

/* clang-format off */
static const ScriptRow rows[] = {
    { "equals-lone-scans", FILES SCAN "--threads 2" SAME, 0, "*: 3 alerts.*Files: 3 scanned.*" },
    { "scans-only-what-is-new", FILES "mv in/3 .;" QUIETLY "mv 3 in; picket -r $PWD/in/ -S good.rules -l out --independent" SAME, 0,
      "*: 1 alert.*Files: 1 scanned, and 2 that an earlier run*" },
    { "scans-a-changed-file-again", FILES QUIETLY "touch -d 2020-01-01 in/2;" SCAN, 0, "*Files: 1 scanned, and 2 *" },
    { "scans-again-with-other-rules", FILES QUIETLY "sed -i s/sid:1/sid:5/ good.rules;" SCAN, 0, "*Files: 3 scanned.*" },
    { "scans-again-with-more-keys", FILES "touch keys; for line in '' '' '#'; do [ -z $line ] || echo $line >>keys;" SCAN "--tls-keylog keys; done", 0,
      "*Files: 3 scanned.*Files: 0 scanned*Files: 3 scanned.*" },
    { "starts-anew-without-its-log", FILES QUIETLY "rm out/eve.json;" SCAN SAME, 0, "*Files: 3 scanned.*" },
    { "takes-a-file-twice", "picket -r capture -r capture -S good.rules --independent; wc -l <eve.json", 0, "*\n2\n" },

    { "resumes/after-a-signal", STOPPED_BY("TERM") SCAN SAME, 0, "*goes on from here*exit 3*Files: 1 scanned, and 2 *" },
    { "resumes/after-a-kill", STOPPED_BY("KILL") SCAN SAME, 0, "*exit 137*Files: 1 scanned, and 2 *" },
    { "resumes/before-a-line", KILLED_WHILE_LOGGING("$(tail -n 1 lone/eve.json | wc -c)") SCAN SAME, 0, "*Files: 0 scanned, and 3 *" },
    { "resumes/within-a-line", KILLED_WHILE_LOGGING("40") SCAN SAME, 0, "*Files: 0 scanned, and 3 *" },
    { "resumes/after-a-line", KILLED_WHILE_LOGGING("0") SCAN SAME, 0, "*Files: 0 scanned, and 3 *" },
    { "resumes/within-a-step", FILES QUIETLY "printf '{\"part\":\"12' >>out/.eve.journal; touch in/1;" QUIETLY SCAN, 0,
      "*Files: 0 scanned, and 3 *" },

    { "names-a-damaged-file-each-time", FILES "truncate -s -9 in/2;" QUIETLY SCAN, 3, "*Files: 0 scanned, and 3 *" },
    { "passes-over-what-is-no-capture", FILES "echo notes >in/2.txt; mkdir in/sub;" SCAN "; echo exit $?; cmp lone/eve.json out/eve.json", 0,
      "*in/sub is a folder*in/2.txt*skipped*exit 3\n" },
    { "fails-without-a-capture", "mkdir in; echo notes >in/1;" SCAN, 1, "*no input is a capture*" },
    { "refuses-a-later-journal", FILES "mkdir out; echo '{\"format\":2}' >out/.eve.journal;" SCAN "; cat out/.eve.journal", 0,
      "*later release*\n{\"format\":2}\n" },
    { "refuses-a-damaged-journal", FILES QUIETLY "sed -i '2s/end/x/' out/.eve.journal;" SCAN, 1, "*.eve.journal is damaged*" },

    { "on-a-node", FILES "picket --state node --engine cpu & echo $! >node.pid; export PICKET_STATE=node; await 'picketctl status';"
      "for run in 1 2; do picketctl scan in -S good.rules -l out --independent; done" SAME, 0,
      "*Files: 3 scanned.*Files: 0 scanned, and 3 *" },
};
/* clang-format on */

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    script_rows_add("independent", rows, G_N_ELEMENTS(rows));
    return g_test_run();
}
