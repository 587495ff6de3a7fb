/* picket in Suricata's place: under its wrappers, its rule updater, its command socket and an init system. */
#include <glib.h>

#include "tests/support/script.h"

/* Shaped like Suricata's own file. */
#define SITE                                                                                         \
    "cat >site.yaml <<END\n"                                                                         \
    "default-log-dir: $PWD/var\n"                                                                    \
    "default-rule-path: $PWD\n"                                                                      \
    "rule-files: [good.rules]\n"                                                                     \
    "threshold-file: $PWD/absent.config\n"                                                           \
    "pid-file: $PWD/site.pid\n"                                                                      \
    "threading: {set-cpu-affinity: no, detect-thread-ratio: 1.0}\n"                                  \
    "unix-command: {enabled: yes, filename: $PWD/sock}\n"                                            \
    "outputs: [{fast: {enabled: yes}}, {eve-log: {enabled: yes, types: [alert]}}]\n"                 \
    "logging:\n"                                                                                     \
    "  outputs: [{console: {enabled: yes}}, {file: {enabled: yes, level: info, filename: s.log}}]\n" \
    "END\n"

#define SCAN "picket -c site.yaml -r capture "
#define STARTED "await 'grep -q \"Engine started\" log';"
#define SERVING SITE "picket -c site.yaml --unix-socket --pidfile p.pid >log 2>&1 &" STARTED
#define DRAINED "await 'ask sock pcap-file-number | grep -q \" 0\" && ask sock pcap-current | grep -q None';"
#define SHUT_DOWN "ask sock shutdown && wait $!"

/* Runs a command line that sees site.yaml as the installed configuration, and nothing of the machine's. */
#define INSTALLED(line)                                                                            \
    SITE "needs unshare -rm true; mkdir -p etc/suricata; cp site.yaml etc/suricata/suricata.yaml;" \
         "unshare -rm sh -c 'mount --bind etc /etc && " line "'"

/* Runs a script where there is no interface but loopback. */
#define ISOLATED(script)                                                                         \
    SITE "PATH=$PATH:/usr/sbin:/sbin; needs unshare -rn ip link set lo up; cat >inner <<'END'\n" \
         ". \"$PICKET_SOURCE/tests/support/await.sh\"; ip link set lo up;" script "\nEND\n"      \
         "unshare -rn sh inner"
#define DATAGRAM                                                                                          \
    "python3 -c 'import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b\"ping\", (\"127.0.0.1\", " \
    "9))';"

/*
 * A feed of one rule that is kept, one for a protocol that is off, one with JA3, and one that picket skips.
 */
#define UPDATE                                                                                     \
    "needs command -v suricata-update; echo '{}' >update.yaml; cat >feed.rules <<'END'\n"          \
    "alert http $HOME_NET any -> any $HTTP_PORTS (msg:\"a\"; http.uri; content:\"/x\"; sid:11;)\n" \
    "alert modbus any any -> any any (msg:\"b\"; modbus:function 1; sid:12;)\n"                    \
    "alert tls any any -> any any (msg:\"c\"; ja3.string; content:\"771,\"; sid:13;)\n"            \
    "alert tcp any any -> any any (msg:\"d\"; lua:x.lua; sid:14;)\n"                               \
    "END\n"                                                                                        \
    "update() { suricata-update -c update.yaml -D data --suricata \"$PICKET_BUILD/picket\""        \
    " --suricata-conf site.yaml --url \"file://$PWD/feed.rules\" --force \"$@\"; };"

