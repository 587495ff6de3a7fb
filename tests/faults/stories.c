/* Outputs that are full or closed, and faults that pass while picket runs: what it says, and its exit status.
 */
#include <glib.h>

#include "tests/support/script.h"

#define STORY ". \"$PICKET_SOURCE/tests/faults/stories.sh\";"
#define SCAN "picket -r capture -S good.rules "
#define EXPLAIN "picket explain 1 -r capture -S good.rules "
#define STATUS "; echo exit $?;"

/* clang-format off */
static const ScriptRow rows[] = {
    { "full/fast-log",
      "echo 'outputs: [eve-log: {enabled: yes, types: [alert]}, fast: {enabled: yes, filename: /dev/full}]' >c;"
      SCAN "-c c" STATUS "wc -l <eve.json", 0, "*cannot write /dev/full: No space*lost: 1)\nexit 1\n1\n" },
    { "full/stats", "echo 'outputs: [stats: {enabled: yes, filename: /dev/full}]' >c;" SCAN "-c c",
      1, "*cannot write /dev/full: No space*" },
    { "full/summary", SCAN "--summary /dev/full", 1, "*cannot write /dev/full: No space*" },
    { "full/profile", SCAN "--profile-rules >/dev/full", 1, "*cannot write the output: No space*" },
    { "full/explanation", EXPLAIN ">/dev/full", 1, "*cannot write the output: No space*" },
    { "full/long-list", "picket --list-keywords >/dev/full", 1, "*cannot write the output: No space*" },
    { "full/help", "picket --help >/dev/full" STATUS "picketctl --version >/dev/full",
      1, "*cannot write the output*\nexit 1\n*cannot write the output: No space*" },
    { "full/sensor",
      STORY "ln -s /dev/full eve.json; start_sensor; ping_sensor; await 'grep \"No space.*dropped and counted\" log';"
      "rm eve.json; kill -HUP $pid; await 'test -f eve.json'; ping_sensor; await 'test -s eve.json'; stop; cat log",
      0, "exit 0\n*is written again*records lost from *eve.json: 1\n*" },
    { "full/picketctl",
      STORY "start_node; ln -s /dev/full eve.json; ctl scan capture -S good.rules" STATUS "ctl status >/dev/full" STATUS "stop",
      0, "*cannot write *eve.json: No space*\nexit 1\n*cannot write the output: No space*\nexit 1\nexit 0\n" },

    { "closed/decrypt", STORY "desert; picket decrypt -r capture -w - >&4", 1, "*cannot write standard output: Broken pipe*" },
    { "closed/explanation", STORY "desert;" EXPLAIN ">&4", 1, "*cannot write the output: Broken pipe*" },
    { "closed/fifo",
      "mkfifo eve.json feed; picket -r feed -S good.rules & exec 3>feed 4<eve.json 4<&-; cat capture >&3; exec 3>&-; wait $!",
      1, "*cannot write eve.json: Broken pipe*lost: 1)*" },
    { "closed/sensor",
      STORY "desert; start_sensor --set outputs.0.eve-log.filename=- '>&4'; ping_sensor; await 'grep Broken log'; stop; cat log",
      0, "exit 0\n*dropped and counted*records lost from /dev/stdout: 1\n*" },
    { "closed/socket",
      "needs command -v python3; mkfifo feed; python3 -c 'import socket; s = socket.socket(socket.AF_UNIX);"
      " s.bind(\"sock\"); s.listen(); open(\"up\", \"w\"); s.accept()' & reader=$!; await 'test -e up';"
      "picket -r feed -S good.rules --set outputs.0.eve-log.filetype=unix_stream --set outputs.0.eve-log.filename=sock &"
      "exec 3>feed; wait $reader; cat capture >&3; exec 3>&-; wait $!", 1, "*cannot write sock: Broken pipe*lost: 1)*" },
    { "closed/picketctl", STORY "desert; start_node; ctl status >&4" STATUS "stop",
      0, "*cannot write the output: Broken pipe*\nexit 1\nexit 0\n" },
    { "closed/messages", STORY "desert;" SCAN "2>&4 && wc -l <eve.json", 0, "1\n" },
    { "closed/standard-streams", SCAN ">&- 2>&- && wc -l <eve.json", 0, "1\n" },

    { "descriptors/node",
      STORY "start_node; leave 0; ctl status >/dev/null & await 'grep \"cannot accept.*Too many open files\" node.log';"
      "check_rest; relieve; wait $!" STATUS "grep -c 'cannot accept' node.log; stop", 0, "exit 0\n1\nexit 0\n" },
    { "descriptors/scan-on-a-node",
      STORY "start_node; for more in $(seq 20); do leave $more; ctl scan capture -S good.rules -l $more >said 2>&1 && break;"
      "grep -q 'files open\\|open files' said || cat said; done; wc -l <$more/eve.json; relieve; stop", 0, "1\nexit 0\n" },
    { "descriptors/worker",
      STORY "start_node --name origin --engine peers; start worker --state other --listen 127.0.0.1:0 --name worker; leave 4;"
      "(ctl init; ctl invite --role worker | picketctl --state other join -; ctl scan capture -S good.rules) >said 2>&1"
      " || cat said; wc -l <eve.json; relieve; stop", 0, "1\nexit 0\n" },
    { "descriptors/command-socket",
      STORY "start server -S good.rules --unix-socket=$PWD/sock; leave 0; ask sock uptime &"
      "await 'grep \"cannot accept.*Too many open files\" server.log'; check_rest; relieve; wait $!; stop", 0, "OK *\nexit 0\n" },
    { "descriptors/reopening",
      STORY "start_sensor; ping_sensor; await 'test -s eve.json'; leave 0; mv eve.json old; kill -HUP $pid;"
      "await 'grep \"eve.json: Too many open files; trying again\" log'; relieve; await 'test -e eve.json';"
      "ping_sensor; await 'test -s eve.json'; stop; cat old eve.json | wc -l", 0, "exit 0\n2\n" },
    { "descriptors/watched-folder",
      STORY "mkdir in new; for i in $(seq 8); do cp capture new/$i; done; echo 'alert tcp any any -> any 80 (flags:S; sid:1;)' >syn.rules;"
      "start watcher -r in --pcap-file-continuous --set pcap-file.delay=0 -S syn.rules; leave 4;"
      "mv -T new in; await 'sed -n 8p eve.json | grep .'; relieve; stop", 0, "exit 0\n" },
    { "descriptors/sensor", STORY "sweep_sensor descriptor 'open files'", 0, "" },

    { "threads/sensor", STORY "sweep_sensor thread thread", 0, "" },
    { "threads/in-the-background",
      STORY "sabotage 'thread 0 1'; eval env $fault " SCAN "-D --engine cpu", 1, "*error: *thread*" },

    { "crash/keeps-its-signal",
      STORY "needs unsanitized; ulimit -c 0; for signal in ABRT SEGV; do start_node; kill -$signal $pid; wait $pid" STATUS "rm node.*; done",
      0, "*exit 134\n*exit 139\n" },

    { "unreachable/in-a-folder", "mkdir in; cp capture in; ln -s loop in/loop; picket -r in -S good.rules" STATUS "wc -l <eve.json",
      0, "*in/loop: Too many levels*exit 3\n1\n" },
    { "unreachable/in-a-watched-folder",
      STORY "mkdir in; ln -s loop in/loop; start watcher -r in --pcap-file-continuous --set pcap-file.delay=0 -S good.rules;"
      "await 'grep loop watcher.log'; cp capture in; await 'test -s eve.json'; stop; grep -c 'loop: Too many levels' watcher.log",
      0, "exit 0\n1\n" },

    { "shrinking/explanation",
      STORY "sabotage 'shrink 1 0'; eval env $fault SABOTAGE_FILE=capture SABOTAGE_SIZE=24 " EXPLAIN, 1, "*capture*has shrunk*" },
};
/* clang-format on */

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    script_rows_add("faults", rows, G_N_ELEMENTS(rows));
    return g_test_run();
}