/* clang-format off */
static const ScriptRow rows[] = {
    { "facts/build-info", "picket --build-info", 0, "This is Suricata version 8.*\nFeatures: *HAVE_NSS*--sysconfdir *" },
    { "facts/protocols", "picket --list-app-layer-protos --set app-layer.protocols.smb.enabled=no | grep -cx -e http -e smb", 0, "1\n" },
    { "facts/dump", SITE "picket -c site.yaml --dump-config --set 'vars.port-groups.P=[1, 2]'", 0,
      "default-log-dir = *\noutputs.1 = eve-log\n*\nvars.port-groups.P = [1, 2]\n*.EXTERNAL_NET = !$HOME_NET\n*.modbus.enabled = no\n*" },

    { "config/unused-are-counted", SITE SCAN, 0, "picket does not use 2 of *-v lists them.\n*absent.config*: 1 alert.*" },
    { "config/unused-are-listed", SITE SCAN "-vv", 0, "*site.yaml:6: threading.set-cpu-affinity\n*" },
    { "config/own-key-misspelt", SITE SCAN "--set cluster.nmae=a", 1, "*did you mean cluster.name?\n" },
    { "config/deleting-is-not-done-in-silence", SITE "echo 'pcap-file: {delete-when-done: yes}' >>site.yaml;" SCAN, 0, "*delete-when-done is \"yes\", which*" },
    { "config/include", SITE "echo 'bpf-filter: udp' >a; echo 'bpf-filter: tcp' >b;" SCAN "--include b --include a", 0, "*: 0 alerts.*" },
    { "config/include-missing", SITE SCAN "--include gone.yaml", 1, "*gone.yaml*" },

    { "messages/file", SITE SCAN "-l out 2>log; cat out/s.log", 0, "*] 20*-*-* *:*:* Notice: picket: Engine started.\n*" },
    { "messages/json", SITE SCAN "--set logging.outputs.0.console.type=json 2>&1 | grep started", 0,
      "{\"timestamp\":*\"log_level\":\"Notice\",\"event_type\":\"engine\",\"engine\":{\"message\":\"Engine started.\"*" },
    { "messages/level-and-format", SITE "SC_LOG_LEVEL=Warning SC_LOG_FORMAT='<%d> -- '" " " SCAN, 0, "<Warning> -- *going on without it\n" },
    { "messages/console-off", SITE SCAN "--set logging.outputs.0.console.enabled=no", 0, "" },
    { "messages/failure-is-always-shown", SITE SCAN "--set logging.outputs.0.console.enabled=no -S gone", 1, "picket: error: *gone*" },
    { "messages/failure-is-in-the-file", SITE SCAN "-S gone 2>log; cat s.log", 0, "*Error: picket: *gone*" },
    { "messages/file-will-not-open", SITE "mkdir s.log;" SCAN "--set logging.outputs.0.console.enabled=no", 0, "*cannot open s.log*Engine started*" },
    { "messages/no-forged-line", "picket -T -S \"$(printf 'a\\nb\\033')\"", 1, "*a\\x0ab\\x1b*" },

    { "daemon/failure-reaches-the-starter", SITE "picket -c site.yaml --unix-socket -D -S gone; echo $?; ls *.pid", 2, "*gone*\n1\n*" },
    { "daemon/pid-file-is-taken", SERVING "picket -r capture -S good.rules --pidfile p.pid; echo $?; test $(cat p.pid) = $! &&" SHUT_DOWN, 0,
      "*still running\n1\n*" },
    { "daemon/pid-file-is-stale", "echo 1234567890 >old; picket -r capture -S good.rules --pidfile old && test ! -e old", 0, "*" },
    { "daemon/node-reopens-its-messages", SITE "picket -c site.yaml --state state --pidfile p.pid >log 2>&1 &" STARTED
      "mv var/s.log old; kill -HUP $!; await 'test -e var/s.log'; kill $!; wait $! && cat var/s.log", 0, "*stopped\n" },
    { "daemon/node-scans-with-its-record-types", "echo 'outputs: [{eve-log: {types: [alert, http, flow]}}]' >c;"
      "picket -c c --state state --pidfile p.pid >log 2>&1 &" STARTED "picketctl --state state scan capture -S good.rules -l a &&"
      "picket -c c -r capture -S good.rules -l b && cmp a/eve.json b/eve.json && kill $! && wait $! && wc -l <a/eve.json", 0, "*\n3\n" },
    { "daemon/systemd-is-notified",
      "NOTIFY_SOCKET=$PWD/notify python3 -c \"import socket, subprocess\n"
      "s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); s.bind('notify'); s.settimeout(60)\n"
      "p = subprocess.Popen('picket --state state --pidfile p.pid'.split())\n"
      "print(s.recv(99), flush=True); p.terminate(); exit(p.wait())\"", 0, "*Engine started.\nb'READY=1\\nMAINPID=*" },

    { "socket/facts", SERVING "for c in version uptime ruleset-stats ruleset-reload-time capture-mode help reopen-log-files; do ask sock $c; done;"
      "ask sock conf-get variable=rule-files.0;" SHUT_DOWN "&& test ! -e sock -a ! -e p.pid", 0,
      "OK \"8.*\nOK *\nOK [{\"id\": 0, \"rules_loaded\": 1,*last_reload\": \"20*UNIX_SOCKET*\"pcap-file\"*done\"\nOK \"good.rules\"\nOK *" },
    { "socket/bad-requests", SERVING "ask sock iface-list; ask sock pcap-file; ask sock pcap-file filename=gone output-dir=o;"
      "ask sock pcap-file filename=good.rules output-dir=o;" DRAINED SHUT_DOWN "&& cat log", 0,
      "NOK \"Unknown*NOK \"filename is not*NOK \"filename does not exist*\nOK *error: *good.rules*" },
    { "socket/bad-clients", SERVING "python3 -c \"import socket\n"
      "for text in b'{}', b'x', b'[' * 9999, b'{\\\"version\\\": \\\"0.1\\\"}[] {', b'':\n"
      "  s = socket.socket(socket.AF_UNIX); s.connect('sock'); s.send(text); s.shutdown(socket.SHUT_WR); print(s.recv(9)[:1])\";" SHUT_DOWN, 0,
      "b'{'\n*OK \"Closing*" },
    { "socket/is-not-taken-over", SERVING "for s in sock capture; do picket -S good.rules --unix-socket=$s; done; test -s capture &&" SHUT_DOWN, 0,
      "*sock: Address already in use*capture: Address already in use*" },
    { "socket/stale-one-is-replaced", SERVING "kill -KILL $!; wait; rm log;" SERVING SHUT_DOWN, 0, "*Closing*" },
    { "socket/reload", SERVING "cat unsupported.rules >>good.rules; ask sock reload-rules; ask sock ruleset-stats;"
      "cat invalid.rules >>good.rules; ask sock ruleset-reload-nonblocking; await 'ask sock ruleset-stats | grep failed.:.1';"
      "rm good.rules; ask sock reload-rules; ask sock ruleset-stats;" SHUT_DOWN, 0,
      "*\"rules_skipped\": 1}*NOK *good.rules*\"rules_loaded\": 1*" },
    { "socket/signals", SERVING "mv var/s.log old; kill -HUP $!; await 'test -e var/s.log'; kill -USR2 $!;"
      "await 'grep Loaded var/s.log'; kill $!; wait $!", 0, "" },
    { "socket/counts-and-deletes", SERVING "cp capture copy; head -c -5 capture >cut;"
      "for f in copy cut; do ask sock pcap-file filename=$f output-dir=o delete-when-done=true; done;" DRAINED
      "ask sock dump-counters; test ! -e copy -a -e cut &&" SHUT_DOWN, 0, "*\"uptime\": *\"pkts\": 15,*\"alert\": 2*" },
    { "socket/descends", SITE "echo 'pcap-file: {recursive: yes}' >>site.yaml; mkdir -p in/a; mv capture in/a;"
      "picket -c site.yaml --unix-socket --pidfile p.pid >log 2>&1 &" STARTED "ask sock pcap-file filename=in output-dir=o;" DRAINED
      SHUT_DOWN "&& cat o/fast.log", 0, "*[1:1:0]*" },
    { "socket/answers-while-a-reader-stalls", SERVING "echo 'alert ip any any -> any any (dsize:>0; sid:9;)' >good.rules; ask sock reload-rules;"
      "tail -c +25 capture >more; for i in $(seq 13); do cat more more >twice; mv twice more; done; cat more >>capture;"
      "mkdir o; mkfifo o/eve.json; exec 3<>o/eve.json; ask sock pcap-file filename=capture output-dir=o; await 'grep stalled log';"
      "ask sock dump-counters; ask sock reopen-log-files;" SHUT_DOWN, 0, "*\"pkts\"*\"done\"*Closing*" },
    { "socket/watches-a-folder", SERVING "mkdir in; ask sock pcap-file-continuous filename=in output-dir=o; await 'test -e o/eve.json';"
      "sed -i s/sid:1/sid:7/ good.rules; ask sock reload-rules; mv capture in; await 'ask sock dump-counters | grep pkts.:.8';"
      "ask sock pcap-current; ask sock pcap-interrupt;" DRAINED SHUT_DOWN "&& cat o/fast.log", 0, "*OK \"in\"*[1:7:0]*" },
    { "socket/of-a-node", ISOLATED("picket -c site.yaml --state state -i lo --pidfile p.pid >log 2>&1 &" STARTED
      "ask sock iface-list; ask sock iface-stat iface=eth9; ask sock reload-rules; ask sock pcap-current;" SHUT_DOWN), 0,
      "OK *[\"lo\"]}\nNOK *\nNOK *picketctl rules push*\nNOK \"Unknown*Closing*" },

    { "update/reloads-through-the-socket", UPDATE SITE "mkdir -p data/rules; cp good.rules data/rules/suricata.rules;"
      "picket -c site.yaml -S data/rules/suricata.rules --unix-socket -D; update --reload-command 'ask sock reload-rules';"
      "ask sock ruleset-stats; ask sock shutdown; await 'test ! -e site.pid'", 0,
      "*Suricata version 8.*enabled: 3;*Testing with*\"rules_loaded\": 2, \"rules_failed\": 0, \"rules_skipped\": 1*" },
    { "update/pushes-to-a-node", UPDATE SITE "picket --state state --pidfile p.pid >log 2>&1 &" STARTED "export PICKET_STATE=state; picketctl init &&"
      "update --reload-command 'picketctl rules push data/rules/suricata.rules' && picketctl scan capture -l out && cat out/eve.json && kill $! && wait $!", 0,
      "*\"signature_id\":11*" },
    { "update/keeps-the-old-set-if-the-test-fails", UPDATE SITE "update; echo 'alert tcp any any -> any any (msg:\"e\"; contnet:\"x\"; sid:15;)' >>feed.rules;"
      "update; echo $?; grep -c sid:15 data/rules/suricata.rules", 1, "*contnet*Restoring*\n1\n0\n" },

    { "stand-in/cut-capture", SITE "truncate -s -5 capture; suricata -c site.yaml -r capture", 0, "*: 1 alert.*warning: *cut short*" },
    { "stand-in/empty-rules", SITE ": >good.rules; suricata -c site.yaml -r capture && wc -c <eve.json", 0, "*warning: no rule*8 packets*\n0\n" },
    { "stand-in/absent-rules", SITE "rm good.rules; suricata -c site.yaml -r capture", 0, "*good.rules does not exist*no rule*8 packets*" },
    { "stand-in/strict", SITE "rm good.rules; suricata -c site.yaml -r capture --init-errors-fatal", 1, "*error: *good.rules*" },

    { "wrapper/brimcap", INSTALLED("cat capture | suricata -r /dev/stdin") "&& cat eve.json", 0, "*\"signature_id\":1,*" },
    { "wrapper/cape", SITE "suricata -c site.yaml -k none -l logs -r offloaded && cat logs/eve.json", 0, "*\"signature_id\":1,*" },
    { "wrapper/dalton", SITE "suricata -c site.yaml -k none --runmode single --unix-socket=$PWD/sock -D 2>log; grep -ci 'engine started' var/s.log;"
      "ask sock pcap-file filename=$PWD/offloaded output-dir=$PWD/o;" DRAINED "ask sock shutdown; await 'test ! -e site.pid'; cat o/fast.log", 0,
      "1\n*[1:1:0]*" },
    { "wrapper/evebox", SITE "suricata -V; suricata --runmode single -c site.yaml -r offloaded -S good.rules -k none -l out && cat out/eve.json", 0,
      "This is Suricata version 8.0.9 *\"signature_id\":1,*" },
    { "wrapper/malcolm", SITE "mv bin/suricata bin/suricata-offline;"
      "suricata-offline -v -c site.yaml -l socket-1 --unix-socket=$PWD/sock --set unix-command.enabled=true --pidfile p.pid >log 2>&1 &" STARTED
      "for o in a b; do ask sock pcap-file filename=$PWD/capture output-dir=$PWD/$o; done;" DRAINED SHUT_DOWN "&& cat a/eve.json b/eve.json | wc -l", 0, "*\n2\n" },
    { "wrapper/security-onion", ISOLATED("echo udp >bpf; echo 'alert udp any any -> any any (content:\"ping\"; sid:5;)' >good.rules;"
      "suricata -c site.yaml --af-packet=lo --user=0 --group=0 -F bpf --pidfile p.pid >log 2>&1 &" STARTED DATAGRAM
      "await 'test -s var/eve.json'; ask sock iface-stat iface=lo;" SHUT_DOWN "&& cat var/fast.log"), 0, "OK {\"pkts\": *[1:5:0]*" },
    { "wrapper/security-onion-import", INSTALLED("suricata --runmode single -k none -r offloaded -l nsm") "&& cat nsm/eve.json", 0, "*\"signature_id\":1,*" },
};
/* clang-format on */

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    script_rows_add("tools", rows, G_N_ELEMENTS(rows));
    return g_test_run();
}
